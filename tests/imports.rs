//! The context, the clock, and imports of a host's own.

use std::time::SystemTime;

use serde_json::{Value, json};
use witcell::Caller;

use crate::support::{Lab, call, guests, ok, wat};

#[tokio::test]
async fn the_context_is_that_of_the_call_being_served() {
    let lab = Lab::new();
    let folder = lab.plugin(&guests::rust("probe"), "policies.slow = {}\n[permissions]\noptional = ['storage.kv']");
    let plugin = lab.host().await.tenant("团队").unwrap().load(folder).grant_all().await.unwrap();
    for session in [plugin.connect(), plugin.connect()] {
        let expected = json!({
            "plugin_id": "test.plugin",
            "tenant_id": "团队",
            "instance_id": session.id(),
            "granted_permissions": ["storage.kv"],
        });
        assert_eq!(ok(&session, "sdk.context", Value::Null).await, expected);
    }
}

#[tokio::test]
async fn the_clock_tells_the_time_and_sleeps() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("probe")).await;
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let before = now();
    let ((slept, today),): ((u32, u64),) = session.call("sdk.nap").typed((20_u32,)).await.result.unwrap();
    assert!(slept >= 20 && (before..=now()).contains(&today));
}

#[tokio::test]
async fn a_host_adds_imports_and_permissions_of_its_own() {
    let lab = Lab::new();
    let lookup = |caller: Caller, (item,): (u32,)| async move {
        assert_eq!((caller.plugin_id(), caller.tenant()), ("test.plugin", "default"));
        tokio::task::yield_now().await;
        (caller.require("shop.prices").map_or(0, |()| item * 100),)
    };
    let host = lab
        .builder()
        .permission("shop.prices")
        .import("acme:shop/prices@1.0.0", "lookup", lookup)
        .build()
        .await
        .unwrap();
    let folder = lab.plugin(&wat("shop"), "[permissions]\noptional = ['shop.prices']");

    let granted = host.load(&folder).grant("shop.prices").await.unwrap().connect();
    let outcome = call(&granted, "price", json!({ "item": 3 })).await;
    assert_eq!((outcome.result.unwrap(), outcome.receipt.host_calls.get("prices.lookup")), (json!(300), 1));
    assert_eq!(ok(&host.load(&folder).await.unwrap().connect(), "price", json!({ "item": 3 })).await, 0);
}

#[tokio::test]
async fn an_import_that_the_host_lacks_is_named_at_load() {
    let lab = Lab::new();
    let plugin = lab.host().await.load(wat("shop")).await.unwrap();
    assert_eq!(plugin.workers()[0].missing_imports(), ["acme:shop/prices@1.0.0#lookup"]);
}

#[tokio::test]
async fn a_guest_built_against_an_older_smaller_wit_still_runs() {
    let lab = Lab::new();
    let session = lab.host().await.load(wat("older-wit")).grant("storage.kv").await.unwrap().connect();
    assert_eq!(ok(&session, "set", json!({ "key": "k", "text": "1" })).await, "");
}
