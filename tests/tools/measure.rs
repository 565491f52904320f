//! `witcell bench` and `witcell profile`, and the tutorial that ties the tools together.

use std::fs;

use serde_json::json;

use crate::support::guests::{self, WITCELL, repository};
use crate::support::{Lab, assert_says, run, wat};

#[test]
fn the_tutorial_finds_its_slow_function_and_ends_with_a_package() {
    let (lab, page) = (Lab::new(), fs::read_to_string(repository().join("docs/tutorial.md")).unwrap());
    let script: String = page.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    std::os::unix::fs::symlink(WITCELL, lab.path("witcell")).unwrap();
    let path = format!("{}:{}", lab.path("").display(), std::env::var("PATH").unwrap());
    let ran = run(lab.command("bash").args(["-euc", &script]).env("PATH", path));
    let top = ran.ok().split_once("  self   total  function\n").unwrap().1.lines().next().unwrap();
    assert!(top.ends_with("  worker_tally::count_slowly"), "{}", ran.stdout);
    assert_says(&ran.stderr, "error: the fuel has risen from ");
    assert_says(&ran.stdout, "it got slower\n");
    assert_says(&fs::read_to_string(lab.path("tally/profile.svg")).unwrap(), "worker_tally::count_slowly (");
    let packed = run(lab.witcell().args(["inspect", "tally/com.example.tally.witcell", "--json"])).json();
    assert_eq!(packed["workers"][0]["limits"]["memory"], 4 << 20);
}

#[test]
fn a_baseline_holds_fuel_to_its_threshold_and_to_its_engine() {
    let lab = Lab::new();
    let bench = |input: &str, flags: &[&str]| {
        run(lab
            .witcell()
            .arg("bench")
            .arg(wat("hostile"))
            .args(["burn", input, "--time", "10ms", "--json"])
            .args(flags))
    };
    let input = r#"{"rounds": 1000}"#;
    let figures = bench(input, &["--save", "base.json", "--concurrency", "3"]).json();
    let fuel =
        run(lab.witcell().arg("call").arg(wat("hostile")).args(["burn", input, "--json"])).json()["receipt"]["fuel"]
            .take();
    assert_eq!(json!([figures["fuel"], figures["concurrency"], figures["engine"]]), json!([fuel, 3, witcell::ENGINE]));
    assert!(figures["p50_us"].as_f64().unwrap() <= figures["p99_us"].as_f64().unwrap());
    let compare = |key: &str, value, flags: &[&str]| {
        let mut baseline = figures.clone();
        baseline[key] = value;
        lab.write("changed.json", baseline.to_string());
        bench(input, &[&["--baseline", "changed.json"], flags].concat())
    };
    let less = json!(fuel.as_u64().unwrap() * 9 / 10);
    assert_eq!(bench(r#"{ "rounds":1000 }"#, &["--baseline", "base.json", "--threshold", "0"]).status, 0);
    assert_eq!(compare("fuel", less.clone(), &["--threshold", "12"]).status, 0);
    let regressed = compare("fuel", less, &[]);
    assert_eq!((regressed.status, &regressed.json()["regressed"]), (1, &json!(true)));
    compare("engine", json!("wasmtime 47"), &[]).fails_saying("made with \"wasmtime 47\"");
    let notes = [json!(null), figures["builder"].clone()].map(|builder| compare("builder", builder, &[]));
    assert_eq!(
        notes.map(|ran| (ran.status, ran.stderr.contains("built Rust and C workers otherwise"))),
        [(0, true), (0, false)]
    );
    compare("format", json!(2), &[]).fails_saying("its format is 2");
    bench(r#"{"rounds": 1}"#, &["--baseline", "base.json"]).fails_saying("another operation or input");
}

#[test]
fn time_in_a_host_call_has_a_row_of_its_own() {
    let lab = Lab::new();
    let flags = ["sdk.nap", r#"{"milliseconds": 500}"#, "--time", "1ms", "--json"];
    assert_eq!(
        run(lab.witcell().arg("profile").arg(guests::rust("probe")).args(flags)).json()[0]["function"],
        "[host] clock.sleep"
    );
}
