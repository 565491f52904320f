//! What an installation was given: grants, providers, config and secrets.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::grant::Grant;
use crate::manifest::{Manifest, SecretSpec};

/// It is stored as part of an installation's record.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Access {
    /// Only ever what the manifest declares.
    pub grants: BTreeSet<Grant>,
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
    /// The origin, header and prefix that it was set for. An upgrade must not send it
    /// elsewhere, nor in a header that the server would echo.
    pub purpose: [String; 3],
    pub value: String,
    /// Whether `value` is as a [`Cipher`](crate::Cipher) has made it. It never is in a running plugin.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_encrypted: bool,
}

impl Access {
    /// What is set for a key that the manifest allows, or else its default.
    pub fn config_value(&self, manifest: &Manifest, key: &str) -> Option<serde_json::Value> {
        match manifest.config.get(key) {
            Some(spec) => self.config.get(key).or(spec.default.as_ref()).cloned(),
            None => self.config.get(key).filter(|_| manifest.installer.config).cloned(),
        }
    }

    /// The same for all keys.
    pub fn config_for(&self, manifest: &Manifest) -> BTreeMap<String, serde_json::Value> {
        let keys = manifest.config.keys().chain(self.config.keys());
        keys.filter_map(|key| Some((key.clone(), self.config_value(manifest, key)?))).collect()
    }

    /// The secret's value, if it was set for what `spec` now says.
    pub fn secret(&self, name: &str, spec: &SecretSpec) -> Option<&str> {
        self.secrets.get(name).filter(|secret| secret.purpose == spec.purpose()).map(|secret| secret.value.as_str())
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Lasts through upgrades and ends with a purge. The data belongs to it, not to the id.
    pub lineage: String,
    /// Replaced by every change that expires sessions.
    pub epoch: String,
}

impl Identity {
    pub fn owner(&self) -> String {
        format!("installed:{}", self.lineage)
    }
}
