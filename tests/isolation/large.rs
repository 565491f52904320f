//! Large values are converted off the guests' threads, and count against their tenant.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use witcell::{CallState, Consent, ErrorCode, Executor, Package, Quotas};

use crate::support::{Lab, assert_says, call, eventually, failed, ok, wat};

const EXECUTORS: [Executor; 2] = [Executor::Inline, Executor::Dedicated(NonZeroUsize::MIN)];

#[tokio::test]
async fn a_large_value_is_read_whole_before_its_guest_goes_on() {
    for executor in EXECUTORS {
        let lab = Lab::new();
        let session =
            lab.builder().executor(executor).build().await.unwrap().load(wat("heavy")).await.unwrap().connect();
        for count in [0, 3, 20_000, 400_000] {
            let numbers = Value::from_iter(0..count);
            assert!(ok(&session, "echo", json!({ "numbers": numbers })).await == numbers, "{count}");
            assert!(ok(&session, "text", json!({ "size": 5 * count })).await == "a".repeat(5 * count), "{count}");
        }
        assert_eq!(ok(&session, "returns", Value::Null).await, 8);
    }
}

/// Everything here shares one thread with the large call, which takes seconds unless it is stopped.
#[tokio::test]
async fn others_run_while_a_large_output_is_encoded_and_it_can_be_cancelled() {
    for executor in EXECUTORS {
        let lab = Lab::new();
        let host = lab.builder().executor(executor).build().await.unwrap();
        let heavy = host.load(wat("heavy")).await.unwrap().connect();
        let modest = host.tenant("modest").unwrap().load(wat("counter")).await.unwrap().connect();
        let large = heavy.call("zeros").request_id("r").json(br#"{"count": 30000000}"#);
        let (outcome, ()) = tokio::join!(biased; large, async {
            for count in 1..=5 {
                assert_eq!(ok(&modest, "count", Value::Null).await, count);
            }
            assert_eq!(heavy.status("r"), CallState::Running);
            heavy.cancel("r");
        });
        failed(outcome.result.map(drop), ErrorCode::Cancelled);
        assert_eq!(ok(&heavy, "zeros", json!({ "count": 2 })).await, json!([0, 0]));
    }
}

#[tokio::test]
async fn inputs_outputs_and_reservations_count_against_the_tenants_memory() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.tenant_memory = 8 << 20).build().await.unwrap();
    let other = host.tenant("other").unwrap();
    let (own, others) =
        (host.load(wat("heavy")).await.unwrap().connect(), other.load(wat("heavy")).await.unwrap().connect());
    let text = async |session, size: usize| call(session, "text", json!({ "size": size })).await.result.map(drop);
    text(&own, 2 << 20).await.unwrap();
    // The guest has room for this, but not together with its copy.
    assert_says(failed(text(&own, 5 << 20).await, ErrorCode::MemoryExceeded).message(), "may hold 8388608 together");

    let held = host.reserve(7 << 20).unwrap();
    assert!(failed(host.reserve(2 << 20).map(drop), ErrorCode::Busy).is_retryable());
    failed(text(&own, 2 << 20).await, ErrorCode::MemoryExceeded);
    text(&others, 2 << 20).await.unwrap();
    drop(held);
    text(&own, 2 << 20).await.unwrap();
}

#[tokio::test]
async fn a_tenants_loaded_plugins_are_capped_and_unused_ones_make_way() {
    let (lab, mut quotas) = (Lab::new(), Quotas::default());
    quotas.loaded_total = 5 << 20;
    let host = lab.builder().quotas(quotas).build().await.unwrap();
    let other = host.tenant("other").unwrap();
    for id in ["a", "b"] {
        lab.write(&format!("{id}/payload/page.html"), id.repeat(3 << 20));
        let page = "[[contributions.workspaces]]\nid = 'w'\nentry = 'payload/page.html'";
        lab.write(&format!("{id}/plugin.toml"), format!("id = '{id}'\nversion = '1.0.0'\n{page}"));
        let package = Package::read(lab.path(id)).unwrap();
        for host in [&host, &other] {
            host.install(&package, Consent::default()).await.unwrap();
        }
    }
    let used = host.plugin("a").await.unwrap();
    assert_says(failed(host.plugin("b").await.map(drop), ErrorCode::Busy).message(), "may take 5242880");
    other.plugin("b").await.unwrap();
    drop(used);
    host.plugin("b").await.unwrap();
}

/// A host function that blocks stands for any step that cannot be interrupted.
#[tokio::test]
async fn a_step_that_does_not_end_holds_up_neither_another_tenant_nor_its_cancellation() {
    let (lab, entered, (release, released)) =
        (Lab::new(), Arc::<AtomicUsize>::default(), std::sync::mpsc::channel::<()>());
    let (count, released) = (entered.clone(), std::sync::Mutex::new(released));
    let builder = lab.builder().executor(EXECUTORS[1]).import_sync("test:host/start", "rounds", move |_, ()| {
        count.fetch_add(1, SeqCst);
        let _ = released.lock().unwrap().recv();
        (1_u64,)
    });
    let host = builder.build().await.unwrap();
    let stuck = host.load(wat("slow-start")).await.unwrap().connect();
    let modest = host.tenant("modest").unwrap().load(wat("counter")).await.unwrap().connect();
    let (outcome, ()) = tokio::join!(stuck.call("count").request_id("r").value(&Value::Null), async {
        eventually(async || entered.load(SeqCst) == 1).await;
        assert_eq!(ok(&modest, "count", Value::Null).await, 1);
        stuck.cancel("r");
    });
    failed(outcome.result, ErrorCode::Cancelled);
    drop(release);
    assert_eq!(ok(&stuck, "count", Value::Null).await, 1);
}
