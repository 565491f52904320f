//! The plugin that the benchmarks run, and its host.

#[path = "../tests/support/guests.rs"]
pub mod guests;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};
use witcell::{Caller, Host, HostBuilder, Payload};

/// The 16 bytes that the host call returns.
pub const BADGE: &str = "0123456789abcdef";
pub const BADGES: &str = "test:bench/badges";

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower, Serialize, Deserialize)]
#[component(record)]
pub struct Point {
    id: u32,
    weight: f64,
    label: String,
}

impl Payload for Point {
    fn size(&self) -> usize {
        (self.id, self.weight, &self.label).size()
    }
}

pub fn points(count: u32) -> Vec<Point> {
    (0..count).map(|id| Point { id, weight: f64::from(id) / 4.0, label: format!("point {id}") }).collect()
}

pub fn cbor(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

/// With every default.
pub fn host(home: &Path) -> HostBuilder {
    let badge = |caller: Caller, ()| (caller.require("badges").map_or(String::new(), |()| BADGE.into()),);
    Host::builder(home).permission("badges").import_sync(BADGES, "badge", badge)
}

/// A new plugin folder in `parent`. `worker` continues its `[workers.main]` table.
pub fn plugin(parent: &Path, id: &str, component: &Path, worker: &str) -> PathBuf {
    let folder = parent.join(id);
    fs::create_dir_all(folder.join("payload")).unwrap();
    fs::copy(component, folder.join("payload/main.wasm")).unwrap();
    let permissions =
        "[permissions]\noptional = ['badges', 'storage.kv', 'storage.blob', 'net.fetch']\nhosts = ['localhost']";
    let manifest = format!(
        "id = '{id}'\nversion = '1.0.0'\n{permissions}\n[workers.main]\ncomponent = 'payload/main.wasm'\n{worker}"
    );
    fs::write(folder.join("plugin.toml"), manifest).unwrap();
    folder
}
