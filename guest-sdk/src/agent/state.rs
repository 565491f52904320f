//! A stored state that the Agent reads and changes.

use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Picture, actions};
use crate::events::Event;
use crate::storage::{self, Batch};
use crate::{Error, ErrorCode, Result, clock, host};

/// Room in every snapshot for the longest `last_action`, so that a failure can always be told.
const RESERVE: usize = 4096;

/// A workspace's state, kept in `storage.kv`. Name it in [`agent!`](crate::agent!).
///
/// ```no_run
/// use witcell_guest::agent::{Failure, State};
///
/// #[derive(Default, serde::Serialize, serde::Deserialize)]
/// struct Counter {
///     count: u32,
/// }
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// enum Action {
///     /// Raises the count.
///     #[serde(rename = "count.add")]
///     Add { amount: u32 },
/// }
///
/// impl State for Counter {
///     type Action = Action;
///
///     fn apply(&mut self, Action::Add { amount }: Action) -> Result<(), Failure> {
///         self.count = self.count.checked_add(amount).ok_or(Failure::new("TOO_BIG", "the count is full"))?;
///         Ok(())
///     }
/// }
/// ```
pub trait State: Default + Serialize + DeserializeOwned {
    /// An enum in serde's default form, with no `tag`. Each variant's name, doc comment and
    /// fields become an action's name, description and payload.
    type Action: DeserializeOwned + JsonSchema;

    /// Where it is stored. All sessions of the plugin in a tenant share it.
    const KEY: &str = "state";

    /// Changes the state. After a failure the changes are dropped. It runs again if another
    /// session has stored a state meanwhile, so it should change nothing else.
    fn apply(&mut self, action: Self::Action) -> Result<(), Failure>;

    /// What the Agent sees as the snapshot's `state`. By default that is all of it.
    fn view(&self) -> impl Serialize {
        self
    }

    /// Draws the picture of one of the workspace's `capture_providers`.
    fn capture(&self, _provider_id: &str, _max_long_edge: u32) -> Result<Picture, String> {
        Err("the worker draws none".into())
    }

    /// Hears the host's other events.
    fn on_event(_event: Event) -> Result<()> {
        Ok(())
    }
}

/// Why an action has changed nothing. The Agent reads it as `last_action.error`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// For programs.
    pub code: String,
    /// For people.
    pub message: String,
}

impl Failure {
    /// `code` is your own, such as `NOT_FOUND`. It is cut at 64 bytes, and `message` at 400.
    pub fn new(code: &str, message: impl AsRef<str>) -> Self {
        let cut = |text: &str, bytes| text[..text.floor_char_boundary(bytes)].to_owned();
        Self { code: cut(code, 64), message: cut(message.as_ref(), 400) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.code.as_str(), error.message)
    }
}

impl From<Failure> for String {
    fn from(Failure { code, message }: Failure) -> Self {
        format!("{code}: {message}")
    }
}

/// The stored state, or the default one.
pub fn load<S: State>() -> Result<S> {
    Ok(storage::get(S::KEY)?.unwrap_or_default())
}

/// Changes the state from an operation, by the rules of [`State::apply`], and shows the Agent.
pub fn update<S: State, T>(change: impl FnMut(&mut S) -> Result<T, Failure>) -> Result<T, Failure> {
    let output = commit(change)?;
    // The change is stored, so a failure from here on must not read as its own.
    if super::is_owner()
        && super::version().is_some()
        && let Err(cause) = show::<S>(&Value::Null)
    {
        log::warn!("the Agent's snapshot is out of date: {cause}");
    }
    Ok(output)
}

/// Applies an action by its name. A workspace with a page passes the Agent's actions to an operation that calls this.
pub fn act<S: State>(event: &str, payload: &Value) -> Result<(), Failure> {
    update(|state: &mut S| state.apply(actions::parse(event, payload)?))
}

