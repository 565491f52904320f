//! Large memory and table operations are split, and still do and cost what they do on the bare engine.

use serde_json::Value;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, Store, Trap};
use witcell::ErrorCode;

use crate::support::{Lab, assert_says, failed};

const BYTES: u64 = 2 << 20;
const ELEMENTS: u64 = 36_000;

/// Each operation takes `to`, `from` and `length`, and returns a hash of both memories or both tables.
/// The second of each has 64-bit indices.
fn component() -> Vec<u8> {
    let narrow = |name: &str| format!("(i32.wrap_i64 (local.get ${name}))");
    let wide = |name: &str| format!("(local.get ${name})");
    let (to, from, length) = (narrow("to"), narrow("from"), narrow("length"));
    let (to64, from64, length64) = (wide("to"), wide("from"), wide("length"));
    let operations = [
        ("memory-fill", format!("(memory.fill $a {to} {from} {length})")),
        ("memory-fill64", format!("(memory.fill $b {to64} {from} {length64})")),
        ("memory-fill-constant", format!("(memory.fill $a {to} {from} (i32.const 600000)) nop")),
        ("memory-copy", format!("(memory.copy $a $a {to} {from} {length})")),
        ("memory-copy64", format!("(memory.copy $b $b {to64} {from64} {length64})")),
        ("memory-copy-across", format!("(memory.copy $b $a {to64} {from} {length})")),
        ("memory-copy-constant", format!("(memory.copy $a $a {to} {from} (i32.const 24))")),
        ("memory-init", format!("(memory.init $a $data {to} {from} {length})")),
        ("table-fill", format!("(table.fill $s {to} (ref.func $two) {length})")),
        ("table-fill64", format!("(table.fill $t {to64} (ref.func $two) {length64})")),
        ("table-copy", format!("(table.copy $s $s {to} {from} {length})")),
        ("table-copy-across", format!("(table.copy $s $t {to} {from64} {length})")),
        ("table-init", format!("(table.init $s $elements {to} {from} {length})")),
    ];
    let (mut functions, mut exports) = (String::new(), String::new());
    for (name, code) in operations {
        let (kind, _) = name.split_once('-').unwrap();
        functions += &format!(
            r#"(func (export "{name}") (param $to i64) (param $from i64) (param $length i64) (result i64)
                 (call $prepare-{kind}) {code} (call $hash-{kind}))"#
        );
        exports += &format!(
            r#"(func (export "{name}") (param "to" u64) (param "from" u64) (param "length" u64) (result u64)
                 (canon lift (core func $m "{name}")))"#
        );
    }
    let data: String = (0..1_000_000_u32).map(|at| char::from(b'a' + (at % 23) as u8)).collect();
    let elements = "$one $two $two ".repeat(11_500);
    let text = format!(
        r#"(component
          (core module $m
            (type $number (func (result i64)))
            (memory $a 32) (memory $b i64 32)
            (table $s {ELEMENTS} funcref) (table $t i64 {ELEMENTS} (ref null $number))
            (data $data "{data}")
            (elem $elements func {elements})
            (func $one (type $number) (i64.const 1))
            (func $two (type $number) (i64.const 2))
            (func $mix (param i64 i64) (result i64) (i64.add (i64.mul (local.get 0) (i64.const 1000003)) (local.get 1)))
            (func $prepare-memory (local $at i64)
              (loop
                (i64.store $a (i32.wrap_i64 (local.get $at)) (i64.mul (local.get $at) (i64.const 0x9e3779b97f4a7c15)))
                (i64.store $b (local.get $at) (i64.mul (local.get $at) (i64.const 0x2545f4914f6cdd1d)))
                (br_if 0 (i64.ne (local.tee $at (i64.add (local.get $at) (i64.const 8))) (i64.const {BYTES})))))
            (func $hash-memory (result i64) (local $at i64) (local $hash i64)
              (loop
                (local.set $hash (call $mix (local.get $hash) (i64.load $a (i32.wrap_i64 (local.get $at)))))
                (local.set $hash (call $mix (local.get $hash) (i64.load $b (local.get $at))))
                (br_if 0 (i64.ne (local.tee $at (i64.add (local.get $at) (i64.const 8))) (i64.const {BYTES}))))
              (local.get $hash))
            (func $prepare-table (local $at i64) (local $it (ref null $number))
              (local.set $it (ref.func $one))
              (loop
                (table.set $s (i32.wrap_i64 (local.get $at))
                  (select (result funcref) (local.get $it) (ref.null func) (i64.eqz (i64.rem_u (local.get $at) (i64.const 7)))))
                (table.set $t (local.get $at)
                  (select (result (ref null $number)) (local.get $it) (ref.null $number) (i64.eqz (i64.rem_u (local.get $at) (i64.const 5)))))
                (br_if 0 (i64.ne (local.tee $at (i64.add (local.get $at) (i64.const 1))) (i64.const {ELEMENTS})))))
            (func $hash-table (result i64) (local $at i64) (local $hash i64)
              (loop
                (local.set $hash (call $mix (local.get $hash)
                  (if (result i64) (ref.is_null (table.get $s (i32.wrap_i64 (local.get $at))))
                    (then (i64.const 0)) (else (call_indirect $s (type $number) (i32.wrap_i64 (local.get $at)))))))
                (local.set $hash (call $mix (local.get $hash)
                  (if (result i64) (ref.is_null (table.get $t (local.get $at)))
                    (then (i64.const 0)) (else (call_indirect $t (type $number) (local.get $at))))))
                (br_if 0 (i64.ne (local.tee $at (i64.add (local.get $at) (i64.const 1))) (i64.const {ELEMENTS}))))
              (local.get $hash))
            {functions})
          (core instance $m (instantiate $m))
          {exports})"#
    );
    wat::parse_str(text).unwrap()
}

