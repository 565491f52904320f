//! Calls over HTTP, with their status and cancellation.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::Instrument;
use witcell::{Bounds, Call, CallState, Outcome, Run, Session};

use super::reply::{self, Refusal, Reply};
use super::{Member, Shared, random};
use crate::report::Report;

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
    run: Option<String>,
    #[serde(default)]
    run_operations: String,
}

/// The server drops a request's future when its client goes away.
struct CloseOnDrop(Session);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub async fn call(
    State(server): Shared,
    Member { host, tenant, .. }: Member,
    (Path((id, operation)), Query(options)): (Path<(String, String)>, Query<Options>),
    body: Body,
) -> Reply {
    let input = reply::read(body, Bounds::default().input).await?;
    let selection: Vec<_> = options.run_operations.split_terminator(',').collect();
    let run = options.run.as_ref().map(|id| Run::new(id, &selection)).transpose()?;
    let session = CloseOnDrop(server.plugin(&host, &id).await?.connect());
    let request_id = options.request_id.clone().unwrap_or_else(random);
    let span = tracing::info_span!("call", plugin = ?id, ?operation, ?request_id);
    let (own, id) = (session.0.clone(), request_id.clone());
    // On a task of its own, so that a call whose client has gone still ends, and is counted.
    let task = async move {
        let mut call = run.iter().fold(own.call(&operation).request_id(&id), Call::run);
        call = options.worker.as_deref().into_iter().fold(call, Call::worker);
        call = options.policy.as_deref().into_iter().fold(call, Call::policy);
        let running = options.timeout_ms.map(Duration::from_millis).into_iter().fold(call, Call::timeout).json(&input);
        let is_new = server
            .calls
            .ledger(&tenant, |ledger| ledger.live.entry(id.clone()).or_insert(own.clone()).id() == own.id());
        if !is_new {
            return Err(Refusal::new(StatusCode::CONFLICT, format!("the call \"{id:.256}\" has not finished")));
        }
        let outcome = running.await;
        tracing::debug!(fuel = outcome.receipt.fuel, wall_us = outcome.receipt.wall_us, "ended");
        server.calls.ledger(&tenant, |ledger| {
            ledger.live.remove(&id);
            if own.status(&id) != CallState::Unknown {
                ledger.ended.push_back((id.clone(), own.status(&id)));
            }
            if ledger.ended.len() > Bounds::default().finished_calls {
                ledger.ended.pop_front();
            }
        });
        Ok(outcome)
    };
    let outcome: Outcome<_> = tokio::spawn(task.instrument(span)).await.expect("a call does not panic")?;

    #[derive(Serialize)]
    struct Answer<'a> {
        request_id: String,
        #[serde(flatten)]
        report: Report<'a>,
    }
    let status = outcome.result.as_ref().map_or_else(reply::status_of, |_| StatusCode::OK);
    Ok((status, Json(Answer { request_id, report: Report::of(&outcome) })).into_response())
}

pub async fn status(State(server): Shared, member: Member, Path(id): Path<String>) -> Reply<Json<Value>> {
    server.calls.find(&member, Question { id, cancels: false }).await
}

pub async fn cancel(State(server): Shared, member: Member, Path(id): Path<String>) -> Reply<Json<Value>> {
    server.calls.find(&member, Question { id, cancels: true }).await
}
