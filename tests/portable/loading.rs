//! What loads, what is refused, and in which words.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Package};

use crate::support::guests::WITCELL;
use crate::support::{Lab, assert_says, call, details, failed, ok, run, wat};

#[tokio::test]
async fn atomics_work_and_never_wait() {
    let lab = Lab::new();
    let session = lab.session(&wat("features")).await;
    assert_eq!([ok(&session, "bump", Value::Null).await, ok(&session, "bump", Value::Null).await], [1, 2]);
    assert_says(failed(call(&session, "wait", Value::Null).await.result, ErrorCode::Crashed).message(), "non-shared");
}

#[tokio::test]
async fn exceptions_are_caught_and_stay_within_every_limit() {
    let lab = Lab::new();
    // Its memory and its heap take both slots, so a third would fail in the engine.
    let host = lab.bounded(|bounds| bounds.instances = 2).build().await.unwrap();
    let (session, other) =
        (host.load(wat("features")).await.unwrap(), host.load(lab.plugin(&wat("features"), "")).await.unwrap());
    let (session, other) = (session.connect(), other.connect());
    for session in [&session, &other, &session] {
        assert_eq!(ok(session, "catch", json!({ "times": 1000 })).await, 2000);
    }
    let uncaught = failed(call(&session, "throw", json!({ "n": 1 })).await.result, ErrorCode::Crashed);
    assert_eq!(uncaught.message(), "the worker threw an exception, and did not catch it");
    let endless = json!({ "times": u32::MAX });
    failed(session.call("catch").memory(1 << 20).value(&endless).await.result, ErrorCode::MemoryExceeded);
    failed(session.call("catch").fuel(10_000).value(&endless).await.result, ErrorCode::FuelExhausted);
    failed(session.call("catch").timeout(Duration::from_millis(20)).value(&endless).await.result, ErrorCode::Timeout);
}

#[tokio::test]
async fn fuel_runs_out_while_an_exception_is_thrown_from_frame_to_frame() {
    let lab = Lab::new();
    let tail = "(drop (i32.const 0))".repeat(2000);
    let recursion = format!(
        r#"(component
          (core module $guest (tag $tag) (func $dive (export "dive") (param $depth i32)
            (if (local.get $depth) (then (block $caught
              (try_table (catch_all $caught) (call $dive (i32.sub (local.get $depth) (i32.const 1))) unreachable))))
            {tail}
            (if (i32.eq (local.get $depth) (i32.const 1000)) (then unreachable))
            (throw $tag)))
          (core instance $guest (instantiate $guest))
          (func (export "dive") (param "depth" u32) (canon lift (core func $guest "dive"))))"#
    );
    let session = lab.session(&lab.write("dive.wat", recursion)).await;
    // Left unchecked, it would get back to the top and trap there.
    failed(session.call("dive").fuel(100_000).value(&json!({ "depth": 1000 })).await.result, ErrorCode::FuelExhausted);
}

#[tokio::test]
async fn maps_and_fixed_length_lists_pass_both_ways() {
    let lab = Lab::new();
    let plugin = lab.load(&wat("features"), "").await;
    let session = plugin.connect();
    for (name, value) in [
        ("stock", json!({ "tea": 1, "__proto__": "18446744073709551615", "茶 \"": 0 })),
        ("stock", json!({})),
        ("names", json!([[1, "one"], [255, ""]])),
        ("pair", json!(["a", "茶"])),
        ("single", json!([-3])),
        ("grid", json!([["a", null, "b"], [null, null, null], ["c", "d", "e"]])),
    ] {
        let (input, operation) =
            (json!({ "v": value }), plugin.workers()[0].operations().iter().find(|it| it.name() == name).unwrap());
        assert_eq!(ok(&session, name, input.clone()).await, value, "{name}");
        let native = session.call(name).native(session.call(name).input(&input).unwrap()).await.result.unwrap();
        assert_eq!(serde_json::to_value(native).unwrap(), value, "{name}");
        assert!(jsonschema::is_valid(&operation.input_schema(), &input), "{name}");
    }
    for (name, value, words) in [
        ("stock", json!({ "tea": -1 }), "`v.tea`: expected an integer"),
        ("names", json!({ "1": "one" }), "`v`: expected an array of pairs, found an object"),
        ("pair", json!(["a"]), "expected an array of 2 items, found 1"),
        ("pair", json!(["a", "b", "c"]), "expected an array of 2 items, found more"),
    ] {
        assert_says(
            failed(call(&session, name, json!({ "v": value })).await.result, ErrorCode::InputInvalid).message(),
            words,
        );
    }
    let [huge] = plugin.workers()[0].unsupported() else { panic!("one export is too large") };
    assert_eq!((&*huge.name, &*huge.reason), ("huge", "one of its values has more than 16 MiB in fixed-length lists"));
}

