//! Witcell with its defaults beside Extism, bare wasmtime and a child process. Start it through `benches/run`.
//! `docs/performance.md` has the method and the figures.

mod child;
mod compare;
mod extism;
mod floor;
mod rig;
mod workloads;

use std::convert::identity;
use std::ffi::CString;
use std::fmt::Debug;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::json;
use tokio::runtime::Runtime;
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower};
use witcell::{Payload, Session};

use self::child::Child;
use self::compare::{Comparison, Row, Side, side};
use self::floor::{FUEL, Floor};
use self::rig::{Point, cbor, guests};

#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower, Serialize, Deserialize)]
#[component(record)]
struct Parcel {
    name: String,
    #[serde(with = "serde_bytes")]
    data: Vec<u8>,
}

struct Sides {
    runtime: Runtime,
    session: Session,
    floor: Floor,
    /// Without fuel, and with it.
    extism: [extism::Compiled; 2],
}

trait Answer: PartialEq + Debug {}

impl<T: PartialEq + Debug> Answer for T {}

impl Sides {
    fn typed<P, R>(&self, operation: &'static str, params: P, expected: &R) -> Side<'_>
    where
        P: ComponentNamedList + Lower + Payload + Clone + 'static,
        R: ComponentNamedList + Lift + Answer + 'static,
    {
        let call = async move || self.session.call(operation).typed::<P, R>(params.clone()).await.result.unwrap();
        side(&self.runtime, expected, call, identity)
    }

    fn json<A: DeserializeOwned + Answer>(&self, operation: &'static str, input: String, expected: &A) -> Side<'_> {
        let call = async move || self.session.call(operation).json(input.as_bytes()).await.result.unwrap();
        side(&self.runtime, expected, call, |output| serde_json::from_slice(&output).unwrap())
    }

    fn cbor<A: DeserializeOwned + Answer>(&self, operation: &'static str, input: Vec<u8>, expected: &A) -> Side<'_> {
        let call = async move || self.session.call(operation).cbor(&input).await.result.unwrap();
        side(&self.runtime, expected, call, |output| ciborium::from_reader(&output[..]).unwrap())
    }

    /// It always makes a typed call.
    fn floor<P, R>(&self, operation: &str, params: P, expected: &R) -> Side<'_>
    where
        P: ComponentNamedList + Lower + Clone + 'static,
        R: ComponentNamedList + Lift + Answer + 'static,
    {
        let (mut store, func) = self.runtime.block_on(self.floor.start::<P, R>(self.floor.export(operation)));
        let call = async move || {
            store.set_fuel(FUEL).unwrap();
            func.call_async(&mut store, params.clone()).await.unwrap()
        };
        side(&self.runtime, expected, call, identity)
    }

    /// Bytes in and out. The output is checked once, and not copied while it is timed.
    fn extism(&self, operation: &str, input: &[u8], expected: &[u8]) -> Vec<Side<'_>> {
        let each = |compiled: &extism::Compiled| {
            let (mut plugin, name, input) =
                (compiled.start(), CString::new(operation.replace('-', "_")).unwrap(), input.to_vec());
            assert!(plugin.call(&name, &input) == expected, "Extism gives another answer");
            side(&self.runtime, &expected.len(), async move || plugin.call(&name, &input).len(), identity)
        };
        self.extism.iter().map(each).collect()
    }

    fn child<'a, A: Answer>(&'a self, expected: &A, mut call: impl FnMut(&mut Child) -> A + 'a) -> Side<'a> {
        let mut child = Child::start();
        side(&self.runtime, expected, async move || call(&mut child), identity)
    }

    fn empty<'a>(&'a self, work: &'static str, target: f64, witcell: Side<'a>) -> Row<'a> {
        let (extism, child) = (self.extism("empty", b"", b""), self.child(&(), |child| child.call("empty", ())));
        Row { work, target, units: 1, witcell, extism, floor: self.floor("empty", (), &()), child }
    }

    fn echo(&self, work: &'static str, target: f64, size: usize, by_name: bool) -> Row<'_> {
        let (bytes, params) = (vec![7; size], (Arc::<[u8]>::from(vec![7; size]),));
        let (expected, buffer, sent) = ((bytes.clone(),), ByteBuf::from(bytes.clone()), bytes.clone());
        let witcell = match by_name {
            true => self.cbor("echo", cbor(&std::collections::BTreeMap::from([("data", &buffer)])), &buffer),
            false => self.typed("echo", params.clone(), &expected),
        };
        let (extism, child) = (self.extism("echo", &bytes, &bytes), self.child(&bytes, move |child| child.echo(&sent)));
        Row { work, target, units: 1, witcell, extism, floor: self.floor("echo", params, &expected), child }
    }

    fn parcel(&self) -> Row<'_> {
        let parcel = Parcel { name: "tea".into(), data: vec![7; 64 << 10] };
        let (packed, sent) = (rmp_serde::to_vec(&parcel).unwrap(), parcel.data.clone());
        Row {
            work: "64 KiB inside a record, by name with CBOR",
            target: 10.0,
            units: 1,
            witcell: self.cbor("forward", cbor(&std::collections::BTreeMap::from([("parcel", &parcel)])), &parcel),
            extism: self.extism("forward", &packed, &packed),
            floor: self.floor("forward", (Arc::new(parcel.clone()),), &(parcel.clone(),)),
            child: self.child(&parcel.data, move |child| child.echo(&sent)),
        }
    }

