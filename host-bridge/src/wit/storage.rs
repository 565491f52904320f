//! `wit/storage.wit`.

use witcell_runtime::Imports;

use super::Door;
use super::types::Json;
use crate::capability::kv::Kv;

pub(super) fn define(imports: &mut Imports) {
    let mut door = Door { imports, interface: "witcell:host/storage@1.0.0", open: Kv::open };
    door.func("get", |kv, (key,)| async move { Ok(kv.get(key).await?.map(|text| Json { text })) });
    door.func("set", |kv, (key, value): (_, Json)| async move { kv.set(key, &value.text).await });
    door.func("delete", |kv, (key,)| async move { kv.delete(key).await });
}
