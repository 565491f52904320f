//! What a plugin may do: what it declares and was granted.

use std::collections::BTreeSet;

use serde_json::json;
use witcell_runtime::nearest;

use crate::{Error, ErrorCode, Result};

/// Policies are granted under their name with this before it.
pub(crate) const POLICY: &str = "policy:";

pub(crate) struct Permission {
    pub name: &'static str,
    /// The interface that it guards. A bare component declares by importing it.
    pub interface: &'static str,
}

pub(crate) const STORAGE_KV: Permission = Permission { name: "storage.kv", interface: "witcell:host/storage" };
pub(crate) const BUILT_IN: &[Permission] = &[STORAGE_KV];

pub(crate) struct Grants {
    declared: BTreeSet<String>,
    /// Always a subset of `declared`.
    granted: BTreeSet<String>,
    hint: Option<fn(&str) -> String>,
}

impl Grants {
    pub fn new(declared: BTreeSet<String>, given: &BTreeSet<String>, hint: Option<fn(&str) -> String>) -> Self {
        Self { granted: &declared & given, declared, hint }
    }

    /// The granted permissions, without policies.
    pub fn permissions(&self) -> impl Iterator<Item = &str> {
        self.granted.iter().map(String::as_str).filter(|grant| !grant.starts_with(POLICY))
    }

    pub fn require(&self, permission: &str) -> Result<()> {
        self.check(permission, ErrorCode::PermissionDenied)
    }

    pub fn require_policy(&self, policy: &str) -> Result<()> {
        self.check(&format!("{POLICY}{policy}"), ErrorCode::PolicyDenied)
    }

    fn check(&self, grant: &str, code: ErrorCode) -> Result<()> {
        if self.granted.contains(grant) {
            return Ok(());
        }
        let message = match self.hint {
            _ if !self.declared.contains(grant) => format!("`{grant}` is not declared in plugin.toml"),
            Some(hint) => format!("`{grant}` is not granted; {}", hint(grant)),
            None => format!("`{grant}` is not granted"),
        };
        Err(Error::new(code, message).with_details(json!({ "grant": grant })))
    }
}

/// Describes a misspelt permission.
pub(crate) fn check_known(permission: &str, known: &BTreeSet<String>) -> Result<(), String> {
    match nearest(permission, known.iter().map(String::as_str)) {
        Some(guess) if !known.contains(permission) => {
            Err(format!("this host has no permission {permission:?}; the nearest is `{guess}`"))
        }
        _ => Ok(()),
    }
}
