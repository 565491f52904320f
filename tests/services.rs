//! Services between plugins.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Host, Package};

use crate::support::client::{Client, Door, through_every_door};
use crate::support::{Lab, assert_says, failed, unbase64};

const PROVIDES: &str =
    "provides = { 'test.relay' = 'relay' }\n[permissions]\noptional = ['storage.kv', 'storage.blob']";
const REQUIRES: &str = "requires = ['test.relay']\n[permissions]\nrequired = ['storage.kv', 'storage.blob']";

async fn install(
    lab: &Lab,
    host: &Host,
    id: &str,
    rest: &str,
    consent: Consent,
) -> witcell::Result<witcell::Installation> {
    host.install(&Package::read(lab.door_plugin(id, rest)).unwrap(), consent).await
}

async fn pair(lab: &Lab, provider_consent: Consent, door: Door) -> (Host, Client) {
    let host = lab.host().await;
    install(lab, &host, "provider", PROVIDES, provider_consent).await.unwrap();
    install(lab, &host, "consumer", REQUIRES, Consent::default().required()).await.unwrap();
    let client = Client::open(host.plugin("consumer").await.unwrap().session(), door).await;
    (host, client)
}

/// The invocation that makes the provider use its own imports.
fn through_service(method: &str, params: Value) -> Value {
    json!({ "target": { "service_id": "test.relay" }, "operation": "relay.run", "input": { "method": method, "params": params } })
}

async fn provider_does(client: &Client, invocation: Value) -> Value {
    let mut answer = client.ok("worker.invoke", invocation).await["output"].take();
    if answer["ok"] == true { answer["result"].take() } else { answer["error"]["code"].take() }
}

through_every_door!(the_provider_acts_as_itself, the_provider_reads_only_what_is_lent);

async fn the_provider_acts_as_itself(door: Door) {
    let lab = Lab::new();
    let (host, client) = pair(&lab, Consent::default(), door).await;
    client.ok("storage.set", json!({ "key": "k", "value": "mine" })).await;
    let get = || provider_does(&client, through_service("storage.get", json!({ "key": "k" })));
    assert_eq!(provider_does(&client, through_service("caller", Value::Null)).await, "consumer");
    assert_eq!(get().await, ErrorCode::PermissionDenied.as_str());
    host.grant("provider", Consent::default().grant("storage.kv")).await.unwrap();
    assert_eq!(get().await, Value::Null);
    provider_does(&client, through_service("storage.set", json!({ "key": "k", "value": "theirs" }))).await;
    assert_eq!([get().await, client.ok("storage.get", json!({ "key": "k" })).await], ["theirs", "mine"]);

    let mut own_request = through_service("worker.cancel", json!({ "request_id": "r" }));
    own_request["request_id"] = "r".into();
    assert_eq!(provider_does(&client, own_request).await, json!({ "state": "unknown" }));
    let logged = client.ask("worker.invoke", through_service("log", json!({ "message": "confidential" }))).await;
    assert!(logged["ok"] == true && !logged.to_string().contains("confidential"), "{logged}");

    let outside = json!({ "target": { "service_id": "test.relay" }, "operation": "private" });
    let error = client.fails("worker.invoke", outside, ErrorCode::OperationUnknown).await;
    assert!(error["message"].as_str().unwrap().ends_with("they are: `relay.run`"), "{error}");
}

async fn the_provider_reads_only_what_is_lent(door: Door) {
    let lab = Lab::new();
    let (host, client) = pair(&lab, Consent::default(), door).await;
    let (lent, kept) = (client.put("lent").await, client.put("kept").await);
    let lending = |method, params| {
        let mut invocation = through_service(method, params);
        invocation["lend"] = json!([lent["ref"]]);
        provider_does(&client, invocation)
    };
    let read = |blob: &Value| json!({ "blob": blob["blob_id"], "offset": 0, "length": 9 });
    assert_eq!(lending("lent", Value::Null).await[0]["blob_id"], lent["blob_id"]);
    assert_eq!(unbase64(&lending("read", read(&lent)).await), b"lent");
    assert_eq!(lending("read", read(&kept)).await, ErrorCode::PermissionDenied.as_str());

    host.grant("provider", Consent::default().grant("storage.blob")).await.unwrap();
    assert_eq!(lending("read", read(&kept)).await, ErrorCode::InvalidRequest.as_str());
    assert_eq!(provider_does(&client, through_service("read", read(&lent))).await, ErrorCode::InvalidRequest.as_str());
    lending("storage.blob_delete", json!({ "blob_id": lent["blob_id"] })).await;
    assert_eq!(client.ok("storage.blob_list", Value::Null).await, json!([lent, kept]));
}

