//! Invoking, status and cancelling.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode};

use super::Bench;
use crate::support::client::{Door, through_every_door};
use crate::support::eventually;

through_every_door!(targets, failures, policies, cancelling);

fn main(operation: &str) -> Value {
    json!({ "target": "main", "operation": operation })
}

fn with(mut params: Value, key: &str, value: impl Into<Value>) -> Value {
    params[key] = value.into();
    params
}

async fn targets(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    assert_eq!(client.ok("worker.invoke", main("count")).await["output"], 1);
    assert_eq!(
        client.ok("worker.invoke", with(main("count"), "target", json!({ "worker_id": "main" }))).await["output"],
        2
    );
    assert_eq!(client.ok("worker.invoke", with(main("grow_first"), "input", json!({ "by": 1 }))).await["output"], 16);
    let input = json!({ "method": "caller", "params": null });
    let own_service = json!({ "target": { "service_id": "test.relay" }, "operation": "relay.run", "input": input });
    assert_eq!(client.ok("worker.invoke", own_service).await["output"], json!({ "ok": true, "result": null }));
}

async fn failures(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let handler = json!({ "target": "door", "operation": "witcell:host/handler#on-event" });
    for (params, code) in [
        (main("absent"), ErrorCode::OperationUnknown),
        (handler, ErrorCode::OperationUnknown),
        (with(main("count"), "target", "absent"), ErrorCode::OperationUnknown),
        (with(main("private"), "target", json!({ "service_id": "test.relay" })), ErrorCode::OperationUnknown),
        (with(main("count"), "target", json!({ "service_id": "test.absent" })), ErrorCode::DependencyMissing),
        (main("burn"), ErrorCode::InputInvalid),
        (main("trap"), ErrorCode::Crashed),
        (with(main("spin"), "timeout_ms", 5), ErrorCode::Timeout),
    ] {
        client.refused("worker.invoke", with(params, "request_id", "r"), code).await;
        assert_eq!(client.ok("worker.status", json!({ "request_id": "r" })).await, json!({ "state": "failed" }));
    }
    client.ok("worker.invoke", with(main("count"), "request_id", "r".repeat(256))).await;
    client
        .refused("worker.invoke", with(main("count"), "request_id", "r".repeat(257)), ErrorCode::InvalidRequest)
        .await;
}

async fn policies(door: Door) {
    let under = |policy: &str| with(main("spin"), "policy", policy);
    let (granted, ungranted) = (Bench::new(door).await, Bench::with(door, Consent::default(), "", |host| host).await);
    granted.client().await.refused("worker.invoke", under("heavy"), ErrorCode::FuelExhausted).await;
    granted.client().await.refused("worker.invoke", under("other"), ErrorCode::PolicyDenied).await;
    ungranted.client().await.refused("worker.invoke", under("heavy"), ErrorCode::PolicyDenied).await;
}

async fn cancelling(door: Door) {
    let bench = Bench::new(door).await;
    let (client, stranger) = (bench.client().await, bench.client().await);
    let id = || json!({ "request_id": "r" });
    let running = client.refused("worker.invoke", with(main("wait_in_host"), "request_id", "r"), ErrorCode::Cancelled);
    tokio::join!(running, async {
        eventually(async || client.ok("worker.status", id()).await["state"] == "running").await;
        client.refused("worker.invoke", with(main("count"), "request_id", "r"), ErrorCode::InvalidRequest).await;
        for method in ["worker.status", "worker.cancel"] {
            assert_eq!(stranger.ok(method, id()).await, json!({ "state": "unknown" }));
        }
        assert_eq!(client.ok("worker.cancel", id()).await, json!({ "state": "cancelled" }));
    });
    assert_eq!(client.ok("worker.status", id()).await, json!({ "state": "cancelled" }));
    client.ok("worker.invoke", with(main("count"), "request_id", "r")).await;
    assert_eq!(client.ok("worker.cancel", id()).await, json!({ "state": "succeeded" }));
}