/// `{state, available_actions}`, to which such a page adds `version` and `last_action` when it publishes.
pub fn view<S: State>() -> Result<Value> {
    described(&load::<S>()?)
}

/// The event handler that [`agent!`](crate::agent!) installs.
pub fn handle<S: State>(event: Event) -> Result<()> {
    #[derive(Deserialize)]
    struct Custom {
        event: String,
        payload: Value,
    }
    #[derive(Deserialize)]
    struct Request {
        capture_id: String,
        provider_id: String,
        max_long_edge: u32,
    }
    match event.name() {
        "agent.custom" => {
            let Custom { event, payload } = event.payload()?;
            show::<S>(&match commit(|state: &mut S| state.apply(actions::parse(&event, &payload)?)) {
                Ok(()) => json!({ "event": event, "status": "applied" }),
                Err(error) => json!({ "event": event, "status": "failed", "error": error }),
            })
        }
        "host.capture_requested" => {
            let Request { capture_id, provider_id, max_long_edge } = event.payload()?;
            let picture = load::<S>()?.capture(&provider_id, max_long_edge);
            super::capture(&provider_id, Some(&capture_id), picture.as_ref().map_err(String::as_str)).map(drop)
        }
        "host.snapshot_requested" => refresh::<S>(),
        "host.context" if super::is_owner() && super::version().is_none() => refresh::<S>().and(S::on_event(event)),
        _ => S::on_event(event),
    }
}

fn commit<S: State, T>(mut change: impl FnMut(&mut S) -> Result<T, Failure>) -> Result<T, Failure> {
    loop {
        let mut batch = Batch::default();
        let mut state = batch.get(S::KEY)?.unwrap_or_default();
        let output = change(&mut state)?;
        // Once stored, a state that cannot be published would lock the Agent out.
        let size = snapshot(&state, i64::MAX, &Value::Null)?.to_string().len() + RESERVE;
        if size as u64 > host::agent::snapshot_limit() {
            return Err(Failure::new(ErrorCode::ContextTooLarge.as_str(), "the state would not fit in a snapshot"));
        }
        batch.set(S::KEY, &state)?;
        if batch.commit()? {
            return Ok(output);
        }
    }
}

fn described<S: State>(state: &S) -> Result<Value> {
    Ok(json!({ "state": serde_json::to_value(state.view())?, "available_actions": actions::list::<S::Action>() }))
}

fn snapshot<S: State>(state: &S, version: i64, last_action: &Value) -> Result<Value> {
    let mut snapshot = described(state)?;
    (snapshot["version"], snapshot["last_action"]) = (version.into(), last_action.clone());
    Ok(snapshot)
}

/// Publishes only if the Agent would see something new.
fn refresh<S: State>() -> Result<()> {
    let shown = host::agent::snapshot().map(crate::from_json::<Value>).transpose()?;
    // Through text, as the shown one has been.
    let view: Value = serde_json::to_value(load::<S>()?.view())?.to_string().parse()?;
    if shown.is_some_and(|shown| shown["state"] == view) { Ok(()) } else { show::<S>(&Value::Null) }
}

/// Publishes what is stored now, under the next version.
fn show<S: State>(last_action: &Value) -> Result<()> {
    loop {
        let before = super::version();
        match super::publish(&snapshot(&load::<S>()?, before.unwrap_or(0).saturating_add(1), last_action)?) {
            Err(error) if error.code == ErrorCode::RateLimited => clock::sleep(Duration::from_millis(50)),
            // Another instance of this worker took that version.
            Err(error) if error.code == ErrorCode::InvalidRequest && super::version() != before => {}
            published => return published.map(drop),
        }
    }
}

/// Lets the Agent read and change a [`State`](crate::agent::State). It stands in place of
/// [`on_event!`](crate::on_event!), and the manifest must name this worker as a workspace's `worker`.
#[macro_export]
macro_rules! agent {
    ($state:ty) => {
        $crate::on_event!($crate::agent::handle::<$state>);
    };
}
