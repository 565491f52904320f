//! Events from the host, to a session's frame client and to its workspace's worker.

use std::sync::{Arc, OnceLock, Weak};

use futures_util::future::OptionFuture;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use witcell_runtime::Scope;

use super::errand::{self, Duty, Errand};
use super::{Ctx, SessionState};
use crate::agent::Side;
use crate::frames::Sink;
use crate::{ErrorCode, Format, Notice, Worker};

/// The export through which a worker gets events.
pub(crate) const HANDLER: &str = "witcell:host/handler#on-event";
/// Events that may wait for a slow worker. Later ones are dropped.
const QUEUE: usize = 256;

pub(super) struct Listeners {
    pub client: Option<Arc<Sink>>,
    worker: OnceLock<mpsc::Sender<Delivery>>,
}

impl Listeners {
    pub fn new(client: Option<Arc<Sink>>) -> Self {
        Self { client, worker: OnceLock::new() }
    }
}

impl SessionState {
    pub fn has_client(&self) -> bool {
        self.listeners.client.is_some()
    }
}

enum Delivery {
    Event {
        name: &'static str,
        input: String,
        duty: Option<Duty>,
    },
    /// Dropped when everything before it has been handled.
    Marker(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>),
}

impl Ctx {
    pub(super) fn start_listening(&self) {
        if self.handler().is_some() {
            let (sender, queue) = mpsc::channel(QUEUE);
            self.listeners.worker.get_or_init(|| sender);
            self.announce_context();
            tokio::spawn(serve(Arc::downgrade(&self.scope), queue));
        }
        if self.has_client() || self.handler().is_some() {
            self.plugin.sessions.subscribe(self);
        }
    }

    fn handler(&self) -> Option<&Worker> {
        let worker = self.plugin.worker(Some(&self.workspace()?.worker.as_ref()?.0), HANDLER).ok();
        worker.filter(|worker| worker.component.has_reserved(HANDLER))
    }

    pub fn announce(&self, name: &'static str, payload: &impl Serialize) {
        self.deliver(name, payload, true);
    }

    pub fn announce_context(&self) {
        self.announce("host.context", &self.context());
    }

    pub(super) fn deliver(&self, name: &'static str, payload: &impl Serialize, to_worker: bool) {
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

    /// Sends an event to the session's owner alone.
    pub fn ask_owner(&self, name: &'static str, payload: &impl Serialize) -> Errand {
        let (errand, duty) = errand::new();
        match self.listeners.client.as_ref().filter(|_| self.owner() == Side::Client) {
            Some(client) => client.event(name, payload),
            None if self.listeners.worker.get().is_some() => self.enqueue(name, payload, Some(duty)),
            None => duty.end(Err(ErrorCode::OperationUnknown)),
        }
        errand
    }

    fn enqueue(&self, name: &'static str, payload: &impl Serialize, duty: Option<Duty>) {
        #[derive(Serialize)]
        struct Input<T> {
            name: &'static str,
            payload: T,
        }
        let Some(worker) = self.listeners.worker.get() else { return };
        let input = serde_json::to_string(&Input { name, payload }).expect("it is plain data");
        if let Err(refused) = worker.try_send(Delivery::Event { name, input, duty }) {
            tracing::warn!("{} is too slow for its events, and misses a {name}", self.plugin.manifest.id);
            if let Delivery::Event { duty: Some(duty), .. } = refused.into_inner() {
                duty.end(Err(ErrorCode::Busy));
            }
        }
    }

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
        let (Delivery::Event { name, input, mut duty }, Some(scope)) = (delivery, session.upgrade()) else { continue };
        if duty.as_ref().is_some_and(|duty| !duty.is_wanted()) {
            continue;
        }
        let ctx = Ctx { scope };
        let worker = ctx.handler().expect("it had one when it opened");
        let call = worker.runner.call(&ctx.scope, HANDLER, worker.limits()).reserved();
        let handler = async {
            tokio::select! {
                outcome = call.encoded(Format::Json, input.as_bytes()) => Some(outcome),
                Some(()) = OptionFuture::from(duty.as_mut().map(Duty::cancelled)) => None,
            }
        };
        let Some(outcome) = ctx.plugin.sessions.handle(handler).await else { continue };
        let (error, receipt) = (outcome.result.err(), outcome.receipt);
        if let Some(duty) = duty.filter(|_| !ctx.scope.is_closed()) {
            duty.end(error.as_ref().map_or(Ok(()), |error| Err(error.code())));
        }
        if ctx.scope.is_closed() || (error.is_none() && receipt.logs.is_empty()) {
            continue;
        }
        if ctx.shell.notify(Notice::Handled { event: name.into(), error: error.clone(), receipt }).await.is_err()
            && let Some(error) = error
        {
            tracing::warn!("{} failed to handle {name}: {error}", ctx.plugin.manifest.id);
        }
    }
}
