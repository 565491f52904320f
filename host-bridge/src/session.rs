//! One connection to a plugin.

use std::sync::Arc;

use witcell_runtime::Scope;

use crate::plugin::PluginState;
use crate::{Call, CallState, random_id};

/// One connection to a plugin. It sees and cancels only its own calls. Clones are the same session.
#[derive(Clone)]
pub struct Session {
    pub(crate) state: Arc<SessionState>,
    pub(crate) scope: Arc<Scope>,
}

/// What capabilities know about whoever is asking.
pub(crate) struct SessionState {
    pub id: String,
    pub plugin: Arc<PluginState>,
}

impl Session {
    pub(crate) fn new(plugin: Arc<PluginState>) -> Self {
        let state = Arc::new(SessionState { id: random_id(), plugin });
        Self { scope: Scope::new(&state.plugin.host.runtime, state.clone()), state }
    }

    /// The id that workers know as `instance-id`.
    pub fn id(&self) -> &str {
        &self.state.id
    }

    /// Prepares a call of an operation, by its short or its full name.
    pub fn call<'a>(&'a self, operation: &'a str) -> Call<'a> {
        Call::new(self, operation)
    }

    /// The state of the call that was given this [`Call::request_id`].
    pub fn status(&self, request_id: &str) -> CallState {
        self.scope.status(request_id)
    }

    /// Cancels a call unless it has finished, and returns its final state.
    pub fn cancel(&self, request_id: &str) -> CallState {
        self.scope.cancel(request_id)
    }

    /// Cancels the session's calls, and refuses new ones.
    pub fn close(&self) {
        self.scope.close();
    }
}
