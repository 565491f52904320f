//! Passes requests to a plugin's `wasi:http` handler. The plugin is a stranger on this server's origin: it sees no
//! credential of the caller's, and its response gets no say over the origin.

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::{RawPathParams, Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use url::{Position, Url};
use witcell::{Error, ErrorCode, Operation, Outcome};

use super::calls::CloseOnDrop;
use super::reply::{self, Refusal, Reply};
use super::{BaseUrl, Member, ServerState, Shared};

pub const ROUTES: [&str; 3] = ["/v1/plugins/{id}/http", "/v1/plugins/{id}/http/", "/v1/plugins/{id}/http/{*path}"];

const CREDENTIALS: [&str; 4] = ["authorization", "cookie", "proxy-authorization", "sec-websocket-protocol"];

/// The beginnings of the names of response headers that act on the origin, the connection or a proxy.
const WITHHELD: [&str; 34] = [
    "accept-ch",
    "access-control-",
    "alt-svc",
    "cdn-cache-control",
    "clear-site-data",
    "connection",
    "content-length",
    "content-security-policy",
    "critical-ch",
    "cross-origin-",
    "expect-ct",
    "keep-alive",
    "link",
    "nel",
    "origin-",
    "proxy-",
    "public-key-pins",
    "refresh",
    "report-to",
    "reporting-endpoints",
    "sec-",
    "service-worker-",
    "set-",
    "strict-transport-security",
    "surrogate-",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "use-as-dictionary",
    "www-authenticate",
    "x-accel-",
    "x-lighttpd-",
    "x-reproxy-",
    "x-sendfile",
];

/// An extension of a response that is the plugin's own, whatever its status.
#[derive(Clone)]
pub struct FromPlugin;

/// An extension of a request that has no token, and was let in to a public handler.
#[derive(Clone)]
pub struct Anonymous;

#[derive(Serialize)]
struct Input<'a> {
    method: &'a str,
    path: &'a str,
    headers: Vec<(&'a str, std::borrow::Cow<'a, str>)>,
    body: &'a serde_bytes::Bytes,
}

#[derive(Deserialize)]
struct Output {
    status: u16,
    headers: Vec<(String, String)>,
    body: ByteBuf,
}

pub fn plugin_id(params: &RawPathParams) -> &str {
    params.iter().find(|(name, _)| *name == "id").map_or("", |(_, id)| id)
}

pub async fn handle(
    State(server): Shared,
    member: Member,
    (params, Extension(base)): (RawPathParams, Extension<BaseUrl>),
    request: Request,
) -> Reply {
    let (is_anonymous, id) = (request.extensions().get::<Anonymous>().is_some(), plugin_id(&params));
    // The router has taken its prefix off, which leaves `/v1/plugins/ID/http`.
    let below = request.uri().path().split('/').skip(5);
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let url = format!("{}/{}{query}", base.origin, Vec::from_iter(below).join("/"));
    let answered = ask(&server, &member, id, &url, request).await;
    match answered.and_then(|output| respond(output, &url, &format!("{base}/v1/plugins/{id}/http"))) {
        // A message may quote the plugin's data, or name its grants.
        Err(Refusal(status, error)) if is_anonymous && error.code() != ErrorCode::PayloadTooLarge => {
            tracing::warn!(plugin = ?id, "a public request has failed: {:?}", error.to_string());
            let plain = Error::new(error.code(), "the request has failed; the server's log says why");
            Err(Refusal(status, if error.is_retryable() { plain.retryable() } else { plain }))
        }
        other => other,
    }
}

