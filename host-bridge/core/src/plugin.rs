//! A plugin in a tenant, as a host holds it.

use std::sync::Arc;

use tokio::sync::broadcast;

use crate::grant::Ask;
use crate::manifest::Manifest;
use crate::state::host::HostGuard;
use crate::state::plugin::{LifecycleEvent, PluginState};
use crate::state::worker::Worker;

/// A plugin that is ready to run. Clones share its workers.
///
/// Revoking, disabling, upgrading or uninstalling expires it with all its sessions.
/// Ask the host for it again after that. An upgrade lets the calls that have begun finish.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) state: Arc<PluginState>,
    pub(crate) guard: Arc<HostGuard>,
}

impl Plugin {
    /// The manifest. A bare component gets one with a single worker, `main`.
    pub fn manifest(&self) -> &Manifest {
        &self.state.manifest
    }

    /// Whether it has expired, so that the host must be asked for it again.
    pub fn has_expired(&self) -> bool {
        self.state.sessions.has_expired()
    }

    /// Everything that can be granted to it.
    pub fn asks(&self) -> Vec<Ask> {
        self.state.host().asks(&self.state.manifest)
    }

    /// What it has been granted, in order.
    pub fn grants(&self) -> Vec<String> {
        self.state.access.read().grants.iter().map(|grant| grant.to_string()).collect()
    }

    /// The plugin as capabilities see it.
    pub fn state(&self) -> &Arc<PluginState> {
        &self.state
    }

    /// The workers, in the order of their ids.
    pub fn workers(&self) -> &[Worker] {
        &self.state.workers
    }

    /// Listens to the workers' lifecycle from now on. A slow listener loses the oldest events.
    pub fn lifecycle(&self) -> broadcast::Receiver<LifecycleEvent> {
        self.state.events.subscribe()
    }
}
