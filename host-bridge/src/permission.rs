//! The catalogue of permissions, and the spelling of the other kinds of grant.

use std::collections::BTreeSet;

use witcell_runtime::nearest;

pub(crate) const HOST: &str = "host:";
pub(crate) const POLICY: &str = "policy:";
pub(crate) const SERVICE: &str = "service:";

pub(crate) const STORAGE_KV: &str = "storage.kv";
pub(crate) const STORAGE_BLOB: &str = "storage.blob";
pub(crate) const FILES_DIALOG: &str = "files.dialog";
pub(crate) const NET_FETCH: &str = "net.fetch";
pub(crate) const OPEN_EXTERNAL: &str = "ui.open_external";
pub(crate) const AGENT_CONTEXT: &str = "agent.context";
pub(crate) const AGENT_EVENTS: &str = "agent.events";
pub(crate) const AGENT_TRIGGER: &str = "agent.trigger";
pub(crate) const AGENT_CAPTURE: &str = "agent.capture";

pub(crate) struct Permission {
    pub name: &'static str,
    /// What it allows, for the person who is asked.
    pub meaning: &'static str,
    /// The interface that it guards. A bare component declares by importing it.
    pub interface: Option<&'static str>,
}

const fn permission(name: &'static str, meaning: &'static str, interface: Option<&'static str>) -> Permission {
    Permission { name, meaning, interface }
}

pub(crate) const BUILT_IN: &[Permission] = &[
    permission(STORAGE_KV, "keep small values", Some("witcell:host/storage")),
    permission(STORAGE_BLOB, "keep files", Some("witcell:host/blobs")),
    permission(FILES_DIALOG, "ask you to open and save files", Some("witcell:host/files")),
    permission(NET_FETCH, "send requests to the hosts that it is granted", Some("witcell:host/net")),
    permission(OPEN_EXTERNAL, "open a link when you click", Some("witcell:host/ui")),
    permission(AGENT_CONTEXT, "show its state to the Agent", None),
    permission(AGENT_EVENTS, "take actions from the Agent", None),
    permission(AGENT_TRIGGER, "send messages to the Agent", None),
    permission(AGENT_CAPTURE, "show pictures of itself to the Agent", None),
];

pub(crate) fn built_in(name: &str) -> Option<&'static Permission> {
    BUILT_IN.iter().find(|permission| permission.name == name)
}

/// Whether a grant is a host, a policy or a service.
pub(crate) fn has_prefix(grant: &str) -> bool {
    [HOST, POLICY, SERVICE].iter().any(|kind| grant.starts_with(kind))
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
