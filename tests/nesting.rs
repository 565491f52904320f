//! Calls between workers: shared limits, cancelling, and deadlocks.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{CallState, ErrorCode, Plugin, Session};

use crate::support::{Lab, eventually, failed, ok, wat};

const SECOND: &str = "[workers.second]\ncomponent = 'payload/door.wasm'";

async fn plugin(lab: &Lab, slots: u32, rest: &str) -> Plugin {
    let host = lab.bounded(|bounds| bounds.instances = slots).build().await.unwrap();
    host.load(lab.door_plugin("a", rest)).await.unwrap()
}

/// The input that makes a door worker call `operation` of `worker`.
fn via(worker: &str, operation: &str, input: Value) -> Value {
    json!({ "method": "worker.invoke", "params": { "target": worker, "operation": operation, "input": input } })
}

/// The input for calls through each of `workers` in turn.
fn chain(workers: &[&str]) -> Value {
    workers
        .iter()
        .rev()
        .fold(json!({ "method": "caller", "params": null }), |input, worker| via(worker, "relay.run", input))
}

/// The code that the innermost call of a chain failed with, or null.
async fn innermost(session: &Session, worker: &str, input: Value) -> Value {
    let mut answer = session.call("relay.run").worker(worker).value(&input).await.result.unwrap();
    while answer["result"].is_object() {
        answer = answer["result"]["output"].take();
    }
    answer["error"]["code"].take()
}

#[tokio::test]
async fn a_child_spends_its_callers_fuel_and_time() {
    let lab = Lab::new();
    let session = plugin(&lab, 64, "").await.connect();
    let call = || session.call("relay.run");
    let fuel = async |rounds: u32| call().value(&via("main", "burn", json!({ "rounds": rounds }))).await.receipt.fuel;
    let (less, more) = (fuel(1_000_000).await, fuel(2_000_000).await);
    assert_eq!((more - less + 50_000) / 100_000, 50, "five instructions a round");

    let spin = via("main", "spin", Value::Null);
    let starved = call().fuel(1_000_000).value(&spin).await;
    failed(starved.result, ErrorCode::FuelExhausted);
    assert_eq!(starved.receipt.fuel, 1_000_000);
    failed(call().timeout(Duration::from_millis(30)).value(&spin).await.result, ErrorCode::Timeout);
}

#[tokio::test]
async fn the_starts_that_a_call_causes_are_in_its_receipt_and_share_one_bound() {
    let lab = Lab::new();
    let folder = lab.door_plugin("a", "[workers.slow]\ncomponent = 'payload/slow.wasm'\nmode = 'fresh'");
    std::fs::copy(wat("slow-start"), folder.join("payload/slow.wasm")).unwrap();
    let builder = lab.bounded(|bounds| bounds.start_fuel = 10_000_000);
    let host = builder.import_sync("test:host/start", "rounds", |_, ()| (500_000_u64,)).build().await.unwrap();
    let session = host.load(folder).await.unwrap().connect();
    let one = session.call("count").worker("slow").value(&Value::Null).await.receipt.start_fuel;
    assert_eq!(one / 100_000, 35, "seven instructions a round");
    innermost(&session, "door", chain(&[])).await;

    let starts = async |count: usize| {
        let steps = vec![json!(["worker.invoke", via("slow", "count", Value::Null)["params"]]); count];
        let outcome =
            session.call("relay.run").worker("door").value(&json!({ "method": "each", "params": steps })).await;
        (outcome.result.unwrap()["error"]["code"].take(), outcome.receipt.start_fuel)
    };
    assert_eq!(starts(2).await, (Value::Null, 2 * one));
    assert_eq!(starts(40).await, (json!(ErrorCode::FuelExhausted), 10_000_000));
}

#[tokio::test]
async fn a_child_is_cancelled_with_its_caller() {
    let lab = Lab::new();
    let session = plugin(&lab, 64, "").await.connect();
    let mut input = via("main", "wait_in_host", Value::Null);
    input["params"]["request_id"] = "child".into();
    let (outcome, ()) = tokio::join!(session.call("relay.run").request_id("parent").value(&input), async {
        eventually(async || session.status("child") == CallState::Running).await;
        session.cancel("parent");
    });
    failed(outcome.result, ErrorCode::Cancelled);
    assert_eq!(session.status("child"), CallState::Cancelled);
    assert_eq!(ok(&session, "count", Value::Null).await, 1);
}

#[tokio::test]
async fn a_siblings_logs_reach_the_callers_receipt() {
    let lab = Lab::new();
    let session = plugin(&lab, 64, SECOND).await.connect();
    let input = via("second", "relay.run", json!({ "method": "log", "params": { "message": "from below" } }));
    let logs = session.call("relay.run").worker("door").value(&input).await.receipt.logs;
    assert_eq!(json!(logs), json!([{ "level": "info", "message": "from below" }]));
}

#[tokio::test]
async fn a_cycle_or_a_pool_full_of_callers_is_busy_at_once() {
    let lab = Lab::new();
    let (busy, pooled) =
        (Value::from(ErrorCode::Busy.as_str()), |count| format!("mode = 'pooled'\ninstances = {count}"));
    for (slots, manifest, workers, expected) in [
        (64, SECOND.into(), &["second"][..], &Value::Null),
        (64, SECOND.into(), &["door"], &busy),
        (64, SECOND.into(), &["second", "door"], &busy),
        (64, pooled(3), &["door"; 2], &Value::Null),
        (64, pooled(3), &["door"; 3], &busy),
        (3, pooled(8), &["door"; 2], &Value::Null),
        (3, pooled(8), &["door"; 3], &busy),
        (64, pooled(32), &["door"; 15], &Value::Null),
        (64, pooled(32), &["door"; 16], &busy),
    ] {
        let session = plugin(&lab, slots, &manifest).await.connect();
        assert_eq!(innermost(&session, "door", chain(workers)).await, *expected, "{manifest} {workers:?}");
    }
}

#[tokio::test]
async fn of_two_calls_that_need_each_other_one_is_busy_and_the_other_goes_on() {
    let lab = Lab::new();
    let session = plugin(&lab, 64, SECOND).await.connect();
    // Long enough to take several slices, so that both are running before either calls.
    let slow = |worker| {
        let mut input = chain(&[worker]);
        input["params"]["padding"] = vec![0; 100_000].into();
        input
    };
    let codes: [Value; 2] =
        tokio::join!(innermost(&session, "door", slow("second")), innermost(&session, "second", slow("door"))).into();
    assert_eq!(codes.iter().filter(|code| code.is_null()).count(), 1, "{codes:?}");
    assert!(codes.contains(&ErrorCode::Busy.as_str().into()), "{codes:?}");
}

#[tokio::test]
async fn a_child_waits_for_a_worker_that_is_merely_occupied() {
    let lab = Lab::new();
    let session = plugin(&lab, 64, "").await.connect();
    let mut input = via("main", "count", Value::Null);
    input["params"]["request_id"] = "child".into();
    let occupying = session.call("wait_in_host").request_id("first").value(&Value::Null);
    let (_, answer, ()) = tokio::join!(biased; occupying, ok(&session, "relay.run", input), async {
        eventually(async || session.status("child") == CallState::Queued).await;
        session.cancel("first");
    });
    assert_eq!(answer["result"]["output"], 1);
}
