//! A plugin in a tenant, as a host holds it.

mod compiled;
mod state;

use std::sync::Arc;

pub(crate) use compiled::Compiled;
use serde::Serialize;
pub(crate) use state::PluginState;
use tokio::sync::broadcast;

use crate::host::Anchor;
use crate::{Ask, Lifecycle, Manifest, Session, SessionBuilder, Skill, Worker};

/// A plugin that is ready to run. Clones share its workers.
///
/// Revoking, disabling, upgrading or uninstalling expires it with all its sessions.
/// Ask the host for it again after that.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) state: Arc<PluginState>,
    pub(crate) anchor: Arc<Anchor>,
}

/// A change in one of a plugin's workers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LifecycleEvent {
    /// The worker's id.
    pub worker_id: String,
    /// What happened.
    #[serde(flatten)]
    pub change: Lifecycle,
}

impl Plugin {
    /// The manifest. A bare component gets one with a single worker, `main`.
    pub fn manifest(&self) -> &Manifest {
        &self.state.manifest
    }

    /// Everything that can be granted to it.
    pub fn asks(&self) -> Vec<Ask> {
        self.state.manifest.asks(&self.state.host().settings.catalogue)
    }

    /// What it has been granted, in order.
    pub fn grants(&self) -> Vec<String> {
        self.state.access.read().grants.iter().cloned().collect()
    }

    /// What its skill files tell the Agent, if it has any.
    pub fn skill(&self) -> Option<&Skill> {
        self.state.skill.as_deref()
    }

    /// The workers, in the order of their ids.
    pub fn workers(&self) -> &[Worker] {
        &self.state.workers
    }

    /// Opens a bare session: one with no workspace and no shell.
    pub fn connect(&self) -> Session {
        self.session().open().expect("only a workspace or a placement can be refused")
    }

    /// Starts describing a session.
    pub fn session(&self) -> SessionBuilder {
        SessionBuilder::new(self.clone())
    }

    /// Listens to the workers' lifecycle from now on. A slow listener loses the oldest events.
    pub fn lifecycle(&self) -> broadcast::Receiver<LifecycleEvent> {
        self.state.events.subscribe()
    }
}
