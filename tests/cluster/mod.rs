//! Several nodes on one PostgreSQL. These stop the server, so they run one at a time:
//! `tests/cluster/with-services cargo test --test e2e -- --ignored --test-threads 1 cluster`

mod connecting;
mod outages;
mod setup;

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::ErrorCode;

use crate::serve::{Answer, OPERATOR, OWNER, STRANGER, Served};
use crate::support::{Lab, eventually, guests, run};
use crate::workspace::Office;

/// Two servers, with the probe installed as `kv` beside the hostile guest.
fn nodes() -> [Served; 2] {
    let first = Served::new(&[]);
    let second = Served::start(first.lab.peer(), &[]);
    run(first.lab.witcell().arg("install").arg(probe(&first.lab, "1.0.0")).args(["--grant", "all"])).ok();
    [first, second]
}

fn probe(lab: &Lab, version: &str) -> std::path::PathBuf {
    let folder =
        lab.plugin(&guests::rust("probe"), "mode = 'pooled'\ninstances = 8\n[permissions]\noptional = ['storage.kv']");
    let manifest = std::fs::read_to_string(folder.join("plugin.toml")).unwrap();
    std::fs::write(folder.join("plugin.toml"), manifest.replace("test.plugin", "kv").replace("1.0.0", version))
        .unwrap();
    folder
}

async fn kv(node: &Served, operation: &str, input: Value) -> Answer {
    node.ask(OWNER, &format!("POST /v1/plugins/kv/operations/sdk.{operation}"), input.to_string()).await
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn two_nodes_that_race_for_the_last_bytes_of_a_quota_never_pass_it() {
    let nodes = nodes();
    let value = "x".repeat(65_532);
    for round in 0..5 {
        let set = async |key: usize| {
            kv(&nodes[key % 2], "set", json!({ "key": key.to_string(), "value": value })).await.json()
        };
        let answers = join_all((10..50).map(set)).await;
        let refused = answers.iter().filter(|it| it["error"]["details"] == ErrorCode::KvTotalQuotaExceeded.as_str());
        assert_eq!((answers.iter().filter(|it| it["ok"] == true).count(), refused.count()), (16, 24), "{round}");
        let sizes =
            "SELECT (SELECT sum(kv_bytes) FROM witcell.spaces), sum(length(key) + length(value)) FROM witcell.kv";
        assert_eq!(nodes[0].lab.stores().sql(sizes), "1048576|1048576");
        join_all((10..50).map(|key| kv(&nodes[key % 2], "delete", json!({ "key": key.to_string() })))).await;
    }
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn changes_reach_the_other_node_and_stop_its_calls_even_if_it_was_not_listening() {
    let [first, second] = nodes();
    let witcell = |arguments: &[&str]| run(first.lab.witcell().args(arguments)).ok().to_owned();
    let get = async || kv(&second, "get", json!({ "key": "k" })).await.json();
    assert_eq!(kv(&first, "set", json!({ "key": "k", "value": 7 })).await.status, 200);
    assert_eq!(get().await["output"], 7);
    witcell(&["revoke", "kv", "storage.kv"]);
    eventually(async || get().await["error"]["details"] == ErrorCode::PermissionDenied.as_str()).await;
    witcell(&["install", probe(&first.lab, "2.0.0").to_str().unwrap(), "--upgrade", "--grant", "all"]);
    eventually(async || get().await["output"] == 7).await;
    witcell(&["disable", "kv"]);
    eventually(async || get().await["error"]["message"] == "kv is disabled").await;

    let running = second.spin("a").await;
    let cut =
        "SELECT count(pg_terminate_backend(pid)) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'";
    // As after a failover to a replica that was behind, the next revision is one that the nodes have seen.
    first.lab.stores().sql("UPDATE witcell.installations SET revision = revision - 100");
    witcell(&["disable", "test.plugin"]);
    assert_eq!(first.lab.stores().sql(cut), "2");
    assert_eq!(Answer::read(running).await.refusal(), (409, ErrorCode::Cancelled.to_string()));
    // Both versions' packages go, and the other plugin's stays.
    assert_eq!(first.lab.stores().objects(), 3);
    witcell(&["uninstall", "kv"]);
    eventually(async || first.lab.stores().objects() == 1).await;
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn a_call_is_seen_and_cancelled_from_another_node_in_its_own_tenant_only() {
    let [first, second] = nodes();
    let running = first.spin("a").await;
    let state = async |token, line| second.ask(token, line, "").await.json()["state"].clone();
    assert_eq!(state(OPERATOR, "GET /v1/calls/a").await, "running");
    assert_eq!(state(OPERATOR, "GET /v1/calls/b").await, "unknown");
    assert_eq!(state(STRANGER, "POST /v1/calls/a/cancel").await, "unknown");
    assert_eq!(state(OPERATOR, "POST /v1/calls/a/cancel").await, "cancelled");
    assert_eq!(Answer::read(running).await.refusal(), (409, ErrorCode::Cancelled.to_string()));
    assert_eq!(state(OPERATOR, "GET /v1/calls/a").await, "cancelled");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs tests/cluster/with-services"]
async fn skills_that_two_nodes_write_at_once_are_all_kept() {
    let lab = Lab::new();
    let labs = [lab.peer(), lab];
    let offices = join_all(labs.iter().map(Office::new)).await;
    offices[0].ok("skill.create", json!({ "data": { "name": "tea" } })).await;
    let file = |number: usize| json!({ "skill_name": "tea", "path": format!("notes/{number}"), "content": "茶\0", "base_revision": null });
    join_all((0..12).map(|number| offices[number % 2].ok("skill.file.write", file(number)))).await;
    for office in &offices {
        let listed = office.ok("skill.file.list", json!({ "skill_name": "tea", "path": "notes" })).await;
        assert_eq!(listed["entries"].as_array().unwrap().len(), 12);
        assert_eq!(
            office.ok("skill.file.read", json!({ "skill_name": "tea", "path": "notes/0" })).await["content"],
            "茶\0"
        );
    }
    offices[1].ok("skill.delete", json!({ "skill_name": "tea" })).await;
    assert_eq!(offices[0].ok("skill.list", json!({})).await, json!([]));
}
