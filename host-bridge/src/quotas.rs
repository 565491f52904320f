//! How much of the host's capabilities a plugin may use.

use std::time::Duration;

/// How much of the host's capabilities one plugin may use in one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quotas {
    /// Bytes of one key.
    pub kv_key: u64,
    /// Bytes of one value, as compact JSON.
    pub kv_value: u64,
    /// Bytes of all keys and values.
    pub kv_total: u64,
    /// Bytes of one blob.
    pub blob: u64,
    /// Bytes of all blobs and open uploads.
    pub blob_total: u64,
    /// Blobs and open uploads.
    pub blob_count: u64,
    /// Bytes of a request's body, and of a response's after decompression.
    pub fetch_body: usize,
    /// Redirects that one fetch follows.
    pub fetch_redirects: usize,
    /// Wall time of one fetch.
    pub fetch_timeout: Duration,
    /// A session's frames each second. It may send twice as many in a burst.
    pub frame_rate: u32,
    /// Bytes of a snapshot, as compact JSON.
    pub snapshot: u64,
    /// A session's snapshots each second, with the same burst. Answers to actions do not count.
    pub publish_rate: u32,
    /// A plugin's triggers for one user each minute, with the same burst.
    pub trigger_rate: u32,
    /// Wall time of one call of the workspace API. `pipeline.run` has a `timeout` of its own.
    pub workspace_timeout: Duration,
    /// Rows that the audit log and the journal keep of each class of call.
    pub audit_rows: u64,
    /// Bytes of answers and events that a client may leave unread.
    pub unread_frames: usize,
    /// Bytes of all records in a tenant's local workspace.
    pub workspace_records: u64,
    /// Bytes of all files in its knowledge bases.
    pub knowledge_total: u64,
    /// Bytes of all its skills.
    pub skills_total: u64,
    /// Bytes of compiled code, mounted files and pages that all its loaded plugins keep in memory.
    pub loaded_total: u64,
    /// Plugins that a tenant may have installed.
    pub installations: u64,
    /// Bytes of the keys, values, blobs and open uploads of all its plugins.
    pub storage_total: u64,
}

/// Says which fields each crate enforces. Their defaults are that crate's.
macro_rules! parts {
    ($($part:ident: $type:ty { $($field:ident),* })*) => {
        impl Default for Quotas {
            fn default() -> Self {
                Self { $($($field: <$type>::default().$field,)*)* }
            }
        }

        impl Quotas {$(
            pub(crate) fn $part(&self) -> $type {
                let mut part = <$type>::default();
                $(part.$field = self.$field;)*
                part
            }
        )*}
    };
}

parts! {
    core: witcell_core::Quotas { frame_rate, unread_frames, loaded_total, installations }
    storage: witcell_storage::StorageQuotas { kv_key, kv_value, kv_total, blob, blob_total, blob_count, storage_total }
    net: witcell_net::NetQuotas { fetch_body, fetch_redirects, fetch_timeout }
    agent: witcell_agent::AgentQuotas { snapshot, publish_rate, trigger_rate }
    workspace: witcell_workspace::WorkspaceQuotas {
        workspace_timeout, audit_rows, workspace_records, knowledge_total, skills_total
    }
}