struct Bare(Engine, Component);

impl Bare {
    fn new(binary: &[u8]) -> Self {
        let engine = Engine::new(Config::new().consume_fuel(true)).unwrap();
        let component = Component::new(&engine, binary).unwrap();
        Self(engine, component)
    }

    /// The result and its fuel.
    fn call(&self, name: &str, operands: (u64, u64, u64)) -> Result<(u64, u64), Trap> {
        let mut store = Store::new(&self.0, ());
        store.set_fuel(u64::MAX >> 1).unwrap();
        let instance = Linker::new(&self.0).instantiate(&mut store, &self.1).unwrap();
        let (func, before) = (instance.get_typed_func(&mut store, name).unwrap(), store.get_fuel().unwrap());
        let (hash,): (u64,) =
            func.call(&mut store, operands).map_err(|error| *error.downcast_ref::<Trap>().unwrap())?;
        Ok((hash, before - store.get_fuel().unwrap()))
    }
}

#[tokio::test]
async fn split_operations_keep_their_results_traps_and_fuel() {
    let (lab, binary) = (Lab::new(), component());
    let (host, bare) = (lab.host().await, Bare::new(&binary));
    let path = lab.write("bulk.wasm", &binary);
    let mut session = host.load(&path).await.unwrap().connect();
    let (mut returned, mut trapped) = (0, 0);
    for name in bare.1.component_type().exports(&bare.0).map(|(name, _)| name) {
        let (size, piece) = if name.starts_with("memory") { (BYTES, 256 << 10) } else { (ELEMENTS, 16 << 10) };
        let (large, top) = (2 * piece + 5, u64::from(u32::MAX));
        for operands in [
            (9, 3, 0),
            (9, 3, 100),
            (9, 3, piece),
            (9, 3, piece + 1),
            (3, 9, 2 * piece),
            (1, 0, large),
            (0, 1, large),
            (piece / 8, 7, large),
            (size - large, 2, large),
            (2, size - large, large),
            (size - large + 1, 2, large),
            (2, size - large + 1, large),
            (top - piece, 0, large),
            (0, top - piece, large),
            (u64::MAX - piece, 0, large),
            (1, 1, top),
        ] {
            let outcome = session.call(name).typed::<_, (u64,)>(operands).await;
            match bare.call(name, operands) {
                Ok(expected) => {
                    assert_eq!((outcome.result.unwrap().0, outcome.receipt.fuel), expected, "{name} {operands:?}");
                    returned += 1;
                }
                Err(trap) => {
                    assert_says(failed(outcome.result, ErrorCode::Crashed).message(), &trap.to_string());
                    trapped += 1;
                    // A plugin that keeps crashing is paused.
                    if trapped % 2 == 0 {
                        session = host.load(&path).await.unwrap().connect();
                    }
                }
            }
        }
    }
    assert_eq!((returned, trapped), (141, 67));
}

#[tokio::test]
async fn a_call_can_be_stopped_inside_one_large_operation() {
    let lab = Lab::new();
    for (name, code) in [
        ("fill", "(memory.fill (i32.const 0) (i32.const 1) (i32.const 0xc800000))"),
        ("copy", "(memory.copy (i32.const 1) (i32.const 0) (i32.add (i32.const 0xc700000) (memory.size)))"),
        ("table", "(table.fill (i32.const 0) (ref.null func) (table.size))"),
    ] {
        let text = format!(
            r#"(component
              (core module $m (memory 3200) (table 1000000 funcref) (func (export "run") {code}))
              (core instance $m (instantiate $m))
              (func (export "run") (canon lift (core func $m "run"))))"#
        );
        let session = lab.session(&lab.write(&format!("{name}.wat"), text)).await;
        let running = session.call("run").request_id("r").value(&Value::Null);
        let (outcome, _) = tokio::join!(biased; running, async { session.cancel("r") });
        failed(outcome.result, ErrorCode::Cancelled);
        assert!(outcome.receipt.fuel < 300_000, "{name} went on for {} fuel", outcome.receipt.fuel);
    }
}
