//! Who may grant what: the permissions of the member that a host acts for.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::json;

use crate::{Error, ErrorCode, Host, Result};

pub(crate) const MANAGE: &str = "resource.manage";
pub(crate) const AUDIT: &str = "audit.view";

/// A usual set of a member's permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// For [`Host::for_member`].
    pub fn permissions(self) -> &'static [&'static str] {
        let all = &["resource.view", "runtime.operate", MANAGE, "provider_secret.manage", AUDIT];
        match self {
            Self::Viewer => &all[..1],
            Self::Operator => &all[..2],
            Self::Developer => &all[..4],
            Self::Admin | Self::Owner => all,
        }
    }
}

/// Without a set it is the application itself, which may do anything.
#[derive(Clone, Default)]
pub(crate) struct Member(Option<Arc<BTreeSet<String>>>);

impl Member {
    fn has(&self, permission: &str) -> bool {
        self.0.as_ref().is_none_or(|permissions| permissions.contains(permission))
    }

    pub fn require(&self, permission: &str) -> Result<()> {
        if self.has(permission) {
            return Ok(());
        }
        Err(Error::new(ErrorCode::PermissionDenied, format!("this needs a member who has `{permission}`"))
            .with_details(json!({ "permission": permission })))
    }

    /// Refuses all of them if the member lacks the permission of one.
    pub fn check_may_grant(&self, added: &[&super::WorkspaceOperation]) -> Result<()> {
        let lack = |permission| [MANAGE, permission].into_iter().filter(|needed| !self.has(needed));
        let denied: Vec<_> = added.iter().filter(|operation| lack(&operation.permission).next().is_some()).collect();
        if denied.is_empty() {
            return Ok(());
        }
        let missing: BTreeSet<_> = denied.iter().flat_map(|operation| lack(&operation.permission)).collect();
        let ids: Vec<_> = denied.iter().map(|operation| operation.id.as_str()).collect();
        let message = format!(
            "nothing was granted, because granting {} needs a member who has {}",
            ids.join(", "),
            Vec::from_iter(missing).join(" and ")
        );
        Err(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "denied_operations": ids })))
    }
}

impl Host {
    /// The same host, acting for a member with just these permissions. Changing an installation
    /// then needs `resource.manage`, granting a workspace operation needs its permission too,
    /// and reading the audit log needs `audit.view`. Grants outlive the member's role.
    pub fn for_member(&self, permissions: &[impl AsRef<str>]) -> Self {
        let held = permissions.iter().map(AsRef::as_ref).filter(|permission| self.member.has(permission));
        Self { member: Member(Some(Arc::new(held.map(str::to_owned).collect()))), ..self.clone() }
    }
}
