//! A host of the core and the capabilities that it picks.

use serde_json::json;
use witcell::{ErrorCode, ErrorKind, Stores};
use witcell_core::{Consent, Host, Package};
use witcell_storage::Storage;

use crate::support::{Lab, assert_says, failed, guests, ok, wat};

#[tokio::test]
async fn the_core_alone_installs_and_runs_a_plugin_and_knows_no_permission() {
    let (lab, host) = (Lab::cold(), Host::builder().build().await.unwrap());
    let package = |rest| Package::read(lab.plugin(&wat("counter"), rest)).unwrap();
    let refusal = host.install(&package("[permissions]\noptional = ['storage.kv']"), Consent::default()).await;
    assert_says(failed(refusal, ErrorCode::PackageInvalid).message(), r#"this host has no permission "storage.kv""#);
    assert_eq!(host.plugin("test.plugin").await.err().map(|error| error.kind()), Some(ErrorKind::NotFound));

    host.install(&package(""), Consent::default()).await.unwrap();
    let session = host.plugin("test.plugin").await.unwrap().connect();
    assert_eq!(session.call("count").json(b"").await.result.unwrap(), b"1");
    host.disable("test.plugin").await.unwrap();
    failed(session.call("count").json(b"").await.result, ErrorCode::SessionExpired);
    assert!(!lab.home().exists());
}

#[tokio::test]
async fn a_host_has_the_methods_of_the_capabilities_that_it_has_picked() {
    let (lab, host) = (Lab::cold(), Host::builder().capability(Storage::default()).build().await.unwrap());
    let plugin = host.load(lab.plugin(&wat("counter"), "[permissions]\noptional = ['storage.kv']")).grant_all();
    let (bridge, mut answers) = plugin.await.unwrap().session().bridge(witcell::Format::Json).unwrap();
    let mut ask = async |method: &str, params: serde_json::Value| {
        bridge.receive(json!({ "id": 1, "method": method, "params": params }).to_string().as_bytes());
        serde_json::from_slice::<serde_json::Value>(&answers.next().await.unwrap()).unwrap()
    };
    ask("bridge.ready", json!({})).await;
    ask("storage.set", json!({ "key": "a", "value": 7 })).await;
    assert_eq!(ask("storage.get", json!({ "key": "a" })).await["result"], 7);
    assert_eq!(
        ask("ui.set_dirty", json!({ "dirty": true })).await["error"]["message"],
        "there is no method `ui.set_dirty`"
    );
}

#[tokio::test]
async fn hosts_share_the_stores_that_they_are_given() {
    let (lab, stores) = (Lab::local(), Stores::in_memory());
    let package = witcell::Package::read(lab.plugin(&guests::rust("door"), "[permissions]\nrequired = ['storage.kv']"));
    let first = lab.builder().stores(stores.clone()).build().await.unwrap();
    let second = lab.builder().stores(stores).build().await.unwrap();
    first.install(&package.unwrap(), Consent::default().all()).await.unwrap();
    let relay = async |host: &witcell::Host, method: &str| {
        let session = host.plugin("test.plugin").await.unwrap().connect();
        ok(&session, "relay.run", json!({ "method": method, "params": { "key": "a", "value": 7 } })).await
    };
    relay(&first, "storage.set").await;
    assert_eq!(relay(&second, "storage.get").await["result"], 7);
    assert_says(
        failed(first.export(lab.path("a.zip")).await, ErrorCode::InvalidRequest).message(),
        "needs one database",
    );
    assert!(!lab.home().join("witcell.db").exists());
}

#[tokio::test]
async fn a_wildcard_gives_no_permission_that_looks_like_an_operation() {
    let lab = Lab::new();
    let host = lab.builder().permission("tool.use").build().await.unwrap();
    let folder =
        lab.plugin(&wat("counter"), "[permissions]\noptional = ['tool.use']\nworkspace_operations = ['tool.list']");
    assert_eq!(host.load(folder).grant("tool.*").await.unwrap().grants(), ["tool.list"]);
}
