//! Who may grant what: the permissions of the member that a host acts for.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use witcell_runtime::{Error, ErrorCode, Result};

/// A usual set of a member's permissions. Each role may do what those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Has `resource.view`.
    Viewer,
    /// Adds `runtime.operate`.
    Operator,
    /// Adds `resource.manage` and `provider_secret.manage`.
    Developer,
    /// Adds `audit.view`.
    Admin,
    /// The same as an admin.
    Owner,
}

impl Role {
    /// For [`Host::for_member`](crate::Host::for_member).
    pub fn permissions(self) -> &'static [&'static str] {
        let all = &["resource.view", "runtime.operate", Member::MANAGE, "provider_secret.manage", Member::AUDIT];
        match self {
            Self::Viewer => &all[..1],
            Self::Operator => &all[..2],
            Self::Developer => &all[..4],
            Self::Admin | Self::Owner => all,
        }
    }
}

/// Its name in lower case.
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Whom a host acts for. By default it is the application itself, which may do anything.
#[derive(Clone, Default)]
pub struct Member(Option<Arc<BTreeSet<String>>>);

impl Member {
    /// The permission to change installations.
    pub const MANAGE: &str = "resource.manage";
    /// The permission to read what plugins have done.
    pub const AUDIT: &str = "audit.view";

    /// A member with those of `permissions` that this one has.
    pub(crate) fn narrowed(&self, permissions: &[impl AsRef<str>]) -> Self {
        let held = permissions.iter().map(AsRef::as_ref).filter(|permission| self.has(permission));
        Self(Some(Arc::new(held.map(str::to_owned).collect())))
    }

    /// Whether the member has a permission.
    pub fn has(&self, permission: &str) -> bool {
        self.0.as_ref().is_none_or(|permissions| permissions.contains(permission))
    }

    /// Fails unless the member has a permission.
    pub fn require(&self, permission: &str) -> Result<()> {
        if self.has(permission) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::PermissionDenied, format!("this needs a member who has `{permission}`"))
            .with_details(json!({ "permission": permission })))
    }
}
