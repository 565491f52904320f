//! Bounded compilation, and the cache of its results.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use witcell::{Compiler, ErrorCode, HostBuilder};

use crate::support::guests::{self, WITCELL};
use crate::support::{Lab, assert_says, failed, ok, run, wat};

async fn count(builder: HostBuilder) -> witcell::Result<Value> {
    Ok(ok(&builder.build().await?.load(wat("counter")).await?.connect(), "count", Value::Null).await)
}

async fn refusal(builder: HostBuilder, component: PathBuf) -> String {
    let loaded = builder.build().await.unwrap().load(component).await;
    failed(loaded.map(drop), ErrorCode::PackageInvalid).message().into()
}

fn cache_entries(lab: &Lab) -> Vec<PathBuf> {
    fs::read_dir(lab.home().join("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn cached_code_needs_no_compiler_and_a_damaged_entry_is_rebuilt() {
    let lab = Lab::cold();
    let without_compiler = || count(lab.builder().compiler(Compiler::new(lab.path("absent"))));
    failed(without_compiler().await, ErrorCode::RequestFailed);
    assert_eq!(count(lab.builder().compiler(Compiler::new(WITCELL))).await.unwrap(), 1);
    assert_eq!(without_compiler().await.unwrap(), 1);

    let [entry] = &cache_entries(&lab)[..] else { panic!("expected one entry") };
    let good = fs::read(entry).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for damaged in [&flipped[..], &good[..good.len() / 2], b""] {
        fs::write(entry, damaged).unwrap();
        failed(without_compiler().await, ErrorCode::RequestFailed);
        assert_eq!(count(lab.builder()).await.unwrap(), 1);
        assert_eq!(without_compiler().await.unwrap(), 1);
    }
}

#[tokio::test]
async fn the_cache_is_keyed_by_content_and_is_private() {
    let lab = Lab::cold();
    let host = lab.host().await;
    let counter = fs::read_to_string(wat("counter")).unwrap();
    for (step, name) in [(1, "a.wat"), (1, "b.wat"), (2, "a.wat")] {
        let path = lab.write(name, counter.replace("(i32.const 1)", &format!("(i32.const {step})")));
        assert_eq!(ok(&host.load(path).await.unwrap().connect(), "count", Value::Null).await, step);
    }
    assert_eq!(cache_entries(&lab).len(), 2);

    let cache = lab.home().join("cache");
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(cache, fs::Permissions::from_mode(0o777)).unwrap();
    assert_says(failed(count(lab.builder()).await, ErrorCode::RequestFailed).message(), "other users can write");
}

#[tokio::test]
async fn a_component_that_expands_without_bound_is_refused_before_compiling() {
    let lab = Lab::cold();
    let twice = "(instance (instantiate 0)) (instance (instantiate 0))";
    let nested = (0..30).fold("(component)".to_owned(), |inner, _| format!("(component {inner} {twice})"));
    let siblings: String = (0..30).map(|i| format!("(component (alias outer 1 {i} (component)) {twice})")).collect();
    let elements = format!("(core module (func) (elem func {}))", "0 ".repeat(10_000));
    let exports =
        format!("(core module (func) {})", String::from_iter((0..1000).map(|i| format!(r#"(export "{i}" (func 0))"#))));
    let passed_in = format!(r#"(component (component (import "c" (component)) {twice}))"#);
    for (text, words) in [
        (nested, "more than 1000 instances"),
        (format!("(component (component) {siblings})"), "more than 1000 instances"),
        (passed_in, "passed in"),
        (format!("(component {elements} {})", "(core instance (instantiate 0))".repeat(51)), "500000 table elements"),
        (format!("(component {exports} {})", "(core instance (instantiate 0))".repeat(501)), "500000 exports"),
        (format!("(component {})", "(core module (memory 1))".repeat(33)), "more than 32 memories"),
    ] {
        let bomb = lab.write("bomb.wasm", wat::parse_str(text).unwrap());
        assert_says(&refusal(lab.builder(), bomb.clone()).await, words);
        assert_says(&refusal(lab.builder().compiler(Compiler::new(WITCELL)), bomb).await, words);
    }
}

#[tokio::test]
async fn what_is_too_large_or_no_component_is_refused() {
    let lab = Lab::cold();
    assert_says(&refusal(lab.bounded(|bounds| bounds.component = 100), wat("counter")).await, "the limit of 100 bytes");
    assert_says(&refusal(lab.bounded(|bounds| bounds.instances = 1), wat("hostile")).await, "need 2 instance slots");
    let binary = wat::parse_file(wat("counter")).unwrap();
    for (bytes, words) in [
        (&b""[..], "neither a WebAssembly binary"),
        (b"\x7fELF\xff", "neither a WebAssembly binary"),
        (b"(module)", "is a core module with neither"),
        (&binary[..binary.len() - 3], "the component is invalid"),
    ] {
        assert_says(&refusal(lab.builder(), lab.write("x.wasm", bytes)).await, words);
    }
}

#[tokio::test]
async fn the_compiler_child_has_caps_on_time_and_memory() {
    let lab = Lab::cold();
    let hurried = Compiler::new(WITCELL).timeout(Duration::from_millis(1));
    assert_says(&refusal(lab.builder().compiler(hurried), guests::rust("probe")).await, "took longer than 1ms");
    if cfg!(target_os = "linux") {
        let starved = Compiler::new(WITCELL).memory(1 << 20);
        assert_says(
            &refusal(lab.builder().compiler(starved), guests::rust("probe")).await,
            "in 1048576 bytes of memory",
        );
    }
    let error = failed(count(lab.builder().compiler(Compiler::new("true"))).await, ErrorCode::RequestFailed);
    assert_says(error.message(), "serve_if_asked");
}

#[cfg(target_os = "linux")]
#[test]
fn instances_are_allocated_on_demand_where_address_space_is_short() {
    let lab = Lab::cold();
    let grow = |limit: &str| {
        let script = format!(r#"ulimit -v {limit} && exec "$0" call "$1" grow_first '{{"by": 1000}}'"#);
        run(lab.command("sh").args(["-c", &script, WITCELL]).arg(wat("hostile")).env("RAYON_NUM_THREADS", "2"))
    };
    assert_eq!([grow("2000000").ok(), grow("unlimited").ok()], ["16", "16"]);
    // The two engines compile differently, so each has its own entry.
    assert_eq!(cache_entries(&lab).len(), 2);
}
