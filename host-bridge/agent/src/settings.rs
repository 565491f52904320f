//! The capability's permissions and quotas.

use std::time::Duration;

use witcell_core::{Manifest, SessionState};

pub(crate) const AGENT_CONTEXT: &str = "agent.context";
pub(crate) const AGENT_EVENTS: &str = "agent.events";
pub(crate) const AGENT_TRIGGER: &str = "agent.trigger";
pub(crate) const AGENT_CAPTURE: &str = "agent.capture";

/// How long a workspace has to answer an action or a request for a capture.
pub(crate) const WINDOW: Duration = Duration::from_secs(8);

/// How much a plugin may send to the Agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AgentQuotas {
    /// Bytes of a snapshot, as compact JSON.
    pub snapshot: u64,
    /// A session's snapshots each second, with the same burst. Answers to actions do not count.
    pub publish_rate: u32,
    /// A plugin's triggers for one user each minute, with the same burst.
    pub trigger_rate: u32,
}

impl Default for AgentQuotas {
    fn default() -> Self {
        Self { snapshot: 64 << 10, publish_rate: 20, trigger_rate: 6 }
    }
}

/// The capability. Captures need `witcell-storage` too.
#[derive(Default)]
#[non_exhaustive]
pub struct AgentBinding {
    /// Its quotas, for a tenant whose plan has none.
    pub quotas: AgentQuotas,
}

pub(crate) fn quotas_of(session: &SessionState) -> AgentQuotas {
    let own = || Some(session.plugin.host().capability::<AgentBinding>().ok()?.quotas);
    session.plugin.tenant.plan_part().or_else(own).unwrap_or_default()
}

pub(crate) fn requires(manifest: &Manifest, permission: &str) -> bool {
    manifest.permissions.required.iter().any(|name| name == permission)
}
