//! What all the requests of one server share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use witcell::{Host, Plugin};

use super::calls::Calls;
use super::frames::Frames;
use super::installations;
use super::mcp::Mcp;
use super::member::Members;
use super::metrics::Metrics;
use super::origins::Origins;
use super::reply::{Refusal, Reply};

pub struct ServerState {
    pub host: Host,
    pub members: Members,
    pub origins: Origins,
    pub metrics: Arc<Metrics>,
    pub calls: Arc<Calls>,
    /// The one plugin that is served in place of the installed ones, if there is one.
    pub only: Option<watch::Receiver<Option<Plugin>>>,
    /// The tenant of each plugin whose HTTP handler needs no token, by the plugin's id.
    pub public: HashMap<String, String>,
    pub tls: Option<super::Tls>,
    pub frames: Frames,
    pub mcp: Mcp,
    /// Fires when the server is asked to stop.
    pub draining: CancellationToken,
    /// Fires when the time for draining is up.
    pub stopping: CancellationToken,
}

pub type Shared = axum::extract::State<Arc<ServerState>>;

impl ServerState {
    /// Resolves when the only plugin has been replaced.
    pub fn reloaded(&self) -> impl Future<Output = ()> + use<> {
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
    pub async fn plugin(&self, host: &Host, id: &str, timeout: Option<Duration>) -> Reply<Plugin> {
        match &self.only {
            Some(only) => only.borrow().clone().filter(|it| it.manifest().id == id).ok_or_else(|| Refusal::absent(id)),
            None => installations::about(id, host.plugin_within(id, timeout.unwrap_or(Duration::MAX)).await),
        }
    }
}
