//! `wit/storage.wit`.

use witcell_runtime::Imports;

use super::types::{Json, record};
use super::{Door, anyone};
use crate::capability::kv::Kv;
use crate::capability::usage::{self, usage};
use crate::store::KvEntry;

const STORAGE: &str = "witcell:host/storage@1.0.0";

record!(Quota { used: u64, limit: u64 });
record!(Totals { kv: Quota, blob: Quota });

fn entries(entries: Vec<(String, Option<Json>)>) -> Vec<KvEntry> {
    entries.into_iter().map(|(key, value)| (key, value.map(|json| json.text))).collect()
}

pub(super) fn define(imports: &mut Imports) {
    let mut door = Door { imports, interface: STORAGE, open: Kv::open };
    door.func("get", |kv, (key,)| async move { Ok(kv.get(key).await?.map(|text| Json { text })) });
    door.func("set", |kv, (key, value): (_, Json)| async move { kv.set(key, value.text).await });
    door.func("delete", |kv, (key,)| async move { kv.delete(key).await });
    door.func("keys", |kv, (prefix, after, limit)| async move { kv.keys(prefix, after, limit).await });
    door.func("batch", |kv, (expect, writes)| async move { kv.batch(entries(expect), entries(writes)).await });
    Door { imports, interface: STORAGE, open: anyone }.func("usage", |ctx, ()| async move {
        let quota = |usage::Quota { used, limit }| Quota { used, limit };
        usage(ctx).await.map(|usage| Totals { kv: quota(usage.kv), blob: quota(usage.blob) })
    });
}
