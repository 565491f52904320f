//! Two servers under load. They share a home folder, or under `tests/cluster/with-services` PostgreSQL.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use futures_util::future::join_all;
use serde_json::Value;
use witcell::Package;

use super::sleepy;
use crate::serve::{OWNER, Served};
use crate::support::{Lab, eventually};

#[tokio::test]
async fn a_hundred_upgrades_under_load_drop_no_call_and_usage_is_the_sum_of_the_receipts() {
    let first = Served::start(Lab::new(), &[]);
    let second = match first.lab.shared {
        Some(_) => Served::start(first.lab.peer(), &[]),
        None => Served::run(Lab::local(), first.lab.witcell(), &[]),
    };
    let (nodes, is_done) = ([first, second], AtomicBool::new(false));
    let rest = "mode = 'pooled'\ninstances = 2\n[permissions]\nrequired = ['storage.kv']";
    let package = |number: u32| Package::read(sleepy(&nodes[0].lab, number % 7, rest)).unwrap().to_archive(None);
    assert_eq!(nodes[0].ask(OWNER, "POST /v1/plugins?grant=all", package(0)).await.status, 200);
    let upgrade = async {
        for number in 1..=100 {
            let node = &nodes[number as usize % 2];
            let answer = match number % 5 {
                0 => node.ask(OWNER, "POST /v1/plugins/test.plugin/rollback", "").await,
                _ => node.ask(OWNER, "POST /v1/plugins?upgrade=true", package(number)).await,
            };
            assert_eq!(answer.status, 200, "{}", answer.body);
            let line = "POST /v1/plugins/test.plugin/operations/version";
            assert_eq!(format!("{}.0.0", node.ask(OWNER, line, "").await.json()["output"]), answer.json()["version"]);
        }
        is_done.store(true, SeqCst);
    };
    let caller = async |number: usize| {
        let mut answers = Vec::new();
        while !is_done.load(SeqCst) {
            let answer = nodes[number % 2].ask(OWNER, "POST /v1/plugins/test.plugin/operations/wait", "").await;
            assert_eq!(answer.status, 200, "{}", answer.body);
            answers.push(answer.json());
        }
        answers
    };
    let answers = tokio::join!(upgrade, join_all((0..8).map(caller))).1.concat();
    assert_eq!(BTreeSet::from_iter(answers.iter().map(|it| it["output"].as_u64())).len(), 7);
    let each =
        nodes[0].ask(OWNER, "POST /v1/plugins/test.plugin/operations/version", "").await.json()["receipt"]["fuel"]
            .as_u64()
            .unwrap();
    let fuel: u64 = answers.iter().map(|it| it["receipt"]["fuel"].as_u64().unwrap()).sum();
    eventually(async || usage(&nodes[0]).await == [answers.len() as u64 + 101, 0, fuel + 101 * each]).await;
}

/// Calls, failures and fuel.
async fn usage(node: &Served) -> [u64; 3] {
    let rows: Vec<Value> = serde_json::from_value(node.ask(OWNER, "GET /v1/usage", "").await.json()).unwrap();
    ["calls", "failed", "fuel"].map(|key| rows.iter().map(|row| row[key].as_u64().unwrap()).sum())
}
