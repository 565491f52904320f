//! The example, consent, runs and the audit log, from the command line.

use std::fs::File;

use serde_json::{Value, json};

use super::{Office, column, steward};
use crate::support::guests::repository;
use crate::support::{Lab, assert_says, run};

#[tokio::test]
async fn the_example_says_what_is_missing() {
    let (lab, example) = (Lab::new(), repository().join("examples/digest"));
    let call = |arguments: &[&str]| run(lab.witcell().arg("call").arg(&example).args(arguments));
    call(&["learn", &format!("@{}", example.join("policy.json").display()), "--grant", "all", "--build"]).ok();
    Office::new(&lab).await.create("pipeline", json!({ "name": "Desk", "description": "Answers customers" })).await;
    let digest = |grants| call(&["digest", r#"{"query": "退款"}"#, "--grant", grants]);
    let (pipelines, passages) = (["Desk: Answers customers"], ["# 退款政策\n\n购买后七天内可以申请退款。"]);
    assert_eq!(digest("all").json(), json!({ "pipelines": pipelines, "passages": passages, "missing": [] }));
    assert_eq!(
        digest("knowledge.*").json(),
        json!({ "pipelines": [], "passages": passages, "missing": ["pipeline.list"] })
    );
    let partly = digest("pipeline.list,knowledge.base.list");
    assert_eq!(
        partly.json(),
        json!({ "pipelines": pipelines, "passages": [], "missing": ["knowledge.base.retrieve"] })
    );
    let learn = call(&["learn", &format!("@{}", example.join("policy.json").display())]);
    learn.fails_saying("allow it with `--grant knowledge.base.list`");
    assert_eq!(digest("pipeline.list").json()["missing"], json!(["knowledge.base.list", "knowledge.base.retrieve"]));
    digest("pipeline.lst").fails_saying("the nearest is `pipeline.list`");
    // Each of those processes has written its call before it exited.
    assert_eq!(Office::new(&lab).await.ok("stats.basic", Value::Null).await["call_count"], 6);
}

#[test]
fn consent_shows_each_risk_and_sets_the_dangerous_apart() {
    let lab = Lab::new();
    let folder = steward(&lab, &["tool.*", "bot.delete", "pipeline.copy", "provider.update", "plugin.logs"]);
    let install = |answers: &str, role: &str| {
        run(lab
            .witcell()
            .arg("install")
            .arg(&folder)
            .args(["--role", role])
            .stdin(File::open(lab.write("answers", answers)).unwrap()))
    };
    install("y\nn\nn\nn\nn\n", "developer").fails_saying("granting plugin.logs needs a member who has audit.view");
    let installed = install("y\nn\nn\ny\nn\n", "admin");
    assert_says(installed.ok(), "\n  granted: bot.delete, plugin.logs, tool.get, tool.list\n");
    for line in [
        "  asks to read the workspace:\n    plugin.logs (read): Reads the log of an installed plugin.\n",
        "    provider.update (write, may name a server to contact): ",
        "  asks for DANGEROUS operations, which delete things or reach people outside:\n    bot.delete (dangerous): ",
        "Grant the operations that read the workspace (3)? ",
        "Grant the DANGEROUS operation bot.delete? [y/N] Grant provider.update? ",
    ] {
        assert_says(&installed.stderr, line);
    }
}

#[test]
fn a_call_is_bound_to_a_run_by_flag_and_by_control_frame() {
    let lab = Lab::new();
    run(lab.witcell().arg("install").arg(steward(&lab, &["tool.*", "bot.list"])).args(["--grant", "tool.list"])).ok();
    let call = |arguments: &[&str]| {
        run(lab.witcell().args(["call", "test.plugin", "--worker", "main", "--run", "r1"]).args(arguments))
    };
    assert_eq!(call(&["survey", "--run-operations", "tool.list,bot.list"]).json()["offered"], json!(["tool.list"]));
    call(&["call", r#"{"id": "forged\n9 line", "arguments": {}}"#]).ok();
    let invoke =
        json!({ "target": "main", "operation": "typed", "input": { "id": "bot.list" }, "run": { "id": "r2" } });
    let frames = [("control.invoke", &invoke), ("bridge.ready", &Value::Null), ("worker.invoke", &invoke)]
        .map(|(method, params)| format!("{}\n", json!({ "id": method, "method": method, "params": params })));
    let bridge = run(lab
        .witcell()
        .args(["bridge", "test.plugin"])
        .stdin(File::open(lab.write("frames", frames.concat())).unwrap()));
    // Only the host binds runs.
    assert_says(bridge.ok(), "there is no field `run` here");

    let audit = |arguments: &[&str]| run(lab.witcell().arg("audit").args(arguments));
    assert_eq!(column(&audit(&["--json"]).json(), "run_id"), json!(["r1", "r2"]));
    let line = audit(&["test.plugin", "--run", "r1"]).stdout;
    assert_eq!(line.split_once("Z ").unwrap().1, "test.plugin run \"r1\" unknown permission_denied (unknown) {}\n");
    assert_eq!(column(&audit(&["--json", "--limit", "1"]).json(), "operation"), json!(["bot.list"]));
    audit(&["--role", "developer"]).fails_saying("needs a member who has `audit.view`");
}
