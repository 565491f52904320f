//! Events from the host, to a session's frame client and to its workspace's worker.

use std::sync::{Arc, OnceLock, Weak};

use serde::Serialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};
use witcell_runtime::Scope;

use super::Ctx;
use crate::frames::Sink;
use crate::{Format, Notice, Worker};

/// The export through which a worker gets events.
pub(crate) const HANDLER: &str = "witcell:host/handler#on-event";
/// Events that may wait for a slow worker. Later ones are dropped.
const QUEUE: usize = 256;

#[derive(Default)]
pub(super) struct Listeners {
    client: OnceLock<Arc<Sink>>,
    worker: OnceLock<mpsc::Sender<Delivery>>,
}

enum Delivery {
    Event {
        name: &'static str,
        input: String,
    },
    /// Dropped when everything before it has been handled.
    Marker(#[expect(dead_code, reason = "dropping it is the signal")] oneshot::Sender<()>),
}

impl Ctx {
    pub fn attach(&self, client: Arc<Sink>) {
        self.listeners.client.get_or_init(|| client);
        self.plugin.sessions.subscribe(self);
    }

    pub(super) fn start_handler(&self) {
        if self.handler().is_some() {
            let (sender, queue) = mpsc::channel(QUEUE);
            self.listeners.worker.get_or_init(|| sender);
            self.plugin.sessions.subscribe(self);
            self.announce_context();
            tokio::spawn(serve(Arc::downgrade(&self.scope), queue));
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
        if let Some(client) = self.listeners.client.get() {
            client.event(name, payload);
        }
        if let Some(worker) = self.listeners.worker.get().filter(|_| to_worker) {
            let input = json!({ "name": name, "payload": payload }).to_string();
            if worker.try_send(Delivery::Event { name, input }).is_err() {
                tracing::warn!("{} is too slow for its events, and misses a {name}", self.plugin.manifest.id);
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
        let (Delivery::Event { name, input }, Some(scope)) = (delivery, session.upgrade()) else { continue };
        let ctx = Ctx { scope };
        let worker = ctx.handler().expect("it had one when it opened");
        let call = worker.runner.call(&ctx.scope, HANDLER, worker.limits()).reserved();
        let outcome = ctx.plugin.sessions.handle(call.encoded(Format::Json, input.as_bytes())).await;
        let (error, receipt) = (outcome.result.err(), outcome.receipt);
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