#[test]
fn clients_are_written_for_maps_lists_and_handles() {
    let lab = Lab::local();
    let client = |target: &std::path::Path, language| {
        run(lab.witcell().arg("bindings").arg(target).args(["--lang", language])).ok().to_owned()
    };
    assert_says(&client(&wat("features"), "python"), "def stock(self, v: dict[str, int]) -> Outcome[dict[str, int]]");
    assert_says(&client(&wat("features"), "typescript"), "names(input: { v: Array<[number, string]> }");
    assert_says(
        &client(&wat("features"), "rust"),
        "\"pair\" has more parameters or other types than a typed call takes",
    );
    let portable = crate::support::guests::rust("portable");
    assert_says(&client(&portable, "python"), "def things_counter_add(self, self_: str, more: int)");
}

const MISSING: [&str; 6] = [
    "acme:log/sink@1.0.0#file",
    "acme:log/sink@1.0.0#ping",
    "acme:log/sink@1.0.0#open",
    "wasi:random/random@0.2.0#roll",
    "alone",
    "witcell:host/clock@1.0.0#now",
];

#[tokio::test]
async fn a_missing_import_fails_only_the_call_that_reaches_it() {
    let lab = Lab::new();
    let host = lab.builder().record(1 << 20).build().await.unwrap();
    let plugin = host.load(wat("missing")).await.unwrap();
    let session = plugin.connect();
    assert_eq!(plugin.workers()[0].missing_imports(), MISSING);
    for (import, name) in [MISSING[1], MISSING[2], MISSING[3], MISSING[5], MISSING[4]].into_iter().enumerate() {
        let outcome = call(&session, "reach", json!({ "import": import })).await;
        let replayed = host.replay(outcome.receipt.recording().unwrap().to_bytes().unwrap(), None).await.unwrap();
        assert_eq!(replayed.divergence, None);
        assert_eq!(
            details(&failed(outcome.result, ErrorCode::DependencyMissing)),
            json!({ "reason": "import_missing", "import": name })
        );
        assert_eq!(ok(&session, "double", json!({ "n": 21 })).await, 42);
    }
    host.define("alone", None, async |request| Ok(request.answer(&json!(5)))).unwrap();
    assert_eq!(
        (ok(&session, "reach", json!({ "import": 4 })).await, plugin.workers()[0].missing_imports().len()),
        (json!(5), 5)
    );

    let package = Package::read(lab.plugin(&wat("missing"), "")).unwrap();
    let refusal = failed(host.install(&package, Consent::default()).await, ErrorCode::PackageInvalid);
    assert_eq!(MISSING.map(|name| refusal.message().contains(name)), [true, true, true, true, false, true]);
    host.install(&package, Consent::default().allow_missing_imports()).await.unwrap();
    assert_eq!(ok(&host.plugin("test.plugin").await.unwrap().connect(), "double", json!({ "n": 1 })).await, 2);
}

