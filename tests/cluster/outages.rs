//! Nodes and the database, killed while they are in use.

use std::cell::{Cell, RefCell};
use std::process::Command;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{kv, nodes};
use crate::serve::{OWNER, Served};
use crate::support::stores::variable;
use crate::support::{assert_says, eventually, run};

pub async fn postgres(arguments: &'static [&str]) {
    let control = move || Command::new(format!("{}/pg_ctl", variable("SERVICES"))).args(arguments).status().unwrap();
    assert!(tokio::task::spawn_blocking(control).await.unwrap().success());
}

/// Whether it was acknowledged. The node may die at any point.
async fn write(node: &Served, key: u32) -> bool {
    let body = json!({ "key": key.to_string(), "value": key }).to_string();
    let head = format!("host: {}\r\nauthorization: Bearer {OWNER}\r\ncontent-length: {}", node.address, body.len());
    let attempt = async {
        let (mut stream, mut answer) = (tokio::net::TcpStream::connect(&node.address).await?, String::new());
        stream
            .write_all(format!("POST /v1/plugins/kv/operations/sdk.set HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes())
            .await?;
        stream.read_to_string(&mut answer).await.map(|_| answer.starts_with("HTTP/1.0 200"))
    };
    attempt.await.unwrap_or_default()
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn neither_a_killed_node_nor_a_crashed_database_loses_an_acknowledged_write() {
    let nodes = nodes();
    let (next, is_over, acknowledged) = (Cell::new(0), Cell::new(false), RefCell::new(Vec::new()));
    let writers = join_all((0..8).map(async |writer| {
        while !is_over.get() {
            let key = next.replace(next.get() + 1);
            match write(&nodes[writer % 2], key).await {
                true => acknowledged.borrow_mut().push(key),
                false => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            }
        }
    }));
    let progress = async || {
        let goal = acknowledged.borrow().len() + 200;
        eventually(async || acknowledged.borrow().len() > goal).await;
    };
    let troubles = async {
        for _ in 0..3 {
            progress().await;
            postgres(&["restart", "-m", "immediate"]).await;
        }
        progress().await;
        run(Command::new("kill").args(["-9", &nodes[0].process.id().to_string()])).ok();
        progress().await;
        is_over.set(true);
    };
    tokio::join!(writers, troubles);
    let stores = nodes[1].lab.stores();
    let stored: Vec<u32> =
        stores.sql("SELECT key FROM witcell.kv WHERE key = value").lines().flat_map(str::parse).collect();
    assert_eq!(Vec::from_iter(acknowledged.take().into_iter().filter(|key| !stored.contains(key))), [0; 0]);
    let drift = "SELECT (SELECT sum(kv_bytes) FROM witcell.spaces) - sum(length(key) + length(value)) FROM witcell.kv";
    assert_eq!(stores.sql(drift), "0");
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn without_its_database_a_node_refuses_calls_and_then_recovers() {
    let [node, _] = nodes();
    // It needs no storage, so only the grants are in doubt.
    let call = async || kv(&node, "context", Value::Null).await;
    let health = async || node.raw("GET /healthz", "").await.status;
    assert_eq!((call().await.status, health().await), (200, 200));
    postgres(&["stop", "-m", "fast"]).await;
    let listing = node.ask(OWNER, "GET /v1/plugins", "").await;
    eventually(async || call().await.status != 200).await;
    let (refused, unhealthy) = (call().await, health().await);
    let hurried = node.ask(OWNER, "POST /v1/plugins/test.plugin/operations/count?timeout_ms=1000", "").await;
    let starting = run(node.lab.witcell().arg("list"));
    postgres(&["start"]).await;

    for answer in [&listing, &refused, &hurried] {
        assert_eq!(answer.refusal(), (503, witcell::ErrorCode::RequestFailed.to_string()));
        assert_eq!(answer.json()["error"]["retryable"], true);
    }
    assert_says(&refused.body, "has not confirmed its grants");
    starting.fails_saying("the database is not available");
    assert_eq!(unhealthy, 503);
    eventually(async || health().await == 200).await;
    assert_eq!(kv(&node, "set", json!({ "key": "k", "value": 1 })).await.status, 200);
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn a_call_waits_for_a_frozen_database_no_longer_than_its_time_out() {
    let [node, _] = nodes();
    let select = "SELECT string_agg(pid::text, ' ') FROM pg_stat_activity WHERE application_name = 'witcell'";
    let server = std::fs::read_to_string(format!("{}/pg/postmaster.pid", variable("SERVICES"))).unwrap();
    let processes = format!("{} {}", server.lines().next().unwrap(), node.lab.stores().sql(select));
    let signal = |name| run(Command::new("kill").arg(name).args(processes.split(' ')));
    signal("-STOP");
    let answer = node.ask(OWNER, "POST /v1/plugins/test.plugin/operations/count?timeout_ms=1000", "").await;
    signal("-CONT");
    assert_eq!(answer.refusal(), (503, witcell::ErrorCode::RequestFailed.to_string()));
    assert_says(&answer.body, "no answer within 1s");
}
