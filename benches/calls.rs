//! Witcell with its defaults, beside bare wasmtime on the same component.
//! `docs/performance.md` has the method and the figures.

mod compare;
mod floor;
#[path = "../tests/support/guests.rs"]
mod guests;

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use tokio::runtime::Runtime;
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower};
use witcell::{Host, Payload, Session};

use self::compare::Comparison;
use self::floor::{FUEL, Floor};

/// The 16 bytes that the host call returns.
const PLUGIN_ID: &str = "com.example.fast";

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower, serde::Serialize)]
#[component(record)]
struct Point {
    id: u32,
    weight: f64,
    label: String,
}

impl Payload for Point {
    fn size(&self) -> usize {
        (self.id, self.weight, &self.label).size()
    }
}

struct Bench<'a> {
    comparison: Comparison<'a>,
    runtime: &'a Runtime,
    floor: &'a Floor,
    session: Session,
}

/// How Witcell is called. The floor always makes a typed call.
enum Way {
    Typed,
    Json(serde_json::Value),
    Cbor(ciborium::Value),
}

impl Bench<'_> {
    fn warm<P, R>(&mut self, work: &str, units: u32, operation: &str, params: P, way: Way)
    where
        P: ComponentNamedList + Lower + Payload + Clone + 'static,
        R: ComponentNamedList + Lift + PartialEq + Debug + 'static,
    {
        let (mut store, func) = self.runtime.block_on(self.floor.start::<P, R>(self.floor.export(operation)));
        let mut floor = async || {
            store.set_fuel(FUEL).unwrap();
            func.call_async(&mut store, params.clone()).await.unwrap()
        };
        let call = || self.session.call(operation);
        let typed = async || call().typed::<P, R>(params.clone()).await.result.unwrap();
        self.runtime.block_on(async { assert_eq!(floor().await, typed().await) });
        match way {
            Way::Typed => self.comparison.row(work, units, floor, typed),
            Way::Json(input) => {
                let input = input.to_string();
                self.comparison.row(work, units, floor, async || call().json(input.as_bytes()).await.result.unwrap());
            }
            Way::Cbor(value) => {
                let mut input = Vec::new();
                ciborium::into_writer(&value, &mut input).unwrap();
                self.comparison.row(work, units, floor, async || call().cbor(&input).await.result.unwrap());
            }
        }
    }
}

fn plugin(folder: &Path, component: &Path, mode: &str) -> PathBuf {
    let folder = folder.join(mode);
    fs::create_dir_all(folder.join("payload")).unwrap();
    fs::copy(component, folder.join("payload/main.wasm")).unwrap();
    let worker = format!("[workers.main]\ncomponent = 'payload/main.wasm'\nmode = '{mode}'");
    fs::write(folder.join("plugin.toml"), format!("id = '{PLUGIN_ID}'\nversion = '1.0.0'\n{worker}")).unwrap();
    folder
}

/// KiB of this process that are in RAM, where the system says.
fn resident_kib() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}

/// What an idle instance that has served one call adds to the process, on each side.
async fn resident_memory(floor: &Floor, host: &Host, plugin: &Path) -> Option<[f64; 2]> {
    const INSTANCES: usize = 500;
    let mut sessions = Vec::new();
    for _ in 0..INSTANCES {
        sessions.push(host.load(plugin).await.unwrap().connect());
    }
    let (start, mut stores) = (resident_kib()?, Vec::new());
    for _ in 0..INSTANCES {
        let (mut store, func) = floor.start::<(), ()>(floor.export("empty")).await;
        func.call_async(&mut store, ()).await.unwrap();
        stores.push(store);
    }
    let middle = resident_kib()?;
    for session in &sessions {
        session.call("empty").typed::<(), ()>(()).await.result.unwrap();
    }
    Some([middle - start, resident_kib()? - middle].map(|kib| kib / INSTANCES as f64))
}

fn main() {
    let component = guests::rust("bench");
    let folder = tempfile::tempdir().unwrap();
    let runtime = &tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let floor = &Floor::new(&component, PLUGIN_ID);
    let host = runtime.block_on(Host::open(folder.path().join("home"))).unwrap();
    let [resident, fresh] = ["resident", "fresh"].map(|mode| plugin(folder.path(), &component, mode));
    let connect = |plugin: &Path| runtime.block_on(host.load(plugin).into_future()).unwrap().connect();
    // First, while neither pool has touched any memory.
    let memory = runtime.block_on(resident_memory(floor, &host, &resident));
    let mut bench = Bench { comparison: Comparison::new(runtime), runtime, floor, session: connect(&resident) };

    let bytes = |size| Arc::<[u8]>::from(vec![7; size]);
    let points: Arc<[_]> =
        (0..100).map(|id| Point { id, weight: f64::from(id) / 4.0, label: format!("point {id}") }).collect();
    bench.warm::<_, ()>("Empty call", 1, "empty", (), Way::Typed);
    bench.warm::<_, (Vec<u8>,)>("Echo 1 KiB", 1, "echo", (bytes(1 << 10),), Way::Typed);
    bench.warm::<_, (Vec<u8>,)>("Echo 64 KiB", 1, "echo", (bytes(64 << 10),), Way::Typed);
    bench.warm::<_, (Vec<Point>,)>("100 records in and out", 1, "points", (points.clone(),), Way::Typed);
    bench.warm::<_, (u32,)>("One host call returning 16 bytes", 1000, "call-host", (1000_u32,), Way::Typed);

    let (fresh, empty) = (connect(&fresh), floor.export("empty"));
    let bare = async || {
        let (mut store, func) = floor.start::<(), ()>(empty).await;
        func.call_async(&mut store, ()).await.unwrap();
    };
    let witcell = async || fresh.call("empty").typed::<(), ()>(()).await.result.unwrap();
    bench.comparison.row("New instance, one call, drop", 1, bare, witcell);
    if let Some(memory) = memory {
        bench.comparison.record("Resident memory per live instance", memory, "KiB");
    }

    let document: Arc<str> = json!(vec![&points[..]; 33]).to_string().into();
    let prose: Arc<str> = "A quiet plugin. ".repeat(4096).into();
    bench.warm::<_, (u32,)>("Sieve to 1,000,000", 1, "sieve", (1_000_000_u32,), Way::Typed);
    bench.warm::<_, (String,)>("Parse and print 140 KB of JSON", 1, "reprint-json", (document,), Way::Typed);
    bench.warm::<_, (u32,)>("Count vowels in 64 KiB", 1, "count-vowels", (prose,), Way::Typed);

    let data = ciborium::Value::Map(vec![("data".into(), bytes(64 << 10)[..].into())]);
    let listed = json!({ "points": &points[..] });
    bench.warm::<_, ()>("Empty call, by name with JSON", 1, "empty", (), Way::Json(json!({})));
    bench.warm::<_, (Vec<u8>,)>("Echo 64 KiB, by name with CBOR", 1, "echo", (bytes(64 << 10),), Way::Cbor(data));
    bench.warm::<_, (Vec<Point>,)>("100 records, by name with JSON", 1, "points", (points,), Way::Json(listed));
    bench.comparison.finish();
}
