//! Calls over HTTP, with their status and cancellation.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::Instrument;
use witcell::{Call, CallState, EmittedEvent, Error, ErrorCode, EventCollector, Follow, Outcome, Run, Session};

use super::reply::{self, Refusal, Reply};
use super::streaming::{self, Framing};
use super::{Member, Shared, random};

/// Each tenant's calls.
#[derive(Default)]
pub struct Calls(Mutex<HashMap<String, Ledger>>);

#[derive(Default)]
struct Ledger {
    /// Each call has a session of its own, so that none can close another's.
    live: HashMap<String, Session>,
    /// Oldest first.
    ended: VecDeque<(String, CallState)>,
}

impl Calls {
    fn ledger<T>(&self, tenant: &str, work: impl FnOnce(&mut Ledger) -> T) -> T {
        work(self.0.lock().entry(tenant.into()).or_default())
    }

    fn state(&self, tenant: &str, Question { id, cancels }: &Question) -> CallState {
        let ledgers = self.0.lock();
        let Some(ledger) = ledgers.get(tenant) else { return CallState::Unknown };
        match ledger.live.get(id) {
            Some(session) if *cancels => session.cancel(id),
            Some(session) => session.status(id),
            None => ledger.ended.iter().rfind(|(other, _)| other == id).map_or(CallState::Unknown, |(_, state)| *state),
        }
    }

    /// For another node.
    pub fn answer(&self, tenant: &str, question: &str) -> Option<String> {
        let state = self.state(tenant, &serde_json::from_str(question).ok()?);
        (state != CallState::Unknown).then(|| json!(state).to_string())
    }

    /// Nothing is written down for a call. A node that is not running it asks the others.
    async fn find(&self, member: &Member, question: Question) -> Reply<Json<Value>> {
        let is_live = |state: &Value| *state == json!(CallState::Queued) || *state == json!(CallState::Running);
        let own = self.state(&member.tenant, &question);
        let mut states = Vec::from_iter((own != CallState::Unknown).then(|| json!(own)));
        if !states.iter().any(is_live) && question.id.len() <= MAX_ID {
            match member.host.ask_nodes(&json!(question).to_string()).await {
                Ok(answers) => states.extend(answers.iter().filter_map(|answer| answer.parse::<Value>().ok())),
                Err(cause) if states.is_empty() => return Err(cause.into()),
                Err(_) => {}
            }
        }
        // An id may have been used again, on another node.
        let is_wanted = |state: &&Value| is_live(state) || question.cancels && **state == json!(CallState::Cancelled);
        let state = states.iter().find(is_wanted).or(states.first());
        Ok(Json(json!({ "state": state.unwrap_or(&json!(CallState::Unknown)) })))
    }
}

/// No call has a longer one.
const MAX_ID: usize = 1024;
/// Up to this many bytes, an answer is sent in one piece.
const SMALL_ANSWER: usize = 4096;

#[derive(Serialize, Deserialize)]
struct Question {
    #[serde(rename = "call")]
    id: String,
    cancels: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    worker: Option<String>,
    policy: Option<String>,
    request_id: Option<String>,
    timeout_ms: Option<u64>,
    fuel: Option<u64>,
    memory: Option<u64>,
    run: Option<String>,
    #[serde(default)]
    run_operations: String,
    follow: Option<String>,
}

