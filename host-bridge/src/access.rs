//! What an installation was given: grants, providers, config and secrets.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// It is stored as part of an installation's record.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Access {
    /// Only ever what the manifest declares.
    pub grants: BTreeSet<String>,
    /// By service id.
    pub providers: BTreeMap<String, Provider>,
    pub config: BTreeMap<String, serde_json::Value>,
    pub secrets: BTreeMap<String, Secret>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provider {
    pub plugin: String,
    /// Keeps the binding from passing to whoever takes the id after a purge.
    pub lineage: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Secret {
    /// Where it was meant to go when it was set. An upgrade cannot send it elsewhere.
    pub origin: String,
    pub value: String,
}
