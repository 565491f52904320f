//! What every request passes: the checks of `Host` and `Origin`, its span, and its count.

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tracing::Instrument;

use super::reply::{Refusal, Reply};
use super::{Server, Shared, frames};

pub async fn guard(State(server): Shared, mut request: Request, next: Next) -> Response {
    // The route, and never the path, which may hold a frame's key.
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    let member = server.tokens.find(request.headers());
    let tenant = member.as_ref().map(|member| tracing::field::debug(member.tenant.clone()));
    let span = tracing::info_span!("request", method = %request.method(), route, tenant);
    member.map(|member| request.extensions_mut().insert(member));
    let mut response = admit(&server, request, next).instrument(span.clone()).await.into_response();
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

async fn admit(server: &Server, mut request: Request, next: Next) -> Reply {
    let forbidden = |message: String| Refusal::new(StatusCode::FORBIDDEN, message);
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let base = server.origins.base(host);
    let base = base.ok_or_else(|| forbidden(format!("the server is not called \"{host:.256}\"; see --public-url")))?;
    // A frame has no origin, and the key in its addresses is what lets it in.
    let origin =
        request.headers().get(header::ORIGIN).filter(|_| !request.uri().path().starts_with("/frames/")).cloned();
    if let Some(origin) = origin.as_ref().map(|origin| origin.to_str().unwrap_or_default())
        && !server.origins.allows(origin, &base)
    {
        return Err(forbidden(format!("pages from \"{origin:.256}\" may not ask; see --allow-origin")));
    }
    request.extensions_mut().insert(base);
    let response = if origin.is_some() && request.method() == Method::OPTIONS {
        let allowed = [
            (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
            (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
        ];
        (StatusCode::NO_CONTENT, allowed).into_response()
    } else {
        as_json(next.run(request).await).await
    };
    Ok((origin.map(|origin| [(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)]), response).into_response())
}

/// Gives the framework's own refusals the shape of ours.
async fn as_json(response: Response) -> Response {
    let status = response.status();
    if !status.is_client_error()
        || response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json")
    {
        return response;
    }
    let message = match axum::body::to_bytes(response.into_body(), 4096).await {
        Ok(text) if !text.is_empty() => String::from_utf8_lossy(&text).into(),
        _ => format!("{status}; /openapi.json lists the routes"),
    };
    Refusal::new(status, message).into_response()
}