#[tokio::test]
async fn a_missing_provider_is_a_missing_dependency() {
    let lab = Lab::new();
    let (host, client) = pair(&lab, Consent::default(), Door::Json).await;
    let needy = || json!({ "target": "door", "operation": "private" });
    let is_missing = async || {
        client.refused("worker.invoke", through_service("caller", Value::Null), ErrorCode::DependencyMissing).await;
        client.refused("worker.invoke", needy(), ErrorCode::DependencyMissing).await;
        client.ok("worker.invoke", json!({ "target": "main", "operation": "count" })).await;
    };
    host.disable("provider").await.unwrap();
    is_missing().await;
    host.enable("provider").await.unwrap();
    client.ok("worker.invoke", needy()).await;

    // Whoever takes the id after a purge does not inherit the binding.
    host.purge("provider").await.unwrap();
    install(&lab, &host, "provider", PROVIDES, Consent::default()).await.unwrap();
    is_missing().await;
    host.grant("consumer", Consent::default().grant("service:test.relay")).await.unwrap();
    assert_eq!(provider_does(&client, through_service("caller", Value::Null)).await, "consumer");
}

#[tokio::test]
async fn consent_binds_one_provider_of_the_same_tenant() {
    let lab = Lab::new();
    let host = lab.host().await;
    let (required, other) = (|| Consent::default().required(), host.tenant("other").unwrap());
    for id in ["first", "second"] {
        install(&lab, &host, id, PROVIDES, required()).await.unwrap();
    }
    let undecided = failed(install(&lab, &host, "consumer", REQUIRES, required()).await, ErrorCode::InvalidRequest);
    assert_says(undecided.message(), "service:test.relay=first, service:test.relay=second");
    let chosen =
        install(&lab, &host, "consumer", REQUIRES, required().grant("service:test.relay=second")).await.unwrap();
    assert_eq!(json!(chosen.providers), json!({ "test.relay": "second" }));
    assert_eq!(host.revoke("consumer", &["service:test.relay=second"]).await.unwrap().providers.len(), 0);

    let elsewhere = install(&lab, &other, "consumer", REQUIRES, required()).await.unwrap();
    assert_eq!(elsewhere.not_granted, ["policy:heavy", "service:test.relay"]);
    failed(
        other.grant("consumer", Consent::default().grant("service:test.relay=first")).await,
        ErrorCode::DependencyMissing,
    );
}

#[tokio::test]
async fn a_service_call_ends_with_either_side() {
    for closing in ["consumer", "provider"] {
        let lab = Lab::new();
        let (host, client) = pair(&lab, Consent::default(), Door::Json).await;
        let mut lifecycle = host.plugin("provider").await.unwrap().lifecycle();
        let endless = through_service("worker.invoke", json!({ "target": "main", "operation": "wait_in_host" }));
        tokio::join!(client.refused("worker.invoke", endless, ErrorCode::Cancelled), async {
            while lifecycle.recv().await.unwrap().worker_id != "main" {}
            host.disable(closing).await.unwrap();
        });
    }
}

#[tokio::test]
async fn a_folder_cannot_pose_as_an_installed_caller() {
    let lab = Lab::new();
    let (host, _) = pair(&lab, Consent::default(), Door::Json).await;
    let impostor = host.load(lab.door_plugin("consumer", REQUIRES)).grant_all().await.unwrap();
    let caller =
        provider_does(&Client::open(impostor.session(), Door::Json).await, through_service("caller", Value::Null))
            .await;
    assert_eq!(&caller.as_str().unwrap()[..5], "path:");
}
