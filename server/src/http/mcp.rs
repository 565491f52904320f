//! MCP's Streamable HTTP transport, over a tenant's installations. No request depends on an earlier one's node.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Query, Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use rmcp::model::{ClientRequest, JsonRpcMessage, RequestId};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use witcell::Bridge;

use super::reply::{self, Reply};
use super::{Member, ServerState, Shared, random};
use crate::mcp::exchange::{self, Incoming, MAX_REST, Received};
use crate::mcp::{self, Installed, PluginSet};

/// Nothing is kept under it. It only tells whose request a cancellation means.
pub const SESSION: &str = "mcp-session-id";
/// A tenant's workspaces stay open for at least this long after its last request.
const IDLE_TIME: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Mcp {
    /// By tenant, each with whether it was used since the last look.
    tenants: Mutex<HashMap<String, (Arc<Installed>, bool)>>,
    running: Mutex<HashMap<RequestKey, CancellationToken>>,
}

/// The tenant, the session and the request.
type RequestKey = (String, Vec<u8>, RequestId);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    plugins: Option<String>,
}

fn plugin_set(server: &Arc<ServerState>, member: &Member, Options { plugins }: Options) -> PluginSet {
    let mut tenants = server.mcp.tenants.lock();
    let (installed, is_used) = tenants.entry(member.tenant.clone()).or_insert_with(|| {
        tokio::spawn(forget_when_idle(server.clone(), member.tenant.clone()));
        (Arc::new(Installed::new(member.host.clone())), true)
    });
    *is_used = true;
    PluginSet::Tenant(installed.clone(), plugins.map(|ids| ids.split(',').map(str::to_owned).collect()))
}

async fn forget_when_idle(server: Arc<ServerState>, tenant: String) {
    loop {
        tokio::time::sleep(IDLE_TIME).await;
        let mut tenants = server.mcp.tenants.lock();
        let (installed, is_used) = tenants.get_mut(&tenant).expect("only this task removes it");
        if !std::mem::take(is_used) && Arc::strong_count(installed) == 1 {
            tenants.remove(&tenant);
            return;
        }
    }
}

pub async fn post(State(server): Shared, member: Member, Query(options): Query<Options>, request: Request) -> Reply {
    let (head, body) = request.into_parts();
    let bytes = reply::read(&member.host, body, Bridge::MAX_FRAME).await?;
    // All but its arguments becomes a tree.
    let _memory = member.host.reserve(16 * bytes.len().min(MAX_REST))?;
    let Received { is_batch, messages, mut refusals } =
        member.work_on(bytes.len(), move || Received::read(&bytes)).await;
    let handler = mcp::Handler {
        plugin_set: plugin_set(&server, &member, options),
        only: [].into(),
        draining: server.draining.clone(),
    };
    messages.iter().for_each(|message| message.exchange.is_in_batch.store(is_batch, Relaxed));
    let answers = messages.into_iter().map(|message| answer((&server, &member, &handler), head.clone(), message));
    let mut answers = futures_util::future::join_all(answers).await;
    let json = |status, bytes: Vec<u8>| (status, [(header::CONTENT_TYPE, "application/json")], bytes).into_response();
    if !is_batch {
        let refusal = refusals.pop().map(|refusal| json(StatusCode::BAD_REQUEST, refusal));
        return Ok(answers.pop().or(refusal).unwrap_or_else(|| StatusCode::BAD_REQUEST.into_response()));
    }
    for answer in answers.into_iter().filter(|answer| answer.status() != StatusCode::ACCEPTED) {
        if !is_json(&answer) {
            return Ok(answer);
        }
        refusals.push(bytes_of(answer.into_body()).await.into());
    }
    Ok(if refusals.is_empty() {
        StatusCode::ACCEPTED.into_response()
    } else {
        json(StatusCode::OK, exchange::batch(&refusals))
    })
}

fn is_json(response: &Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json")
}

async fn bytes_of(json: Body) -> axum::body::Bytes {
    axum::body::to_bytes(json, usize::MAX).await.expect("it is in memory")
}

async fn answer(
    (server, member, handler): (&Arc<ServerState>, &Member, &mcp::Handler),
    mut head: Parts,
    incoming: Incoming,
) -> Response {
    let session = head.headers.get(SESSION).map(|id| id.as_bytes().to_vec());
    let key = |id: Option<&RequestId>| Some((member.tenant.clone(), session.clone()?, id?.clone()));
    if let Some(token) = key(incoming.cancelled_id()).and_then(|key| server.mcp.running.lock().remove(&key)) {
        token.cancel();
    }
    let running = Running::new(server, key(incoming.request_id()));
    let Incoming { message, exchange } = incoming;
    let begins =
        matches!(&message, JsonRpcMessage::Request(it) if matches!(it.request, ClientRequest::InitializeRequest(_)));
    head.extensions.insert(exchange.clone());
    let request = Request::from_parts(head, Body::from(serde_json::to_vec(&message).expect("it is plain data")));

    // The guard has checked the host and the origin.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
    let config = config.with_legacy_session_mode(false).with_json_response(true);
    let handler = handler.clone();
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::<NeverSessionManager>::default(), config);
    let Some(response) = running.cancelled.run_until_cancelled(service.handle(request)).await else {
        return StatusCode::ACCEPTED.into_response();
    };
    let response = response.map(Body::new);
    let (is_json, (head, body)) = (is_json(&response), response.into_parts());
    if !is_json {
        // Notifications come first. Each piece of the body is one event, and the last has the result.
        let cancelled = running.cancelled.clone().cancelled_owned();
        let complete = move |event: axum::body::Bytes| {
            let _can_be_cancelled = &running;
            let Some(data) = event.strip_prefix(b"data: ") else { return event };
            let event = [b"data: ", exchange.complete(data).trim_ascii_end(), b"\n\n"].concat();
            reply::holding(event.into(), exchange.clone())
        };
        return (head, Body::from_stream(body.into_data_stream().map_ok(complete).take_until(cancelled)))
            .into_response();
    }
    // The exchange counts the result against the tenant while the answer waits for others of its batch.
    let body = reply::holding(exchange.complete(&bytes_of(body).await).into(), exchange);
    (head, begins.then(|| [(SESSION, random())]), Body::from(body)).into_response()
}

/// A request that a notification can cancel until this is dropped.
struct Running {
    server: Arc<ServerState>,
    key: Option<RequestKey>,
    cancelled: CancellationToken,
}

impl Running {
    fn new(server: &Arc<ServerState>, key: Option<RequestKey>) -> Self {
        let cancelled = CancellationToken::new();
        server.mcp.running.lock().extend(key.clone().map(|key| (key, cancelled.clone())));
        Self { server: server.clone(), key, cancelled }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(key) = &self.key {
            self.server.mcp.running.lock().remove(key);
        }
    }
}

/// The stream of notifications, for the versions of MCP that have no `subscriptions/listen`.
pub async fn listen(State(server): Shared, member: Member, Query(options): Query<Options>) -> Reply {
    let events = plugin_set(&server, &member, options).changes().await?.flat_map(|()| {
        stream::iter(["tools", "prompts"].map(|list| {
            let notification = json!({ "jsonrpc": "2.0", "method": format!("notifications/{list}/list_changed") });
            Ok::<_, Infallible>(Event::default().data(notification.to_string()))
        }))
    });
    let events = events.take_until(server.draining.clone().cancelled_owned()).take_until(member.lapsed());
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}
