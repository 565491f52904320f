//! What a host's own imports and services learn about whoever calls them.

use crate::Result;
use crate::session::Ctx;

/// Who is calling one of the host's own imports or services.
pub struct Caller(pub(crate) Ctx);

impl Caller {
    /// The id in the plugin's manifest. Unless the plugin is installed, it is a mere claim.
    pub fn plugin_id(&self) -> &str {
        &self.0.plugin.manifest.id
    }

    /// The tenant that the plugin runs in.
    pub fn tenant(&self) -> &str {
        &self.0.plugin.tenant.id
    }

    /// The id of the session that the call belongs to.
    pub fn session_id(&self) -> &str {
        &self.0.id
    }

    /// Fails unless the plugin declares `permission` and was granted it.
    pub fn require(&self, permission: &str) -> Result<()> {
        self.0.require(permission)
    }
}