/// The server drops a request's future when its client goes away.
pub struct CloseOnDrop(pub Session);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub async fn call(
    State(server): Shared,
    member: Member,
    (Path((id, operation)), Query(options)): (Path<(String, String)>, Query<Options>),
    headers: HeaderMap,
    body: Body,
) -> Reply {
    let follow = options.follow.as_ref().map(|names| Follow::named(names.split_terminator(','))).transpose()?;
    let framing = Framing::asked_for(&headers).or(follow.map(|_| Framing::Lines));
    let (feed, updates) = framing.map(|_| follow.unwrap_or(Follow::ALL).channel()).unzip();
    let bounds = member.host.bounds();
    let input = reply::read(&member.host, body, bounds.input).await?;
    let selection: Vec<_> = options.run_operations.split_terminator(',').collect();
    let run = options.run.as_ref().map(|id| Run::new(id, &selection)).transpose()?;
    let timeout = options.timeout_ms.map(Duration::from_millis);
    let (plugin, emitted) =
        (server.plugin(&member.host, &id, timeout).await?, Arc::new(EventCollector::new(&member.host)?));
    let session = CloseOnDrop(plugin.session().shared_handles().outlast_upgrades().shell(emitted.clone()).open()?);
    let request_id = options.request_id.clone().unwrap_or_else(random);
    let span = tracing::info_span!("call", plugin = ?id, ?operation, ?request_id);
    let streaming = framing.map(|framing| (framing, member.clone(), request_id.clone())).zip(updates);
    let (own, id) = (session.0.clone(), request_id);
    // On a task of its own, so that a call whose client has gone still ends, and is counted.
    let task = async move {
        let tenant = &member.tenant;
        let mut call = run.iter().fold(own.call(&operation).request_id(&id), Call::run);
        call = options.worker.as_deref().into_iter().fold(call, Call::worker);
        call = options.policy.as_deref().into_iter().fold(call, Call::policy);
        call = options.memory.into_iter().fold(options.fuel.into_iter().fold(call, Call::fuel), Call::memory);
        call = feed.into_iter().fold(call, Call::feed);
        let running = timeout.into_iter().fold(call, Call::timeout).json(&input);
        let is_new =
            server.calls.ledger(tenant, |ledger| ledger.live.entry(id.clone()).or_insert(own.clone()).id() == own.id());
        if !is_new {
            return Err(Refusal::new(StatusCode::CONFLICT, format!("the call \"{id:.256}\" has not finished")));
        }
        let outcome = running.await;
        drop(input);
        tracing::debug!(fuel = outcome.receipt.fuel, wall_us = outcome.receipt.wall_us, "ended");
        server.calls.ledger(tenant, |ledger| {
            ledger.live.remove(&id);
            if own.status(&id) != CallState::Unknown {
                ledger.ended.push_back((id.clone(), own.status(&id)));
            }
            if ledger.ended.len() > bounds.finished_calls {
                ledger.ended.pop_front();
            }
        });
        Ok(answer(&member, &id, outcome, &emitted.take()).await)
    };
    let answer = tokio::spawn(task.instrument(span));
    match streaming {
        Some((how, updates)) => streaming::respond(how, updates, (answer, session)).await,
        None => answer.await.expect("a call does not panic"),
    }
}

/// Counts the answer against the tenant. An output is not parsed, and a large one is not copied.
async fn answer(
    member: &Member,
    request_id: &str,
    Outcome { result, receipt }: Outcome<Vec<u8>>,
    events: &[EmittedEvent],
) -> Response {
    let events = if events.is_empty() { String::new() } else { format!(r#","events":{}"#, encode(&events)) };
    let size = match &result {
        Ok(output) => output.len(),
        // They are held twice while the error is encoded.
        Err(error) => error.details().map_or(0, |details| 2 * details.as_str().len()),
    };
    let (result, memory) = match member.host.reserve(size + events.len()) {
        Ok(memory) => (result, Some(Extension(Arc::new(memory)))),
        // The call has run, so this is not `Busy`.
        Err(refusal) => (Err(Error::new(ErrorCode::MemoryExceeded, refusal.message()).retryable()), None),
    };
    let status = result.as_ref().map_or_else(reply::status_of, |_| StatusCode::OK);
    let (outcome, value) = match result {
        Ok(output) => (r#""ok":true,"output":"#, output),
        Err(error) => (r#""ok":false,"error":"#, member.work_on(size, move || encode(&error).into_bytes()).await),
    };
    let before = format!(r#"{{"request_id":{},{outcome}"#, encode(&request_id));
    let after = format!(r#"{events},"receipt":{}}}"#, encode(&receipt));
    let length = before.len() + value.len() + after.len();
    let body = if length <= SMALL_ANSWER {
        Body::from([before.as_bytes(), &value, after.as_bytes()].concat())
    } else {
        let parts: [Bytes; 3] = [before.into(), value.into(), after.into()];
        Body::from_stream(futures_util::stream::iter(parts.map(Ok::<_, Infallible>)))
    };
    let headers =
        [(header::CONTENT_TYPE, HeaderValue::from_static("application/json")), (header::CONTENT_LENGTH, length.into())];
    (status, headers, memory, body).into_response()
}

fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it is plain data")
}

pub async fn status(State(server): Shared, member: Member, Path(id): Path<String>) -> Reply<Json<Value>> {
    server.calls.find(&member, Question { id, cancels: false }).await
}

pub async fn cancel(State(server): Shared, member: Member, Path(id): Path<String>) -> Reply<Json<Value>> {
    server.calls.find(&member, Question { id, cancels: true }).await
}