#[test]
fn the_commands_warn_of_missing_imports_and_install_needs_a_flag() {
    let (lab, component) = (Lab::new(), wat("missing"));
    let witcell = |command: &str, rest: &[&str]| run(lab.witcell().arg(command).arg(&component).args(rest));
    assert_eq!(witcell("inspect", &["--json"]).json()["workers"][0]["missing_imports"], json!(MISSING));
    assert_eq!(witcell("inspect", &[]).ok().matches("is missing").count(), 6);
    let called = witcell("call", &["double", r#"{"n": 21}"#]);
    assert_eq!(called.ok(), "42");
    assert_says(&called.stderr, "warning: this host does not provide the import `acme:log/sink@1.0.0#file` and 5 more");
    witcell("install", &["--yes"]).fails_saying("--allow-missing-imports");
    witcell("install", &["--yes", "--allow-missing-imports"]).ok();
    assert_eq!(run(lab.witcell().args(["call", "missing", "double", r#"{"n": 2}"#])).ok(), "4");
}

#[tokio::test]
async fn a_wasi_0_1_command_is_adapted_and_runs_each_time() {
    let lab = Lab::new();
    let session = lab.host().await.load(wat("preview1")).await.unwrap().connect();
    for _ in 0..2 {
        let outcome = call(&session, "run.run", Value::Null).await;
        assert_eq!((outcome.result.unwrap(), &*outcome.receipt.logs[0].message), (Value::Null, "hello\n"));
    }
}

#[test]
fn what_is_refused_is_named_and_can_still_be_inspected() {
    let lab = Lab::cold();
    for (text, words) in [
        ("(component (core module (memory 1 1 shared)))", "uses a shared memory for threads"),
        ("(component (core module (type (struct))))", "uses garbage collection"),
        (
            "(component (core module (func (drop (ref.test (ref struct) (ref.i31 (i32.const 1)))))))",
            "uses garbage collection",
        ),
        ("(component (core module (memory 1 (pagesize 1))))", "uses custom page sizes"),
        ("(component (core module (tag) (func try catch 0 end)))", "uses legacy exception handling"),
        ("(component (core module (func (try_table))))", "handles exceptions without defining a tag"),
        ("(component (type (list (list u8 100000) 100000)))", "has a type with more than 67108864 items"),
        ("(component (import \"m\" (core module)))", "imports `m` as a module or a component"),
        ("(module (import \"env\" \"f\" (func)))", "is a core module that imports from `env`"),
        ("(module (func (export \"f\")))", "is a core module with neither a `_start` nor a WIT world"),
    ] {
        let path = lab.write("x.wat", text);
        let called = run(lab.witcell().arg("call").arg(&path).arg("f"));
        called.fails_saying(&format!("the component {words}"));
        called.fails_saying("see docs/components.md");
        assert_says(run(lab.witcell().arg("inspect").arg(&path)).ok(), words);
    }
    run(lab.witcell().arg("inspect").arg(lab.write("x.wat", "(module (func (result i32)))")))
        .fails_saying("is invalid");
}

#[cfg(target_os = "linux")]
#[test]
fn the_hosts_own_lack_of_memory_is_not_blamed_on_the_worker() {
    let lab = Lab::cold();
    let module = "(core module $m (memory 30000) (func (export \"f\"))) (core instance $i (instantiate $m))";
    let large =
        lab.write("large.wat", format!("(component {module} (func (export \"f\") (canon lift (core func $i \"f\"))))"));
    let script = r#"ulimit -v 1800000 && exec "$0" call "$1" f --memory 4GB --json"#;
    let ran = run(lab.command("sh").args(["-c", script, WITCELL]).arg(large).env("RAYON_NUM_THREADS", "2"));
    let error = &ran.json()["error"];
    assert_eq!(
        (&error["code"], &error["retryable"]),
        (&json!("PLUGIN_WORKSPACE_REQUEST_FAILED"), &json!(true)),
        "{error}"
    );
    assert_says(error["message"].as_str().unwrap(), "the host has run out of memory");
}