    fn records(&self, is_typed: bool) -> Row<'_> {
        let (points, params) = (rig::points(100), (Arc::<[Point]>::from(rig::points(100)),));
        let (expected, text, sent) = ((points.clone(),), serde_json::to_vec(&points).unwrap(), points.clone());
        let (floor, child) =
            (self.floor("points", params.clone(), &expected), self.child(&points, move |it| it.call("points", &sent)));
        if !is_typed {
            let witcell =
                self.json("points", format!("{{\"points\":{}}}", serde_json::to_string(&points).unwrap()), &points);
            let extism = self.extism("points", &text, &text);
            return Row {
                work: "100 records, JSON text in and out",
                target: 1.5,
                units: 1,
                witcell,
                extism,
                floor,
                child,
            };
        }
        let through_json = |compiled: &extism::Compiled| {
            let (mut plugin, sent) = (compiled.start(), points.clone());
            let call = async move || {
                serde_json::from_slice(plugin.call(c"points", &serde_json::to_vec(&sent).unwrap())).unwrap()
            };
            side(&self.runtime, &points, call, identity::<Vec<Point>>)
        };
        let (witcell, extism) =
            (self.typed("points", params, &expected), self.extism.iter().map(through_json).collect());
        Row { work: "100 records, typed", target: 3.0, units: 1, witcell, extism, floor, child }
    }

    /// One argument and one result, with their bytes for Extism.
    fn function<P, R>(
        &self,
        (work, target): (&'static str, f64),
        operation: &'static str,
        param: (P, &[u8]),
        result: (R, &[u8]),
    ) -> Row<'_>
    where
        P: Lower + Payload + Clone + Serialize + 'static,
        R: Lift + Answer + Clone + DeserializeOwned + 'static,
    {
        let (params, expected) = ((Arc::new(param.0.clone()),), (result.0.clone(),));
        let (witcell, floor) =
            (self.typed(operation, params.clone(), &expected), self.floor(operation, params, &expected));
        let (extism, child) =
            (self.extism(operation, param.1, result.1), self.child(&result.0, move |it| it.call(operation, &param.0)));
        Row { work, target, units: 1, witcell, extism, floor, child }
    }

    fn new_instance<'a>(&'a self, fresh: &'a Session) -> Row<'a> {
        let (runtime, empty) = (&self.runtime, self.floor.export("empty"));
        let bare = async move || {
            let (mut store, func) = self.floor.start::<(), ()>(empty).await;
            func.call_async(&mut store, ()).await.unwrap();
        };
        let extism =
            self.extism.map(|it| side(runtime, &0, async move || it.start().call(c"empty", b"").len(), identity));
        Row {
            work: "New instance, one call, drop",
            target: 15.0,
            units: 1,
            witcell: side(runtime, &(), async || fresh.call("empty").typed(()).await.result.unwrap(), identity),
            extism: extism.into(),
            floor: side(runtime, &(), bare, identity),
            child: side(runtime, &(), async || Child::start().call("empty", ()), identity),
        }
    }
}

fn main() {
    child::serve_if_asked();
    let (component, folder) = (guests::rust("bench"), tempfile::tempdir().unwrap());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let host = runtime.block_on(rig::host(&folder.path().join("home")).build()).unwrap();
    let [session, fresh] = ["resident", "fresh"].map(|mode| {
        let plugin = rig::plugin(folder.path(), mode, &component, &format!("mode = '{mode}'"));
        runtime.block_on(host.load(plugin).grant_all().into_future()).unwrap().connect()
    });
    let extism = [None, Some(u64::MAX / 2)].map(|fuel| extism::Compiled::new("EXTISM_GUEST", fuel));
    let (sides, mut table) = (Sides { runtime, session, floor: Floor::new(&component), extism }, Comparison::new());

    table.add(Some(2.0), sides.empty("Empty call, typed", 6.0, sides.typed("empty", (), &())));
    table.add(Some(2.5), sides.empty("Empty call, by name with JSON", 4.0, sides.json("empty", "{}".into(), &())));
    table.add(Some(1.6), sides.echo("Echo 1 KiB, typed", 7.0, 1 << 10, false));
    table.add(None, sides.echo("Echo 64 KiB, typed", 20.0, 64 << 10, false));
    table.add(None, sides.echo("Echo 64 KiB, by name with CBOR", 20.0, 64 << 10, true));
    table.add(None, sides.parcel());
    table.add(None, sides.records(true));
    table.add(Some(1.7), sides.records(false));
    let number = |number: u32| (number, &*number.to_le_bytes().to_vec().leak());
    let text = |text: String| (text.clone(), text.leak().as_bytes());
    table.add(
        Some(1.4),
        Row {
            units: 1000,
            ..sides.function(("One host call, permission checked", 12.0), "call-host", number(1000), number(16_000))
        },
    );
    table.add(None, sides.new_instance(&fresh));

    let document = json!(vec![rig::points(100); 33]).to_string();
    for mut row in [
        sides.function(("Sieve to 1,000,000", 1.0), "sieve", number(1_000_000), number(78_498)),
        sides.function(("Parse and print 140 KB of JSON", 1.0), "reprint-json", text(document.clone()), text(document)),
        sides.function(
            ("Count vowels in 64 KiB", 1.0),
            "count-vowels",
            text("A quiet plugin. ".repeat(4096)),
            number(6 * 4096),
        ),
    ] {
        // Our fuel is on, and its fuel is off.
        row.extism.truncate(1);
        table.add(Some(1.03), row);
    }
    println!("Extism {}", extism::version());
    table.finish(&guests::repository().join("docs/performance.svg"));
    if std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).all(|filter| filter == "workloads") {
        workloads::compare(&sides.runtime, &host, folder.path());
    }
}
