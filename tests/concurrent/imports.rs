//! The async forms of our imports, and async host functions by name.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Barrier;
use witcell::{ErrorCode, Follow};

use super::flow;
use crate::support::server::Server;
use crate::support::{Lab, assert_says, call, eventually, failed, guests, ok, unbase64, wat};

#[tokio::test]
async fn ten_fetches_run_at_once_and_each_needs_its_grant() {
    let (lab, all) = (Lab::new(), Arc::new(Barrier::new(10)));
    let host = lab.builder().answer_fetches(move |_| {
        let all = all.clone();
        async move { Ok((all.wait().await, http::Response::new(Vec::new())).1) }
    });
    let session =
        host.build().await.unwrap().load(guests::rust("flow")).grant("host:example.com").await.unwrap().connect();
    let urls = [vec!["https://example.com/"; 10], vec!["https://example.org/"]].concat();
    let outcome = call(&session, "fetch_all", json!({ "urls": urls })).await;
    let mut answers = outcome.result.unwrap().as_array().unwrap().clone();
    assert_says(answers.pop().unwrap()["err"].as_str().unwrap(), "PLUGIN_WORKSPACE_PERMISSION_DENIED");
    assert_eq!((answers, outcome.receipt.host_calls.get("net_async.fetch")), (vec![json!({ "ok": 200 }); 10], 11));
    let denied = failed(
        call(&flow(&Lab::new()).await, "store", json!({ "count": 1 })).await.result,
        ErrorCode::WorkerRequestFailed,
    );
    assert_says(denied.message(), "PLUGIN_WORKSPACE_PERMISSION_DENIED");
}

#[tokio::test]
async fn a_response_is_read_as_it_arrives_and_ends_with_the_call() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let host = lab.builder().allow_addresses(|address| address.is_loopback()).build().await.unwrap();
    let session = host.load(guests::rust("flow")).grant("host:127.0.0.1").await.unwrap().connect();
    let url = |path| json!({ "url": server.url(path) });
    let whole = call(&session, "read", url("gzip/300000")).await;
    assert_eq!((unbase64(&whole.result.unwrap()).len(), whole.receipt.fuel > 600_000), (300_000, true));
    failed(call(&session, "read", url("corrupt")).await.result, ErrorCode::WorkerRequestFailed);

    let (feed, mut updates) = Follow::ITEMS.channel();
    let (outcome, first) =
        tokio::join!(session.call("read").feed(feed).value(&url("events")), async move { json!(updates.next().await) });
    assert!(unbase64(&first["item"]).starts_with(b"data: "), "{first}");
    failed(outcome.result, ErrorCode::Cancelled);

    let hanging = || server.counts.hanging.load(std::sync::atomic::Ordering::SeqCst);
    let call = session.call("fetch_all").request_id("a").value(&json!({ "urls": vec![server.url("hang"); 3] }));
    let (outcome, _) = tokio::join!(call, async { (eventually(async || hanging() >= 3).await, session.cancel("a")) });
    failed(outcome.result, ErrorCode::Cancelled);
    eventually(async || hanging() == 0).await;
}

#[tokio::test]
async fn calls_to_other_workers_run_at_once_within_their_callers_fuel() {
    let lab = Lab::new();
    let folder = lab.plugin(&guests::rust("flow"), "[workers.other]\ncomponent = 'payload/other.wat'\nmode = 'pooled'");
    std::fs::copy(wat("tasks"), folder.join("payload/other.wat")).unwrap();
    let session = lab.host().await.load(folder).await.unwrap().connect();
    let nest = async |operation, times| {
        session.call("nest").fuel(32_000_000).value(&json!({ "operation": operation, "times": times })).await
    };
    assert_eq!(nest("empty", 40).await.result.unwrap(), json!(vec!["null"; 40]));
    let outcome = nest("spin", 16).await;
    assert!((16_000_000..=32_000_000).contains(&outcome.receipt.fuel), "{}", outcome.receipt.fuel);
    let outcome = nest("spin", 4).await;
    assert_eq!(outcome.result.unwrap().to_string().matches("PLUGIN_WORKER_FUEL_EXHAUSTED").count(), 4);
}

/// Passes its stream to its import, and returns the one that it gets.
const RELAY: &str = r#"(component
  (type $texts (stream string))
  (import "rewrite" (func $rewrite async (param "times" u8) (param "texts" $texts) (result $texts)))
  (core func $rewrite (canon lower (func $rewrite)))
  (core module $m (import "" "rewrite" (func $rewrite (param i32 i32) (result i32)))
    (func (export "relay") (param i32) (result i32) (call $rewrite (i32.const 2) (local.get 0))))
  (core instance $i (instantiate $m (with "" (instance (export "rewrite" (func $rewrite))))))
  (func (export "relay") async (param "texts" $texts) (result $texts) (canon lift (core func $i "relay"))))"#;

#[tokio::test]
async fn a_host_function_by_name_gets_and_gives_streams_as_lists() {
    let lab = Lab::new();
    let (host, input) = (lab.host().await, json!({ "texts": ["a", "茶"] }));
    let session = host.load(lab.write("relay.wat", RELAY)).await.unwrap().connect();
    failed(call(&session, "relay", input.clone()).await.result, ErrorCode::DependencyMissing);
    let rewrite = async |request: witcell::HostRequest| {
        let given: Value = json!(request.arguments());
        Ok(request.answer(&json!([given["times"].to_string(), given["texts"][1]])))
    };
    host.define("rewrite", None, rewrite).unwrap();
    assert_eq!(ok(&session, "relay", input).await, json!(["2", "茶"]));
}
