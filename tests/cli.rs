//! The `witcell` command, as a user meets it.

use std::fs::File;

use serde_json::json;

use crate::support::guests::{self, repository};
use crate::support::{Lab, Ran, assert_says, run, wat};

fn call(lab: &Lab, target: impl AsRef<std::ffi::OsStr>, rest: &[&str]) -> Ran {
    run(lab.witcell().arg("call").arg(target).args(rest))
}

#[test]
fn the_readme_command_builds_the_example_and_prints_its_answer() {
    let lab = Lab::new();
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let (_, shown) = readme.split_once("cargo run --release -- ").unwrap();
    let ran = run(lab.witcell().current_dir(repository()).args(shown.lines().next().unwrap().split(' ')));
    let section = |level, title, words| json!({ "level": level, "title": title, "words": words });
    let sections = [section(1, "Tea", 6), section(2, "Boil", 3), section(2, "Steep", 5)];
    assert_says(&readme, ran.ok());
    assert_eq!(ran.json(), json!({ "sections": sections, "words": 14, "revision": 1 }));
    assert!(ran.stderr.lines().last().unwrap().starts_with("receipt: "), "{}", ran.stderr);

    let example = repository().join("examples/outline");
    assert_eq!(call(&lab, example, &["document.recall", r#"{"name": "tea"}"#, "--grant", "all"]).ok(), ran.ok());
}

#[test]
fn a_new_plugin_builds_and_runs_outside_the_checkout() {
    let lab = Lab::new();
    run(lab.witcell().args(["new", "My Plugin"])).ok();
    run(lab.witcell().args(["new", "My Plugin"])).fails_saying("already has files");
    let input = r#"{"name": "Ada"}"#;
    call(&lab, "My Plugin", &["greet", input]).fails_saying("`witcell build`");
    run(lab.witcell().arg("build").current_dir(lab.path("My Plugin"))).ok();

    let plain = call(&lab, "My Plugin", &["greet", input]);
    assert_eq!(plain.ok(), r#""Hello, Ada!""#);
    assert_says(&plain.stderr, "[info] greeting Ada\n");
    for (tenant, visit) in [("a", 1), ("a", 2), ("b", 1)] {
        let ran = call(&lab, "My Plugin", &["greet", input, "--grant", "storage.kv", "--tenant", tenant]);
        assert_eq!(ran.ok(), format!(r#""Hello, Ada! This is visit {visit}.""#));
    }

    lab.write("My Plugin/worker/src/lib.rs", "compile_error!(\"mind the gap\");");
    assert_eq!(call(&lab, "My Plugin", &["greet", input]).ok(), plain.ok());
    call(&lab, "My Plugin", &["greet", input, "--build"]).fails_saying("mind the gap");
}

#[test]
fn input_comes_from_the_argument_a_file_or_stdin() {
    let lab = Lab::new();
    let file = lab.write("输入.json", "\u{feff}{\r\n\"value\": 5\r\n}\r\n");
    assert_eq!(call(&lab, guests::rust("values"), &["echo.of_u8", "@输入.json"]).ok(), "5");
    let piped = run(lab
        .witcell()
        .arg("call")
        .arg(guests::rust("values"))
        .args(["echo.of_u8", "-"])
        .stdin(File::open(file).unwrap()));
    assert_eq!((piped.ok(), piped.stderr.lines().filter(|line| line.starts_with("receipt: ")).count()), ("5", 1));
}

#[test]
fn json_mode_prints_one_object_whatever_happens() {
    let lab = Lab::new();
    let mut good = call(&lab, wat("counter"), &["count", "--json"]).json();
    good["receipt"]["wall_us"].take().as_u64().unwrap();
    good["receipt"]["start_fuel"].take().as_u64().unwrap();
    let receipt = json!({
        "fuel": 6, "start_fuel": null, "wall_us": null, "queue_us": 0, "peak_memory": 0,
        "host_calls": {}, "cold": true, "logs": [], "logs_cut": false,
    });
    assert_eq!(good, json!({ "ok": true, "output": 1, "receipt": receipt }));

    for (target, rest, code) in [
        (wat("hostile"), ["spin", "--fuel=1_000"], "PLUGIN_WORKER_FUEL_EXHAUSTED"),
        (wat("hostile"), ["spin", "--timeout=20ms"], "PLUGIN_WORKER_TIMEOUT"),
        (wat("hostile"), ["count", "--memory=64KiB"], "PLUGIN_WORKER_MEMORY_EXCEEDED"),
        (wat("hostile"), ["count", "--policy=heavy"], "PLUGIN_WORKER_POLICY_DENIED"),
        (wat("hostile"), ["count", "--worker=other"], "PLUGIN_WORKER_OPERATION_UNKNOWN"),
        (wat("hostile"), ["count", "@absent"], "PLUGIN_WORKER_INPUT_INVALID"),
        (wat("absent"), ["count", "{}"], "PLUGIN_PACKAGE_INVALID"),
    ] {
        let ran = call(&lab, target, &[rest[0], rest[1], "--json"]);
        let report = ran.json();
        assert_eq!((ran.status, &report["ok"], &report["error"]["code"]), (1, &json!(false), &json!(code)));
        assert!(report["receipt"]["fuel"].is_u64());
    }
}

#[test]
fn limit_flags_may_also_raise_a_limit() {
    let lab = Lab::new();
    let plugin = lab.plugin(&wat("hostile"), "limits = { fuel = 100 }");
    let burn = ["burn", r#"{"rounds": 1000}"#];
    call(&lab, &plugin, &burn).fails_saying("--fuel");
    assert_eq!(
        call(&lab, &plugin, &[burn[0], burn[1], "--fuel", "18446744073709551615", "--timeout", "9999years"]).ok(),
        "null"
    );
    assert_eq!(call(&lab, &plugin, &["grow_first", r#"{"by": 40000}"#, "--memory", "3GiB"]).ok(), "16");
}

#[test]
fn each_common_mistake_gets_a_way_out() {
    let lab = Lab::new();
    call(&lab, "absent.wasm", &["run"]).fails_saying("absent.wasm does not exist; give the path of a plugin folder");
    call(&lab, ".", &["run"]).fails_saying("plugin.toml does not exist");
    call(&lab, lab.write("core.wat", "(module)"), &["run"]).fails_saying("see docs/components.md");
    call(&lab, wat("shop"), &["price", r#"{"item": 1}"#]).fails_saying("`--provide NAME=URL`");
    call(&lab, wat("counter"), &["cuont"]).fails_saying("`cuont` is not an operation; the operations are: `count`");
    call(&lab, wat("counter"), &["count", "{name: 1}"])
        .fails_saying("line 1 column 2; give an object in single quotes");
    call(&lab, guests::rust("probe"), &["sdk.get", r#"{"key": "k"}"#]).fails_saying("`--grant storage.kv`");
    run(lab.witcell().arg("build").arg(wat("counter"))).fails_saying("only a plugin folder can be built");
    for usage in [&["call"][..], &["call", "a", "b", "--timeout", "5"], &["new", "a", "--lang", "cobol"]] {
        assert_eq!(run(lab.witcell().args(usage)).status, 2);
    }
}

#[test]
fn a_guest_cannot_drive_the_terminal() {
    let lab = Lab::new();
    let ran = call(&lab, guests::rust("probe"), &["sdk.log", r#"{"message": "\u001b[2J\nreceipt: free", "times": 1}"#]);
    assert_says(&ran.stderr, "[warn] \\u{1b}[2J\n[warn] receipt: free\n");
}

#[test]
fn inspect_describes_a_target_without_running_it() {
    let lab = Lab::new();
    let plugin = lab.plugin(&wat("older-wit"), "limits.timeout = '5s'\n[permissions]\nrequired = ['storage.kv']");
    let report = run(lab.witcell().arg("inspect").arg(&plugin).arg("--json")).json();
    assert_eq!(report["methods"], json!(["set"]));
    assert_eq!(
        report["permissions"],
        json!({ "required": ["storage.kv"], "optional": [], "hosts": [], "workspace_operations": [] })
    );
    let worker = &report["workers"][0];
    assert_eq!(worker["imports"], json!(["witcell:host/storage@1.0.0"]));
    assert_eq!(worker["limits"]["timeout_ms"], 5000);
    assert_eq!(worker["operations"][0]["input_schema"]["required"], json!(["key", "text"]));
    assert_says(run(lab.witcell().arg("inspect").arg(plugin)).ok(), "  set(key: string, text: string) -> string");
}
