//! What two components have in common is compiled, cached and loaded once.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use serde_json::{Value, json};
use witcell::{Compiler, ErrorCode, Host, Quotas};

use crate::support::guests::WITCELL;
use crate::support::{Lab, assert_says, call, failed, ok};

/// Makes a function large, and compiles to nothing.
fn ballast() -> String {
    "(drop (v128.const i64x2 0 0))".repeat(60_000)
}

/// A component whose `count` adds `step`, through a library that adds `unit` to its own memory.
fn with_library(unit: u32, step: u32) -> String {
    format!(
        r#"(component
          (core module $library (memory 20) (data (i32.const 0) "\05") (data (i32.const 4) "{data}")
            (func $ballast {ballast})
            (func (export "bump") (result i32)
              (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const {unit})))
              (i32.load (i32.const 0))))
          (core module $main (import "library" "bump" (func $bump (result i32)))
            (func (export "count") (result i32) (i32.add (call $bump) (i32.const {step}))))
          (core instance $library (instantiate $library))
          (core instance $main (instantiate $main (with "library" (instance $library))))
          (func (export "count") (result u32) (canon lift (core func $main "count"))))"#,
        ballast = ballast(),
        data = "x".repeat(1_200_000),
    )
}

/// One module with an interpreter, its snapshot, and glue that calls each of `imports` once more.
fn snapshot(first_byte: u8, imports: u32) -> String {
    let each = |item: &dyn Fn(u32) -> String| String::from_iter((0..imports).map(item));
    format!(
        r#"(component
          (core module $host (func (export "one") (result i32) (i32.const 1)) {exports})
          (core module $main
            (type $get (func (result i32)))
            {imports} (import "host" "one" (func $one (type $get)))
            (memory (export "memory") 1) (table 3 funcref) (elem (i32.const 0) $load $glue $one)
            (global $calls (mut i32) (i32.const 0))
            (func $ballast {ballast})
            (func $run (type $get)
              (global.set $calls (i32.add (global.get $calls) (call $one)))
              (i32.add (call $load) (call_indirect (type $get) (i32.const 1))))
            (func $large {large} (drop (call $run)))
            (func $glue (type $get) (i32.mul (global.get $calls) (i32.const 1000)) {calls})
            (func $load (type $get) (i32.load8_u (i32.const 0)))
            (func (export "count") (type $get)
              (i32.add (call $run) (i32.mul (call_indirect (type $get) (i32.const 2)) (i32.const 100))))
            (func $fail (export "fail") unreachable)
            (data (i32.const 0) "\{first_byte:02x}") {segments})
          (core instance $host (instantiate $host))
          (core instance $main (instantiate $main (with "host" (instance $host))))
          (func (export "count") (result u32) (canon lift (core func $main "count")))
          (func (export "fail") (canon lift (core func $main "fail"))))"#,
        exports = each(&|number| format!(r#"(export "n{number}" (func 0))"#)),
        imports = each(&|number| format!(r#"(import "host" "n{number}" (func $n{number} (type $get)))"#)),
        calls = each(&|number| format!("(i32.add (call $n{number}))")),
        ballast = ballast(),
        large = "(drop (v128.const i64x2 0 0))".repeat(300),
        segments = r#"(data (i32.const 8) "x")"#.repeat(1000),
    )
}

fn write(lab: &Lab, name: &str, text: &str) -> PathBuf {
    lab.write(name, wat::parse_str(text).unwrap())
}

fn entries(lab: &Lab) -> Vec<PathBuf> {
    fs::read_dir(lab.home().join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

async fn counts(host: &Host, component: &PathBuf) -> Value {
    let session = host.load(component).await.unwrap().connect();
    json!([ok(&session, "count", Value::Null).await, ok(&session, "count", Value::Null).await])
}

#[tokio::test]
async fn a_module_that_two_components_have_is_compiled_once_and_keeps_no_state() {
    let lab = Lab::cold();
    let mut quotas = Quotas::default();
    // Room for one library, and not for two.
    quotas.loaded_total = 2 << 20;
    let host = lab.builder().compiler(Compiler::new(WITCELL)).quotas(quotas).build().await.unwrap();
    let first = host.load(write(&lab, "a.wasm", &with_library(1, 0))).await.unwrap();
    assert_eq!(ok(&first.connect(), "count", Value::Null).await, 6);
    assert_eq!((entries(&lab).len(), first.workers()[0].imports()), (2, &[][..]));

    let second = write(&lab, "b.wasm", &with_library(1, 100));
    for host in [&host, &host.tenant("other").unwrap()] {
        assert_eq!(counts(host, &second).await, json!([106, 107]));
    }
    let inner = with_library(1, 200).replacen("(component", "(component $inner", 1);
    let nested =
        format!(r#"(component {inner} (instance $i (instantiate $inner)) (export "count" (func $i "count")))"#);
    assert_eq!(counts(&host, &write(&lab, "c.wasm", &nested)).await, json!([206, 207]));
    assert_eq!(entries(&lab).len(), 4);
    assert_eq!(ok(&first.connect(), "count", Value::Null).await, 7);
    failed(host.load(write(&lab, "d.wasm", &with_library(2, 0))).await.map(drop), ErrorCode::Busy);
}

#[tokio::test]
async fn snapshots_share_their_interpreter_whatever_their_data_and_imports() {
    let lab = Lab::cold();
    let host = lab.host().await;
    assert_eq!(counts(&host, &write(&lab, "a.wasm", &snapshot(7, 0))).await, json!([1107, 2107]));
    let second = write(&lab, "b.wasm", &snapshot(9, 3));
    assert_eq!(counts(&host, &second).await, json!([1112, 2112]));
    assert_eq!(entries(&lab).len(), 3);

    // With a core type at its top, it is compiled whole.
    let whole = write(&lab, "c.wasm", &snapshot(9, 3).replacen("(component", "(component (core type (func))", 1));
    let mut receipts = Vec::new();
    for component in [&second, &whole] {
        let session = host.load(component).await.unwrap().connect();
        let receipt = call(&session, "count", Value::Null).await.receipt;
        receipts.push((receipt.fuel, receipt.peak_memory));
        let crash = failed(call(&session, "fail", Value::Null).await.result, ErrorCode::Crashed);
        assert_says(crash.details().unwrap().as_str(), "!fail");
    }
    assert_eq!((receipts[0], entries(&lab).len()), (receipts[1], 4));
}

#[tokio::test]
async fn a_component_cannot_pass_its_own_code_off_as_a_shared_module() {
    let lab = Lab::cold();
    let host = lab.host().await;
    let honest = write(&lab, "a.wasm", &with_library(1, 0));
    assert_eq!(counts(&host, &write(&lab, "b.wasm", &with_library(2, 0))).await, json!([7, 9]));
    assert_eq!(counts(&host, &honest).await, json!([6, 7]));
    let import = r#"(component (import "witcell:shared/m0" (core module))"#;
    for (text, words) in [
        (format!("{import})"), "as a module or a component"),
        (format!("{import} (core instance (instantiate 0)))"), "passed in"),
        (with_library(1, 0).replacen("(component", import, 1), "as a module or a component"),
        (
            with_library(1, 0).replacen("(func $ballast", "(func $ballast i32.add", 1),
            "in one of its modules, the component is invalid: type mismatch",
        ),
    ] {
        assert_says(
            failed(host.load(write(&lab, "c.wasm", &text)).await.map(drop), ErrorCode::PackageInvalid).message(),
            words,
        );
    }
}

#[tokio::test]
async fn a_mapped_module_that_is_damaged_or_gone_is_compiled_again() {
    let lab = Lab::cold();
    let component = write(&lab, "a.wasm", &with_library(1, 0));
    let is_cached = async || {
        let host = lab.builder().compiler(Compiler::new(lab.path("absent"))).build().await.unwrap();
        host.load(&component).await.is_ok()
    };
    assert_eq!(counts(&lab.host().await, &component).await, json!([6, 7]));
    let module = entries(&lab).into_iter().max_by_key(|entry| entry.metadata().unwrap().len()).unwrap();
    let damage: [&dyn Fn(); 2] =
        [&|| fs::File::options().write(true).open(&module).unwrap().write_all_at(b"y", 600_000).unwrap(), &|| {
            fs::remove_file(&module).unwrap()
        }];
    for damage in damage {
        assert!(is_cached().await);
        damage();
        assert!(!is_cached().await);
        assert_eq!(counts(&lab.host().await, &component).await, json!([6, 7]));
    }
}

#[tokio::test]
async fn a_snapshot_with_many_instances_is_not_split() {
    let lab = Lab::cold();
    let (host, again) =
        (lab.host().await, r#"(core instance (instantiate $main (with "host" (instance $host))))"#.repeat(4));
    for (first_byte, first_count) in [(7, 1107), (9, 1109)] {
        let text =
            snapshot(first_byte, 0).replacen("(core instance $main", &format!("{again} (core instance $main"), 1);
        assert_eq!(counts(&host, &write(&lab, "a.wasm", &text)).await[0], first_count);
    }
    // A shell and a whole module for each.
    assert_eq!(entries(&lab).len(), 4);
}
