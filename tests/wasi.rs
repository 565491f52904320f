//! WASI is there, with nothing ambient.

use serde_json::{Value, json};
use witcell::ErrorCode;

use crate::support::{Lab, call, failed, guests, ok};

#[tokio::test]
async fn there_are_no_files_variables_arguments_or_sockets() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    assert_eq!(ok(&session, "system.surroundings", Value::Null).await, json!([]));
    let errors = ok(&session, "system.network", Value::Null).await;
    assert_eq!(errors, json!(["access-denied", "access-denied", "permanent-resolver-failure"]));
}

#[tokio::test]
async fn printing_goes_to_the_receipt_and_is_charged_even_when_cut() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let print = |text: &[u8], times: u32, to_stderr: bool| {
        call(&session, "system.print", json!({ "text": text, "times": times, "to_stderr": to_stderr }))
    };
    let receipt = print(b"ab", 2, false).await.receipt;
    assert_eq!(json!(receipt.logs), json!([{ "level": "stdout", "message": "abab" }]));
    // Getting the stream, two writes, and dropping it.
    assert_eq!(receipt.host_calls.get("wasi"), 4);
    assert_eq!(
        json!(print(b"\xff", 1, true).await.receipt.logs),
        json!([{ "level": "stderr", "message": "\u{fffd}" }])
    );

    let flood = print(&[b'x'; 4096], 1000, false).await;
    flood.result.unwrap();
    assert_eq!((flood.receipt.logs[0].message.len(), flood.receipt.logs_cut), (64 << 10, true));
    assert!(flood.receipt.fuel > 4096 * 1000);
}

#[tokio::test]
async fn random_bytes_differ_and_are_bounded() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let random = |bytes: u64| session.call("system.random").typed::<_, (Vec<u8>,)>((bytes,));
    assert_ne!(random(16).await.result.unwrap(), random(16).await.result.unwrap());
    let most = random(1 << 20).await;
    assert_eq!(most.result.unwrap().0.len(), 1 << 20);
    assert!(most.receipt.fuel > 1 << 20);
    failed(random((1 << 20) + 1).await.result, ErrorCode::PayloadTooLarge);
}

#[tokio::test]
async fn host_handles_are_bounded() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let outcome = call(&session, "system.leak_handles", Value::Null).await;
    failed(outcome.result, ErrorCode::MemoryExceeded);
    assert!(outcome.receipt.host_calls.get("wasi") <= 10_001);
}

#[tokio::test]
async fn polling_is_charged_by_the_length_of_the_list() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let outcome = call(&session, "system.poll", json!({ "entries": 1000 })).await;
    assert_eq!(outcome.result.unwrap(), 1000);
    assert!(outcome.receipt.fuel > 100 * 1000);
}
