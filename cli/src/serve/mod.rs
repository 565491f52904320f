//! The HTTP server of `witcell serve` and `witcell dev`. `docs/serve.md` is the manual.

mod admission;
mod calls;
#[cfg(target_os = "linux")]
mod confine;
mod connections;
mod frames;
mod guard;
mod installations;
mod mcp;
mod metrics;
mod origins;
mod reply;
mod routes;
mod sessions;
mod tokens;
mod websocket;

use std::sync::Arc;
use std::time::Duration;

pub use admission::{ConnectionHold, ConnectionLimits};
use axum::Router;
pub use calls::Calls;
#[cfg(target_os = "linux")]
pub use confine::confine;
pub use connections::{listen, serve};
pub use metrics::Metrics;
pub use origins::{Base, Origins};
pub use routes::api;
pub use sessions::PROTOCOL;
pub use tokens::{Member, Tokens, random};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use witcell::{Host, Plugin};

use self::reply::{Refusal, Reply};

pub struct Server {
    pub tokens: Tokens,
    pub origins: Origins,
    pub metrics: Arc<Metrics>,
    /// Under `witcell dev`, the one plugin, in place of the installed ones.
    pub only: Option<watch::Receiver<Option<Plugin>>>,
    frames: frames::Frames,
    pub calls: Arc<Calls>,
    /// Whose readiness is the server's health.
    pub host: Option<Host>,
    mcp: mcp::Mcp,
    draining: CancellationToken,
    /// Fires when the time for draining is up.
    stopping: CancellationToken,
}

pub type Shared = axum::extract::State<Arc<Server>>;

impl Server {
    pub fn new(tokens: Tokens, origins: Origins, metrics: Arc<Metrics>) -> Self {
        let (frames, calls, mcp, draining, stopping) = Default::default();
        Self { tokens, origins, metrics, only: None, host: None, frames, calls, mcp, draining, stopping }
    }

    /// Resolves when the server has been asked to stop.
    pub async fn draining(&self) {
        self.draining.cancelled().await;
    }

    /// Resolves when `witcell dev` has replaced the plugin that it has now.
    fn reloaded(&self) -> impl Future<Output = ()> + use<> {
        let mut only = self.only.clone();
        only.iter_mut().for_each(watch::Receiver::mark_unchanged);
        async move {
            match only {
                Some(mut only) => drop(only.changed().await),
                None => std::future::pending().await,
            }
        }
    }

    /// `timeout` is that of the call which it is for.
    async fn plugin(&self, host: &Host, id: &str, timeout: Option<Duration>) -> Reply<Plugin> {
        match &self.only {
            Some(only) => only.borrow().clone().filter(|it| it.manifest().id == id).ok_or_else(|| Refusal::absent(id)),
            None => installations::about(id, host.plugin_within(id, timeout.unwrap_or(Duration::MAX)).await),
        }
    }
}

/// What a mounted workspace needs, and no more.
pub fn workspaces() -> Router<Arc<Server>> {
    frames::routes().merge(routes::session_only())
}
