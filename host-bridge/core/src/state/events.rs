//! Events from the host, to a session's frame client and to its workspace's worker.

use std::sync::{Arc, OnceLock, Weak};

use futures_util::future::OptionFuture;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use witcell_runtime::{ErrorCode, Format, Scope};

use crate::state::client::Client;
use crate::state::session::Context;
use crate::state::waiter::{EventCompletion, EventWaiter, event_channel};
use crate::state::worker::Worker;

/// The export through which a worker gets events.
pub(crate) const HANDLER: &str = "witcell:host/handler#on-event";
/// Events that may wait for a slow worker. Later ones are dropped.
const QUEUE: usize = 256;

/// One of the two sides of a session that hear events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipient {
    /// Its page or frame client.
    Client,
    /// Its workspace's worker.
    Worker,
}

pub(crate) struct Listeners {
    pub(crate) client: Option<Arc<Client>>,
    worker: OnceLock<mpsc::Sender<Delivery>>,
}

impl Listeners {
    pub(crate) fn new(client: Option<Arc<Client>>) -> Self {
        Self { client, worker: OnceLock::new() }
    }
}

enum Delivery {
    Event {
        name: &'static str,
        input: String,
        completion: Option<EventCompletion>,
    },
    /// Dropped when everything before it has been handled.
    Marker(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>),
}

impl Context {
    pub(crate) fn start_listening(&self) {
        if self.handler().is_some() {
            let (sender, queue) = mpsc::channel(QUEUE);
            self.listeners.worker.get_or_init(|| sender);
            self.announce_context();
            tokio::spawn(serve(Arc::downgrade(&self.scope), queue));
        }
        if self.client().is_some() || self.handler().is_some() {
            self.plugin.sessions.subscribe(self);
        }
    }

    fn handler(&self) -> Option<&Worker> {
        let worker = self.plugin.worker(Some(&self.workspace()?.worker.as_ref()?.0), HANDLER).ok();
        worker.filter(|worker| worker.component.has_reserved(HANDLER))
    }

    /// Sends an event to the session's client and to its workspace's worker.
    pub fn announce(&self, name: &'static str, payload: &impl Serialize) {
        self.deliver(name, payload, true);
    }

    /// Like [`announce`](Self::announce), but a client that has not sent `bridge.ready` yet gets it afterwards.
    pub fn announce_kept(&self, name: &'static str, payload: &impl Serialize) {
        if !self.scope.is_closed() {
            self.listeners.client.iter().for_each(|client| client.kept_event(name, payload));
            self.enqueue(name, payload, None);
        }
    }

    pub(crate) fn announce_context(&self) {
        self.announce("host.context", &self.context());
    }

    pub(crate) fn deliver(&self, name: &'static str, payload: &impl Serialize, to_worker: bool) {
        if self.scope.is_closed() {
            return;
        }
        if let Some(client) = &self.listeners.client {
            client.event(name, payload);
        }
        if to_worker {
            self.enqueue(name, payload, None);
        }
    }

    /// Sends an event to one side, and returns the means to wait for its handler.
    pub fn ask(&self, recipient: Recipient, name: &'static str, payload: &impl Serialize) -> EventWaiter {
        let (waiter, completion) = event_channel();
        match self.listeners.client.as_ref().filter(|_| recipient == Recipient::Client) {
            Some(client) => client.event(name, payload),
            None if self.listeners.worker.get().is_some() => self.enqueue(name, payload, Some(completion)),
            None => completion.end(Err(ErrorCode::OperationUnknown)),
        }
        waiter
    }

    fn enqueue(&self, name: &'static str, payload: &impl Serialize, completion: Option<EventCompletion>) {
        #[derive(Serialize)]
        struct Input<T> {
            name: &'static str,
            payload: T,
        }
        let Some(worker) = self.listeners.worker.get() else { return };
        let input = serde_json::to_string(&Input { name, payload }).expect("it is plain data");
        if let Err(refused) = worker.try_send(Delivery::Event { name, input, completion }) {
            tracing::warn!("{} is too slow for its events, and misses a {name}", self.plugin.manifest.id);
            if let Delivery::Event { completion: Some(completion), .. } = refused.into_inner() {
                completion.end(Err(ErrorCode::Busy));
            }
        }
    }

    /// Waits until the workspace's worker has handled the events sent so far.
    pub async fn settled(&self) {
        if let Some(worker) = self.listeners.worker.get() {
            let (marker, passed) = oneshot::channel();
            // Either fails only once there is nothing left to wait for.
            let _ = worker.send(Delivery::Marker(marker)).await;
            let _ = passed.await;
        }
    }
}

/// Holds the session only while it works, so that dropping the session ends it.
async fn serve(session: Weak<Scope>, mut queue: mpsc::Receiver<Delivery>) {
    while let Some(delivery) = queue.recv().await {
        let (Delivery::Event { name, input, mut completion }, Some(scope)) = (delivery, session.upgrade()) else {
            continue;
        };
        if completion.as_ref().is_some_and(|completion| !completion.is_wanted()) {
            continue;
        }
        let ctx = Context { scope };
        if let Err(refusal) = ctx.check_new_call() {
            completion.into_iter().for_each(|completion| completion.end(Err(refusal.code())));
            continue;
        }
        let worker = ctx.handler().expect("it had one when it opened");
        let call = worker.runner.call(&ctx.scope, HANDLER, worker.limits()).reserved();
        let handler = async {
            tokio::select! {
                outcome = call.encoded(Format::Json, input.as_bytes()) => Some(outcome),
                Some(()) = OptionFuture::from(completion.as_mut().map(EventCompletion::cancelled)) => None,
            }
        };
        let Some(outcome) = ctx.plugin.sessions.handle(handler).await else { continue };
        let (error, receipt) = (outcome.result.err(), outcome.receipt);
        if let Some(completion) = completion.filter(|_| !ctx.scope.is_closed()) {
            completion.end(error.as_ref().map_or(Ok(()), |error| Err(error.code())));
        }
        if ctx.scope.is_closed() || (error.is_none() && receipt.logs.is_empty()) {
            continue;
        }
        let mut is_told = false;
        for capability in &ctx.plugin.host().capabilities {
            is_told |= capability.event_handled(&ctx, name, error.as_ref(), &receipt).await;
        }
        if !is_told && let Some(error) = error {
            tracing::warn!("{} failed to handle {name}: {error}", ctx.plugin.manifest.id);
        }
    }
}
