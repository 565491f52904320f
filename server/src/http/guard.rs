//! What every request passes: the checks of `Host` and `Origin`, its tenant's share, its span, and its count.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, MatchedPath, NestedPath, RawPathParams, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use tracing::Instrument;
use witcell::{Error, ErrorCode, Reservation, Role};

use super::admission::{Connection, ConnectionHold};
use super::handlers::{self, Anonymous, FromPlugin};
use super::reply::{self, Refusal, Reply};
use super::{BaseUrl, Identity, Member, ServerState, Shared, frames, mcp};

const ALLOWED_HEADERS: &str = "authorization, content-type, last-event-id, mcp-method, mcp-name, mcp-protocol-version, mcp-session-id, witcell-tenant";

pub async fn guard(State(server): Shared, request: Request, next: Next) -> Response {
    // The route, and never the path, which may hold a frame's key.
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let (mut head, body) = request.into_parts();
    let (member, refusal) = match server.members.find(&server.host, &head).await {
        Ok(None) if handlers::ROUTES.iter().any(|own| route.ends_with(own)) => {
            (anonymous(&server, &mut head).await, None)
        }
        Ok(found) => (found, None),
        Err(refusal) => (None, Some(refusal)),
    };
    let mut request = Request::from_parts(head, body);
    let tenant = member.as_ref().map(|member| tracing::field::debug(member.tenant.clone()));
    let span = tracing::info_span!("request", method = %request.method(), route, tenant);
    member.map(|member| request.extensions_mut().insert(member));
    let mut response = admit(&server, (request, refusal), next).instrument(span.clone()).await.into_response();
    let status = response.status().as_u16();
    server.metrics.count_request(&route, status);
    span.in_scope(|| tracing::debug!(status, "answered"));
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(frames::INERT));
    response
}

/// The member that a request without a token acts as, if it is for a public handler.
async fn anonymous(server: &ServerState, request: &mut Parts) -> Option<Member> {
    let params = RawPathParams::from_request_parts(request, &()).await.ok()?;
    let tenant = server.public.get(handlers::plugin_id(&params))?;
    request.extensions.insert(Anonymous);
    server.members.acting_as(&server.host, Identity::new(tenant, Role::Operator))
}

/// `refusal` is that of its token, which a page that may ask gets to read.
async fn admit(server: &ServerState, (mut request, refusal): (Request, Option<Refusal>), next: Next) -> Reply {
    // HTTP/2 has the name in the URI.
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let host = host.or(request.uri().authority().map(|name| name.as_str())).unwrap_or_default();
    let prefix = request.extensions().get::<NestedPath>().map_or("", |path| path.as_str().trim_end_matches('/'));
    let base = BaseUrl { origin: server.origins.own(host)?, prefix: prefix.into() };
    // A frame has no origin, and the key in its addresses is what lets it in.
    let origin =
        request.headers().get(header::ORIGIN).filter(|_| !request.uri().path().starts_with("/frames/")).cloned();
    if let Some(origin) = origin.as_ref().map(|origin| origin.to_str().unwrap_or_default())
        && let Err(refusal) = server.origins.check(origin, &base)
    {
        // The page may read this much, or it could not tell the refusal from a server that is down.
        return Ok(([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], refusal).into_response());
    }
    request.extensions_mut().insert(base);
    let response = if origin.is_some() && request.method() == Method::OPTIONS {
        let allowed = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, ALLOWED_HEADERS),
        ];
        (StatusCode::NO_CONTENT, allowed).into_response()
    } else if let Some(refusal) = refusal {
        refusal.into_response()
    } else {
        tokio::select! {
            biased;
            response = within_share(server, request, next) => as_json(response.into_response()).await,
            () = server.stopping.cancelled() => {
                let message = "the server is stopping, and has cancelled this request; it may have taken effect";
                Refusal(StatusCode::SERVICE_UNAVAILABLE, Error::new(ErrorCode::Cancelled, message).retryable()).into_response()
            }
        }
    };
    let exposed = (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(mcp::SESSION));
    Ok((origin.map(|origin| [(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin), exposed]), response).into_response())
}

/// Runs the request on its tenant's share of the connections, and counts its answer until the client has taken it.
async fn within_share(server: &ServerState, mut request: Request, next: Next) -> Reply {
    let path = request.uri().path();
    let member = match path.strip_prefix("/frames/").and_then(|rest| rest.split('/').next()) {
        Some(key) => server.frames.member(key),
        // A tenant that holds its whole share can still cancel.
        None if path == "/healthz" || path.starts_with("/v1/calls/") && !path.ends_with("/recording") => None,
        None => request.extensions().get::<Member>().cloned(),
    };
    let Some(member) = member else { return Ok(next.run(request).await) };
    // The connections of an application that has mounted the routes are its own to limit.
    let place = match request.extensions().get::<Arc<Connection>>() {
        Some(connection) => connection.hold(&member.tenant)?,
        None => ConnectionHold::default(),
    };
    request.extensions_mut().insert(place.clone());
    let (mut head, body) = next.run(request).await.into_parts();
    if body.is_end_stream() {
        return Ok(Response::from_parts(head, body));
    }
    let size = body.size_hint().exact();
    // A handler that has a large answer counts it sooner itself. One that streams holds a piece at a time.
    let memory = match head.extensions.remove::<Arc<Reservation>>() {
        Some(counted) => counted,
        None => Arc::new(member.host.reserve(size.unwrap_or(0) as usize)?),
    };
    head.headers.extend(size.map(|size| (header::CONTENT_LENGTH, size.into())));
    // Hyper drops a body once it has queued the last bytes, so the bytes themselves must hold these.
    let body =
        body.map_frame(move |frame| frame.map_data(|bytes| reply::holding(bytes, (place.clone(), memory.clone()))));
    Ok(Response::from_parts(head, Body::new(body)))
}

/// Gives the framework's own refusals the shape of ours.
async fn as_json(response: Response) -> Response {
    let status = response.status();
    let is_plain =
        response.headers().get(header::CONTENT_TYPE).is_none_or(|it| it.as_bytes().starts_with(b"text/plain"));
    if !status.is_client_error() || !is_plain || response.extensions().get::<FromPlugin>().is_some() {
        return response;
    }
    let message = match axum::body::to_bytes(response.into_body(), 4096).await {
        Ok(text) if !text.is_empty() => String::from_utf8_lossy(&text).into(),
        _ => format!("{status}; /openapi.json lists the routes"),
    };
    Refusal::new(status, message).into_response()
}
