//! What a host's own imports and services learn about whoever calls them.

use crate::session::Ctx;
use crate::{Result, Run};

/// Who is calling one of the host's own imports or services.
pub struct Caller {
    pub(crate) ctx: Ctx,
    pub(crate) run: Option<Run>,
}

impl Caller {
    /// The id in the plugin's manifest. Unless the plugin is installed, it is a mere claim.
    pub fn plugin_id(&self) -> &str {
        &self.ctx.plugin.manifest.id
    }

    /// The tenant that the plugin runs in.
    pub fn tenant(&self) -> &str {
        &self.ctx.plugin.tenant.id
    }

    /// The id of the session that the call belongs to.
    pub fn session_id(&self) -> &str {
        &self.ctx.id
    }

    /// The id of the run that the call is bound to.
    pub fn run_id(&self) -> Option<&str> {
        self.run.as_ref().map(|run| run.0.id.as_str())
    }

    /// Fails unless the plugin declares `permission` and was granted it.
    pub fn require(&self, permission: &str) -> Result<()> {
        self.ctx.require(permission)
    }
}
