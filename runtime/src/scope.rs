//! Groups of calls: their shared data, their states and their cancellation.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::Notify;

use crate::{Error, ErrorCode, Handles, Result};

const MAX_ID: usize = 256;

/// Whatever the host wants a call's imports to know. Calls that the call makes inherit it.
pub type Tag = Arc<dyn Any + Send + Sync>;

/// Where a call stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// Waiting for an instance.
    Queued,
    /// Starting or running on an instance.
    Running,
    /// Ended with an output.
    Succeeded,
    /// Ended with any error but cancellation.
    Failed,
    /// Cancelled, or its future was dropped.
    Cancelled,
    /// Never made here, or forgotten.
    Unknown,
}

/// The calls of one caller. It sees and cancels only its own.
pub struct Scope {
    data: Box<dyn Any + Send + Sync>,
    pub(crate) closed: Signal,
    /// What its calls fail with once it is closed, if that is more than a plain cancellation.
    pub(crate) reason: OnceLock<Error>,
    calls: AtomicUsize,
    remembered: usize,
    requests: Mutex<Requests>,
    handles: OnceLock<Arc<Handles>>,
}

#[derive(Default)]
struct Requests {
    by_id: HashMap<Arc<str>, Arc<Request>>,
    /// Oldest first.
    finished: VecDeque<Arc<Request>>,
}

impl Scope {
    /// Like [`Scope::new`], for one that remembers the states of so many finished calls.
    pub fn remembering(remembered: usize, data: Box<dyn Any + Send + Sync>) -> Arc<Self> {
        Arc::new(Self {
            data,
            closed: Signal::default(),
            reason: OnceLock::new(),
            calls: AtomicUsize::new(0),
            remembered,
            requests: Mutex::default(),
            handles: OnceLock::new(),
        })
    }

    /// The data given to [`Scope::new`], if it is a `T`.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.data.downcast_ref()
    }

    /// Has a new scope keep its handles in `handles`. By default it has its own, whose destructors never run.
    pub fn use_handles(&self, handles: Arc<Handles>) {
        self.handles.get_or_init(|| handles);
    }

    pub(crate) fn handles(&self) -> &Handles {
        self.handles.get_or_init(Arc::default)
    }

    /// Makes `id` known, as queued, for the call that the ticket is given to.
    /// A finished call's id may be used again.
    pub fn ticket(self: &Arc<Self>, id: &str) -> Result<Ticket> {
        let invalid = |message| Err(Error::new(ErrorCode::InvalidRequest, message));
        if !(1..=MAX_ID).contains(&id.len()) {
            return invalid(format!("a request id has 1 to {MAX_ID} bytes, not {}", id.len()));
        }
        let mut requests = self.requests.lock();
        if requests.by_id.get(id).is_some_and(|request| is_live(*request.state.lock())) {
            return invalid(format!("the request id {id:?} belongs to a call that has not finished"));
        }
        let request =
            Arc::new(Request { id: id.into(), state: Mutex::new(CallState::Queued), cancelled: Signal::default() });
        requests.by_id.insert(request.id.clone(), request.clone());
        Ok(Ticket { scope: self.clone(), request })
    }

    /// The state of the call with this id.
    pub fn status(&self, id: &str) -> CallState {
        self.requests.lock().by_id.get(id).map_or(CallState::Unknown, |request| *request.state.lock())
    }

    /// Cancels the call with this id unless it has finished, and returns its final state.
    pub fn cancel(&self, id: &str) -> CallState {
        let Some(request) = self.requests.lock().by_id.get(id).cloned() else { return CallState::Unknown };
        let state = request.advance(CallState::Cancelled);
        request.cancelled.fire();
        state
    }

    /// Cancels every call of the scope, now and from now on.
    pub fn close(&self) {
        self.closed.fire();
    }

    /// The same, with the error that they fail with. Its code should be [`ErrorCode::Cancelled`].
    pub fn close_with(&self, reason: Error) {
        self.reason.get_or_init(|| reason);
        self.close();
    }

    /// Whether one of its calls has been prepared, and has not ended.
    pub fn has_calls(&self) -> bool {
        self.calls.load(Ordering::SeqCst) > 0
    }

    /// Waits until the scope is closed.
    pub async fn closed(&self) {
        self.closed.fired().await;
    }

    /// Whether [`Scope::close`] was called.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.closed.has_fired()
    }
}

/// Counts a call in its scope until it is dropped.
pub(crate) struct Counted<'a>(pub &'a Arc<Scope>);

impl<'a> Counted<'a> {
    #[inline]
    pub fn new(scope: &'a Arc<Scope>) -> Self {
        scope.calls.fetch_add(1, Ordering::SeqCst);
        Self(scope)
    }
}

impl Drop for Counted<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Ordering::Release);
    }
}

fn is_live(state: CallState) -> bool {
    matches!(state, CallState::Queued | CallState::Running)
}

pub(crate) struct Request {
    pub id: Arc<str>,
    state: Mutex<CallState>,
    pub cancelled: Signal,
}

impl Request {
    /// Moves on unless the call has ended, and returns the state that holds. The first
    /// ending wins, so a canceller and the caller always hear the same.
    pub fn advance(&self, next: CallState) -> CallState {
        let mut state = self.state.lock();
        if is_live(*state) {
            *state = next;
        }
        *state
    }
}

/// A call's claim on its request id. Dropping it early counts as cancelling.
pub struct Ticket {
    scope: Arc<Scope>,
    pub(crate) request: Arc<Request>,
}

impl Ticket {
    /// Ends a call that was refused before it reached a worker.
    pub fn fail(self) {
        self.request.advance(CallState::Failed);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.request.advance(CallState::Cancelled);
        let mut requests = self.scope.requests.lock();
        requests.finished.push_back(self.request.clone());
        if requests.finished.len() > self.scope.remembered
            && let Some(oldest) = requests.finished.pop_front()
            && requests.by_id.get(&oldest.id).is_some_and(|current| Arc::ptr_eq(current, &oldest))
        {
            requests.by_id.remove(&oldest.id);
        }
    }
}

/// A one-way flag that costs one load to test, and can be awaited.
#[derive(Default)]
pub(crate) struct Signal {
    fired: AtomicBool,
    waiters: Notify,
}

impl Signal {
    pub fn fire(&self) {
        self.fired.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    #[inline]
    pub fn has_fired(&self) -> bool {
        self.fired.load(Ordering::SeqCst)
    }

    pub async fn fired(&self) {
        let notified = self.waiters.notified();
        if !self.has_fired() {
            notified.await;
        }
    }
}
