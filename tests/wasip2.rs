//! Guests built for `wasm32-wasip2`, which this suite needs. Run it by name:
//! `cargo test --test e2e -- --ignored wasip2`.

use serde_json::json;
use witcell::{ErrorCode, Session};

use crate::support::{Lab, assert_says, call, failed, guests, ok};

async fn session(lab: &Lab, guest: &str) -> Session {
    let component = guests::rust_for(guest, Some("wasm32-wasip2"));
    lab.load(&component, "[permissions]\nrequired = ['storage.kv']").await.connect()
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn the_sdk_works() {
    let lab = Lab::new();
    let session = session(&lab, "probe").await;
    let log = || call(&session, "sdk.log", json!({ "message": "hi", "times": 1 }));
    let (cold, warm) = (log().await.receipt, log().await.receipt);
    assert_eq!(json!(cold.logs), json!([{ "level": "warn", "message": "hi" }]));
    assert_eq!(cold.fuel, warm.fuel);
    ok(&session, "sdk.set", json!({ "key": "k", "value": [1] })).await;
    assert_eq!(ok(&session, "sdk.get", json!({ "key": "k" })).await, json!([1]));
    let panicked = call(&session, "sdk.panic", json!({ "message": "out of tea" })).await;
    assert_says(failed(panicked.result, ErrorCode::Crashed).message(), ": out of tea");
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn a_set_up_with_a_hash_map_runs_at_build_time() {
    crate::setup::check_that_it_runs_at_build_time("seeded", Some("wasm32-wasip2")).await;
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn the_standard_library_works_and_reaches_no_file() {
    let lab = Lab::new();
    let session = session(&lab, "std-only").await;
    let printed = call(&session, "print", json!({ "text": "hi" })).await.receipt.logs;
    assert_eq!(json!(printed), json!([{ "level": "stdout", "message": "hi\n" }]));
    assert!(ok(&session, "nap", json!({ "milliseconds": 20 })).await.as_u64().unwrap() >= 20);
    assert_eq!(ok(&session, "can_read", json!({ "path": lab.write("secret", "x") })).await, false);
}

#[tokio::test]
#[ignore = "needs the wasm32-wasip2 target"]
async fn failures_are_named_without_the_sdk() {
    let lab = Lab::new();
    let session = session(&lab, "std-only").await;
    let error = failed(call(&session, "panic", json!({ "message": "out of tea" })).await.result, ErrorCode::Crashed);
    assert!(error.message().starts_with("the worker panicked at std-only/src/lib.rs:"), "{error}");
    assert!(error.message().ends_with(": out of tea"), "{error}");
    failed(call(&session, "allocate", json!({ "bytes": 1 << 30 })).await.result, ErrorCode::MemoryExceeded);
}
