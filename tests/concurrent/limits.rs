//! Fuel, time and memory, while tasks wait, yield, multiply or flood. `stopping.rs` cancels them.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{ErrorCode, Follow};

use super::flow;
use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

#[tokio::test]
async fn each_way_to_go_on_for_ever_meets_a_limit() {
    let lab = Lab::new();
    let session = lab.session(&wat("tasks")).await;
    for (name, fuel, code, words) in [
        ("yield", 1000, ErrorCode::FuelExhausted, "1000 units"),
        ("spin", 1_000_000, ErrorCode::FuelExhausted, "units"),
        ("flood", 1_000_000, ErrorCode::FuelExhausted, "units"),
        ("flood", u64::MAX, ErrorCode::PayloadTooLarge, "the output is larger"),
        ("deadlock", u64::MAX, ErrorCode::Crashed, "deadlock"),
        ("threads", u64::MAX, ErrorCode::MemoryExceeded, "and the limit is 268435456"),
        ("sets", u64::MAX, ErrorCode::MemoryExceeded, "too many handles"),
        ("outside", u64::MAX, ErrorCode::Crashed, "malformed item"),
    ] {
        assert_says(failed(session.call(name).fuel(fuel).value(&Value::Null).await.result, code).message(), words);
        assert_eq!(ok(&session, "count", Value::Null).await, 1, "{name}");
    }
}

#[tokio::test]
async fn a_reader_that_never_reads_holds_the_guest_until_its_deadline() {
    let lab = Lab::new();
    let (session, (feed, mut updates)) = (lab.session(&wat("tasks")).await, Follow::ITEMS.channel());
    ok(&session, "count", Value::Null).await;
    let outcome = session.call("flood").timeout(Duration::from_millis(500)).feed(feed).value(&Value::Null).await;
    failed(outcome.result, ErrorCode::Timeout);
    let mut waiting = 0;
    while updates.next().await.is_some() {
        waiting += 1;
    }
    assert_eq!(waiting, 4);
}

#[tokio::test]
async fn tasks_that_outlive_their_result_end_with_the_call() {
    let lab = Lab::new();
    for (session, name) in [(flow(&lab).await, "linger"), (lab.session(&wat("tasks")).await, "yield_after")] {
        assert_eq!([ok(&session, "count", Value::Null).await, ok(&session, "count", Value::Null).await], [1, 2]);
        assert_eq!(
            (ok(&session, name, Value::Null).await, ok(&session, "count", Value::Null).await),
            (Value::Null, json!(1))
        );
    }
}

#[tokio::test]
async fn async_and_plain_workers_share_the_slots_and_the_cache() {
    let lab = Lab::cold();
    for _ in 0..2 {
        let host = lab.bounded(|bounds| bounds.instances = 1).build().await.unwrap();
        let (plain, tasks) =
            (host.load(wat("counter")).await.unwrap().connect(), host.load(wat("tasks")).await.unwrap().connect());
        for session in [&plain, &tasks, &plain, &tasks] {
            assert_eq!(ok(session, "count", Value::Null).await, 1);
        }
    }
    let entries = || std::fs::read_dir(lab.home().join("cache")).unwrap().count();
    let (before, host) = (entries(), lab.builder().compiler(witcell::Compiler::new("/absent")).build().await.unwrap());
    assert_eq!(
        (ok(&host.load(wat("tasks")).await.unwrap().connect(), "empty", Value::Null).await, entries()),
        (Value::Null, before)
    );
}

#[tokio::test]
async fn host_calls_in_flight_are_bounded() {
    let lab = Lab::new();
    let session = lab.host().await.load(guests::rust("flow")).grant("storage.kv").await.unwrap().connect();
    assert_eq!(ok(&session, "store", json!({ "count": 100 })).await, 4950);
    let refusal = failed(call(&session, "store", json!({ "count": 300 })).await.result, ErrorCode::MemoryExceeded);
    assert_says(refusal.message(), "more than 256 host calls");
}
