//! What a tenant may use. It can be replaced while the host runs.

use std::any::Any;

use witcell_runtime::{Bounds, Limits};

use crate::quotas::Quotas;
use crate::state::extensions::Extensions;

/// The limits, bounds and quotas of some tenants. Start from [`HostState::base_plan`](crate::HostState::base_plan).
#[non_exhaustive]
pub struct Plan {
    /// The limits of workers whose manifest asks for none.
    pub limits: Limits,
    /// The most that a manifest may ask for. A plugin that is installed already is cut down to them.
    pub ceilings: Limits,
    /// All but [`Bounds::instances`], which is the whole host's.
    pub bounds: Bounds,
    /// The core's own quotas.
    pub quotas: Quotas,
    /// Earlier versions that each installation keeps for a rollback.
    pub kept_versions: usize,
    /// Whether an upgrade that removes or changes an operation needs [consent](crate::Consent::allow_breaking_changes).
    pub confirms_breaking_changes: bool,
    /// The bytes that each instance may record, if calls are recorded. Such a recording has no component.
    pub recording: Option<usize>,
    /// If there are any such [signers](crate::parse_signer), nothing else is installed.
    pub trusted_signers: Option<Vec<String>>,
    parts: Extensions,
}

impl Plan {
    /// The ceilings of a host that sets none.
    pub const CEILINGS: Limits = Limits::new(10_000_000_000_000, std::time::Duration::from_secs(3600), 2 << 30);

    pub(crate) fn new(limits: Limits, ceilings: Limits, bounds: Bounds, quotas: Quotas) -> Self {
        let parts = Extensions::default();
        Self {
            limits,
            ceilings,
            bounds,
            quotas,
            kept_versions: 3,
            confirms_breaking_changes: false,
            recording: None,
            trusted_signers: None,
            parts,
        }
    }

    /// Adds a capability's part, such as its quotas.
    #[must_use]
    pub fn with(mut self, part: impl Any + Send + Sync) -> Self {
        self.parts.insert(part);
        self
    }

    /// A capability's part, by its type.
    pub fn part<T: Any>(&self) -> Option<&T> {
        self.parts.get()
    }
}
