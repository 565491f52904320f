//! Finding what is wrong in a store, and mending what can be mended.

mod check;
mod owners;

use std::fmt;

pub(crate) use owners::{Owners, text};
use serde::Serialize;
use witcell_core::Result;

use crate::upkeep::Upkeep;

/// What [`Upkeep::check_store`] or [`Upkeep::repair_store`] has found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// All that is wrong, or was.
    pub faults: Vec<Fault>,
    /// The bytes of SQLite's file that hold nothing. A repair has given them back.
    pub unused_bytes: u64,
}

/// One thing that is wrong in a store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// Whose it is, unless it is the whole store's.
    pub tenant: Option<String>,
    /// The plugin's id, or the path of one that is not installed.
    pub plugin_id: Option<String>,
    /// What is wrong, and what to do if a repair cannot mend it.
    pub problem: String,
    /// Whether this repair has mended it.
    pub repaired: bool,
}

impl Fault {
    pub(crate) fn of(tenant: &str, plugin_id: &str, problem: impl Into<String>) -> Self {
        Self { tenant: Some(tenant.into()), plugin_id: Some(plugin_id.into()), ..Self::of_store(problem) }
    }

    pub(crate) fn of_store(problem: impl Into<String>) -> Self {
        Self { tenant: None, plugin_id: None, problem: problem.into(), repaired: false }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.tenant, &self.plugin_id) {
            (Some(tenant), Some(plugin)) => write!(f, "{plugin} in the tenant {tenant}: {}", self.problem),
            _ => write!(f, "the store: {}", self.problem),
        }
    }
}

impl Upkeep {
    /// Checks the database, the packages, the blobs and the quotas of every tenant. The host may go on serving.
    pub async fn check_store(&self) -> Result<Diagnosis> {
        check::diagnose(self, false).await
    }

    /// Like [`check_store`](Self::check_store), and also corrects counts, deletes the records of blobs whose bytes are
    /// gone and bytes that have no record, and gives unused space back.
    pub async fn repair_store(&self) -> Result<Diagnosis> {
        check::diagnose(self, true).await
    }
}
