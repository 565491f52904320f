//! What `witcell build` runs of a Rust worker's start-up code.

use std::fs;

use serde_json::{Value, json};
use witcell::Host;

use crate::support::{Lab, Ran, assert_says, call, guests, run};

/// Builds the template with `setup` as the body of its set-up. Its operation returns what that has returned.
fn build(lab: &Lab, name: &str, setup: &str, target: Option<&str>) -> Ran {
    run(lab.witcell().args(["new", name])).ok();
    let source = format!(
        "use std::sync::LazyLock;
         static TEXT: LazyLock<String> = LazyLock::new(|| {{ {setup} }});
         witcell_guest::setup!(|| LazyLock::force(&TEXT));
         witcell_guest::worker!(Worker);
         struct Worker;
         impl Guest for Worker {{
             fn greet(_: String) -> Result<String, String> {{ Ok(TEXT.clone()) }}
         }}"
    );
    fs::write(lab.path(name).join("worker/src/lib.rs"), source).unwrap();
    let mut command = lab.witcell();
    command.args(["build", name]).env("CARGO_TARGET_DIR", guests::scratch("guest-target"));
    run(command.envs(target.map(|target| ("WITCELL_RUST_TOOLCHAIN", target))))
}

/// The output of the first call, and the fuel that it and the start took together.
async fn first_call(host: &Host, lab: &Lab, name: &str) -> (Value, u64) {
    let session = host.load(lab.path(name)).await.unwrap().connect();
    let outcome = call(&session, "greet", json!({ "name": "" })).await;
    (outcome.result.unwrap(), outcome.receipt.start_fuel + outcome.receipt.fuel)
}

pub async fn check_that_it_runs_at_build_time(name: &str, target: Option<&str>) {
    let lab = Lab::new();
    let setup = "std::collections::HashSet::<u32>::from_iter((0..100_000).map(|n| n % 777)).len().to_string()";
    let built = build(&lab, name, setup, target);
    assert!(built.status == 0 && !built.stderr.contains("set-up will run"), "{}", built.stderr);
    let (output, fuel) = first_call(&lab.host().await, &lab, name).await;
    assert!(output == "777" && fuel < 10_000, "{output} for {fuel} fuel");
}

#[tokio::test]
async fn a_set_up_runs_at_build_time() {
    check_that_it_runs_at_build_time("early", None).await;
}

#[tokio::test]
async fn a_set_up_that_calls_the_host_runs_as_each_instance_starts() {
    let lab = Lab::new();
    let built = build(&lab, "late", "witcell_guest::context::plugin_id()", None);
    built.ok();
    assert_says(&built.stderr, "will run as each instance starts: it calls `witcell:host/context@1.0.0#plugin-id`");
    assert_eq!(first_call(&lab.host().await, &lab, "late").await.0, "com.example.late");
}

#[test]
fn a_set_up_that_panics_fails_the_build() {
    let built = build(&Lab::new(), "panics", r#"panic!("out of tea")"#, None);
    built.fails_saying("its set-up panicked at src/lib.rs:2:");
    built.fails_saying(": out of tea");
}