async fn ask(server: &Arc<ServerState>, member: &Member, id: &str, url: &str, request: Request) -> Reply<Output> {
    let (head, body) = request.into_parts();
    let session = CloseOnDrop(server.plugin(&member.host, id, None).await?.session().outlast_upgrades().open()?);
    let body = reply::read(&member.host, body, member.host.bounds().input).await?;
    let (own, url, secret) = (session.0.clone(), url.to_owned(), server.members.authenticate.credential_headers());
    let (body_size, memory) = (body.len(), member.host.reserve(body.len())?);
    let encode = move || {
        let headers =
            head.headers.iter().filter(|(name, _)| !CREDENTIALS.contains(&name.as_str()) && !secret.contains(name));
        let headers = headers.map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect();
        let (input, mut bytes) = (
            Input { method: head.method.as_str(), path: &url, headers, body: serde_bytes::Bytes::new(&body) },
            Vec::new(),
        );
        ciborium::into_writer(&input, &mut bytes).expect("it is plain data");
        reply::holding(bytes.into(), memory)
    };
    let input = member.work_on(body_size, encode).await;
    // On a task of its own, so that a call whose client has gone still ends, and is counted.
    let task = tokio::spawn(async move { own.call(Operation::HTTP_HANDLER).cbor(&input).await });
    let Outcome { result, receipt } = task.await.expect("a call does not panic");
    receipt.logs.iter().for_each(|entry| tracing::debug!(plugin = ?id, level = ?entry.level, "{:?}", entry.message));
    let output = result.map_err(|error| match error.code() {
        ErrorCode::OperationUnknown => {
            Refusal::new(StatusCode::NOT_FOUND, format!("{id} has no worker, or several, with a `wasi:http` handler"))
        }
        // A client of the plugin's own API must not take this for an answer of the plugin's.
        _ if reply::status_of(&error) == StatusCode::UNPROCESSABLE_ENTITY => Refusal(StatusCode::BAD_GATEWAY, error),
        _ => error.into(),
    })?;
    let _memory = member.host.reserve(2 * output.len())?;
    let decoded = member.work_on(output.len(), move || ciborium::from_reader(&output[..]).ok()).await;
    decoded.ok_or_else(|| bad_gateway("its output is no response"))
}

fn bad_gateway(problem: &str) -> Refusal {
    Refusal(
        StatusCode::BAD_GATEWAY,
        Error::new(ErrorCode::WorkerRequestFailed, format!("the handler has failed: {problem}")),
    )
}

/// `url` is what the plugin was asked for, and `root` the address at which its `/` is served.
fn respond(Output { status, headers, body }: Output, url: &str, root: &str) -> Reply {
    let status = StatusCode::from_u16(status).ok().filter(|status| !status.is_informational());
    let mut response = Response::new(Body::from(Bytes::from(body.into_vec())));
    *response.status_mut() = status.ok_or_else(|| bad_gateway("its status is not a final one"))?;
    *response.headers_mut() = allowed(headers, url, root).ok_or_else(|| bad_gateway("its headers are malformed"))?;
    response.extensions_mut().insert(FromPlugin);
    Ok(response)
}

fn allowed(headers: Vec<(String, String)>, url: &str, root: &str) -> Option<HeaderMap> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let name: HeaderName = name.parse().ok()?;
        let value = if name == header::LOCATION { confined(&value, url, root)? } else { value };
        if !WITHHELD.iter().any(|start| name.as_str().starts_with(start)) {
            map.try_append(name, HeaderValue::from_bytes(value.as_bytes()).ok()?).ok()?;
        }
    }
    Some(map)
}

/// Clients send their token after a redirect to the same server, so one stays below the plugin's root.
fn confined(location: &str, url: &str, root: &str) -> Option<String> {
    let asked = Url::parse(url).ok()?;
    let target = asked.join(location).ok()?;
    let name = |url: &Url| url.host_str().map(|name| name.trim_end_matches('.').to_owned());
    // Some keep it on the way from HTTP to HTTPS.
    let is_same_port = target.port() == asked.port() || target.port_or_known_default() == asked.port_or_known_default();
    let is_own = name(&target) == name(&asked) && is_same_port;
    Some(if is_own { format!("{root}{}", &target[Position::BeforePath..]) } else { target.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_to_this_server_stays_below_the_plugins_root() {
        let root = "https://example.com/v1/plugins/a/http";
        for (location, expected) in [
            ("next?page=2", "/items/next?page=2"),
            ("/v1/plugins/b/disable", "/v1/plugins/b/disable"),
            ("../../../%2e%2e/b/disable", "/b/disable"),
            ("\\\\EXAMPLE.com.:443\\mcp", "/mcp"),
            ("http://example.com/mcp", "/mcp"),
        ] {
            assert_eq!(confined(location, "https://example.com/items/1", root).unwrap(), format!("{root}{expected}"));
        }
        assert_eq!(confined("//example.org/a", "https://example.com/", root).unwrap(), "https://example.org/a");
    }
}
