//! `Host::define`.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use witcell::{Error, ErrorCode, Executor, Host, HostAnswer, HostBuilder, HostRequest, Result, Run, Session};

use super::{LOOKUP, gold, order, quote, shopper};
use crate::support::{Lab, assert_says, call, details, eventually, failed, guests, ok};

async fn nothing(request: HostRequest) -> Result<HostAnswer> {
    Ok(request.answer(&Value::Null))
}

async fn session<F>(lab: &Lab, host: HostBuilder, lookup: impl Fn(HostRequest) -> F + Send + Sync + 'static) -> Session
where
    F: Future<Output = Result<HostAnswer>> + Send + 'static,
{
    let host = host.define(LOOKUP, Some("shop.customers"), lookup).define("*", None, nothing).permission("shop.taxes");
    host.build().await.unwrap().tenant("acme").unwrap().load(shopper(lab)).grant_all().await.unwrap().connect()
}

#[tokio::test]
async fn an_import_can_be_defined_after_its_plugin_is_loaded() {
    let (lab, component) = (Lab::new(), guests::rust("shopper"));
    let host = lab.host().await;
    let earlier = host.load(&component).await.unwrap().connect();
    let refusal = failed(call(&earlier, "price", order()).await.result, ErrorCode::DependencyMissing);
    assert_eq!(details(&refusal), json!({ "reason": "import_missing", "import": "test:shop/customers@1.0.0#lookup" }));
    host.define("*", None, nothing).unwrap();
    host.define("test:shop/customers", Some("shop.customers"), async |request| Ok(request.answer(&gold()))).unwrap();
    assert_says(failed(host.define("*", None, nothing), ErrorCode::InvalidRequest).message(), "defined already");
    let session = host.load(&component).grant("shop.customers").await.unwrap().connect();
    assert_eq!(ok(&session, "price", order()).await, quote());
    // The more specific name wins for it too.
    failed(call(&earlier, "price", order()).await.result, ErrorCode::PermissionDenied);
}

#[tokio::test]
async fn a_function_knows_its_caller_its_run_and_the_calls_data() {
    for executor in [Executor::Inline, Executor::Dedicated(1.try_into().unwrap())] {
        let (lab, run) = (Lab::new(), Run::new("run-1", &["bot.list"]).unwrap());
        let session = session(&lab, lab.builder().executor(executor), async |request| {
            let caller = request.caller();
            caller
                .data::<OnceLock<Value>>()
                .unwrap()
                .set(json!([caller.tenant(), caller.plugin_id(), caller.run_id()]))
                .unwrap();
            Ok(request.answer(&gold()))
        })
        .await;
        let seen = Arc::new(OnceLock::<Value>::new());
        assert_eq!(session.call("price").run(&run).data(seen.clone()).value(&order()).await.result.unwrap(), quote());
        assert_eq!(seen.get().unwrap(), &json!(["acme", "test.plugin", "run-1"]));
    }
}

#[tokio::test]
async fn a_failure_or_a_panic_fails_that_call_alone() {
    let (lab, calls) = (Lab::new(), AtomicUsize::new(0));
    let lookup = move |request: HostRequest| {
        let turn = calls.fetch_add(1, SeqCst);
        async move {
            match turn {
                0 => Err(Error::new(ErrorCode::Busy, "the database is busy")),
                1..=9 => panic!("hunter2"),
                _ => Ok(request.answer(&gold())),
            }
        }
    };
    let session = session(&lab, lab.builder(), lookup).await;
    let error = failed(call(&session, "price", order()).await.result, ErrorCode::RequestFailed);
    assert_says(&std::error::Error::source(&error).unwrap().to_string(), "the database is busy");
    assert!(error.is_retryable());
    for _ in 1..=9 {
        let error = failed(call(&session, "price", order()).await.result, ErrorCode::RequestFailed);
        assert_eq!(error.message(), "the host function `customers.lookup` has failed");
    }
    assert_eq!(ok(&session, "price", order()).await, quote());
}

#[tokio::test]
async fn cancelling_a_call_drops_its_function() {
    let (lab, held) = (Lab::new(), Arc::new(()));
    let weak = Arc::downgrade(&held);
    let lookup = move |_| {
        let held = weak.upgrade();
        async move { (pending().await, held).0 }
    };
    let session = session(&lab, lab.builder(), lookup).await;
    let cancel = async {
        eventually(async || Arc::strong_count(&held) == 2).await;
        session.cancel("a");
    };
    let (outcome, ()) = tokio::join!(session.call("price").request_id("a").value(&order()), cancel);
    failed(outcome.result, ErrorCode::Cancelled);
    assert_eq!((Arc::strong_count(&held), outcome.receipt.host_calls.get("customers.lookup")), (1, 1));
}

#[tokio::test]
async fn each_call_of_a_function_costs_fuel() {
    let lab = Lab::new();
    let session = session(&lab, lab.builder(), nothing).await;
    let outcome = session.call("pings").fuel(1_000_000).value(&json!({ "times": u32::MAX })).await;
    failed(outcome.result, ErrorCode::FuelExhausted);
    assert!((100..10_000).contains(&outcome.receipt.host_calls.get("odds.ping")), "{:?}", outcome.receipt);
}

#[tokio::test]
async fn a_function_that_calls_a_plugin_spends_the_waiting_calls_fuel() {
    let (lab, inner) = (Lab::new(), Arc::new(OnceLock::<Session>::new()));
    let own = Arc::downgrade(&inner);
    let lookup = move |request: HostRequest| {
        let session = own.upgrade().unwrap().get().unwrap().clone();
        async move {
            session.call("sieve").within(&request).value(&json!({ "limit": 100_000 })).await.result?;
            Ok(request.answer(&gold()))
        }
    };
    let session = session(&lab, lab.builder(), lookup).await;
    inner.get_or_init(|| session.clone());
    let sieve = call(&session, "sieve", json!({ "limit": 100_000 })).await.receipt.fuel;
    let outcome = call(&session, "price", order()).await;
    assert_eq!((outcome.result.unwrap(), outcome.receipt.fuel / sieve), (quote(), 1));
    failed(session.call("price").fuel(sieve / 2).value(&order()).await.result, ErrorCode::FuelExhausted);
}

#[tokio::test]
async fn a_recording_replays_on_a_host_without_the_function() {
    let lab = Lab::new();
    let session = session(&lab, lab.builder().record(1 << 20), async |request| Ok(request.answer(&gold()))).await;
    let receipt = call(&session, "price", order()).await.receipt;
    let recording = lab.write("price.rec", receipt.recording().unwrap().to_bytes().unwrap());
    let ran = crate::support::run(lab.witcell().arg("replay").arg(recording));
    assert_eq!(ran.ok().parse::<Value>().unwrap(), quote());
    assert_says(&ran.stderr, &format!("{} fuel", receipt.fuel));
}

#[tokio::test]
async fn a_host_in_memory_stores_values_and_refuses_a_shared_store() {
    let host = Host::in_memory().define("*", None, nothing).build().await.unwrap();
    let session = host.load(guests::rust("shopper")).grant("storage.kv").await.unwrap().connect();
    assert_eq!([ok(&session, "count", Value::Null).await, ok(&session, "count", Value::Null).await], [1, 2]);
    let refusal = failed(Host::in_memory().blobs("s3://bucket").build().await.map(drop), ErrorCode::InvalidRequest);
    assert_eq!(refusal.message(), "a host with a shared store needs a home folder too");
}
