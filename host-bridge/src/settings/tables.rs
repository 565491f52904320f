//! The tables of a settings file. Any key may be left out.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;
use witcell_control::{CallLog, Period};
use witcell_core::{Bounds, Limits};

use super::values::{Amount, Plugin, Range, Share, Signer, Tenant, Time};
use crate::quotas::Quotas;

/// Declares a table with the fields of one of our structs.
macro_rules! changes {
    ($name:ident for $whole:ty { $($field:ident: $value:ty),* $(,)? } $($more:tt)*) => {
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub(super) struct $name {
            $($field: Option<$value>,)*
            $($more)*
        }

        impl $name {
            /// With a `default`, a field that the host has changed from that is left alone.
            pub fn apply(&self, whole: &mut $whole, default: Option<$whole>) {
                $(if let Some(value) = &self.$field
                    && default.is_none_or(|default| default.$field == whole.$field)
                {
                    whole.$field = value.0;
                })*
            }
        }
    };
}

changes!(LimitTable for Limits { fuel: Amount<u64>, timeout: Time, memory: Amount<u64> });
changes!(BoundTable for Bounds {
    worker_instances: Amount<u32, 1>, tenant_instances: Amount<u32, 1>, tenant_memory: Amount<u64>,
    tenant_calls: Amount<u32, 1>, start_fuel: Amount<u64>, input: Amount<usize>, output: Amount<usize>,
    logs: Amount<usize>, waiting_calls: Amount<usize>, waiting_bytes: Amount<usize>, finished_calls: Amount<usize>,
    handles: Amount<usize>, component: Amount<usize>, stack: Amount<usize>,
} pub instances: Option<Spanned<Amount<u32, 1>>>);
changes!(QuotaTable for Quotas {
    kv_key: Amount<u64>, kv_value: Amount<u64>, kv_total: Amount<u64>, blob: Amount<u64>, blob_total: Amount<u64>,
    blob_count: Amount<u64>, fetch_body: Amount<usize>, fetch_redirects: Amount<usize>, fetch_timeout: Time,
    frame_rate: Amount<u32, 1>, snapshot: Amount<u64>, publish_rate: Amount<u32, 1>, trigger_rate: Amount<u32, 1>,
    workspace_timeout: Time, audit_rows: Amount<u64>, unread_frames: Amount<usize>, workspace_records: Amount<u64>,
    knowledge_total: Amount<u64>, skills_total: Amount<u64>, loaded_total: Amount<u64>, installations: Amount<u64>,
    storage_total: Amount<u64>,
});
changes!(CallLogTable for CallLog { keep: Time, size: Amount<u64>, share: Share } pub record: Option<Amount<usize>>);

/// The whole file, or one of its plans.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    pub limits: LimitTable,
    pub ceilings: LimitTable,
    pub bounds: BoundTable,
    pub quotas: QuotaTable,
    pub budget: Option<BudgetTable>,
    pub call_log: CallLogTable,
    pub upgrades: Upgrades,
    pub trusted_signers: Option<Vec<Signer>>,
    pub plans: BTreeMap<Spanned<String>, Table>,
    pub installations: Vec<Installation>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table like { fuel = 1_000_000_000_000, per = \"month\" }")]
pub(super) struct BudgetTable {
    pub fuel: Amount<u64>,
    pub per: Period,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(super) struct Upgrades {
    pub kept_versions: Option<Amount<usize>>,
    pub confirm_breaking: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Installation {
    pub tenant: Tenant,
    pub id: Spanned<Plugin>,
    pub allow_addresses: Vec<Range>,
}
