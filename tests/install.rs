//! Installations, through the library.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Host, Package, SigningKey};

use crate::blobs::blob_files;
use crate::support::client::{Client, Door};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, details, eventually, failed, unbase64};

const STORES: &str = "[permissions]\nrequired = ['storage.kv', 'storage.blob']\noptional = ['files.dialog']";

fn package(lab: &Lab, id: &str, rest: &str) -> Package {
    Package::read(lab.door_plugin(id, rest)).unwrap()
}

fn required() -> Consent {
    Consent::default().required()
}

async fn client(host: &Host, id: &str, door: Door) -> Client {
    Client::open(host.plugin(id).await.unwrap().session(), door).await
}

/// Installs a plugin with a value and a blob.
async fn filled(lab: &Lab, host: &Host, id: &str) -> Client {
    host.install(&package(lab, id, STORES), required()).await.unwrap();
    let client = client(host, id, Door::Json).await;
    client.ok("storage.set", json!({ "key": "k", "value": id })).await;
    client.put(id).await;
    client
}

async fn stored(host: &Host, id: &str) -> (Value, Value) {
    let client = client(host, id, Door::Json).await;
    (client.ok("storage.get", json!({ "key": "k" })).await, client.blob_bytes().await)
}

#[tokio::test]
async fn required_permissions_are_all_or_nothing_and_optional_ones_are_chosen() {
    let lab = Lab::new();
    let (host, package) = (lab.host().await, package(&lab, "a", STORES));
    let partial = host.install(&package, Consent::default().grant("storage.kv")).await;
    assert_eq!(details(&failed(partial, ErrorCode::PermissionDenied)), json!({ "missing": ["storage.blob"] }));
    failed(host.install(&package, required().grant("net.fetch")).await, ErrorCode::InvalidRequest);
    assert_eq!(host.installations().await.unwrap(), []);
    failed(host.plugin("a").await.map(drop), ErrorCode::InvalidRequest);

    let installed = host.install(&package, required()).await.unwrap();
    assert_eq!(
        (&installed.grants[..], &installed.not_granted[..]),
        (
            &["storage.blob", "storage.kv"].map(String::from)[..],
            &["files.dialog", "policy:heavy"].map(String::from)[..]
        )
    );
    assert_eq!(
        (&installed.digest, lab.host().await.installations().await.unwrap()),
        (&package.digest(), vec![installed.clone()])
    );
}

#[tokio::test]
async fn plugins_and_tenants_see_none_of_each_others_keys_blobs_or_requests() {
    let lab = Lab::new();
    let host = lab.host().await;
    let owner = filled(&lab, &host, "a").await;
    let blob = &owner.ok("storage.blob_list", Value::Null).await[0];
    owner.ok("worker.invoke", json!({ "target": "main", "operation": "count", "request_id": "r" })).await;
    let other_tenant = host.tenant("other").unwrap();
    assert_eq!(other_tenant.installations().await.unwrap(), []);
    for (host, id) in [(&host, "b"), (&other_tenant, "a")] {
        host.install(&package(&lab, id, STORES), Consent::default().all()).await.unwrap();
        let stranger = client(host, id, Door::Imports).await;
        assert_eq!(stored(host, id).await, (Value::Null, json!(0)));
        assert_eq!(stranger.ok("keys", json!({ "prefix": "" })).await, json!([]));
        assert_eq!(stranger.ok("storage.blob_list", Value::Null).await, json!([]));
        for name in [&blob["blob_id"], &blob["ref"]] {
            stranger.refused("storage.blob_resolve", json!({ "blob_id": name }), ErrorCode::InvalidRequest).await;
            stranger
                .refused("read", json!({ "blob": name, "offset": 0, "length": 1 }), ErrorCode::InvalidRequest)
                .await;
            stranger.refused("files.export_blob", json!({ "blob": name }), ErrorCode::InvalidRequest).await;
        }
        stranger.ok("storage.blob_delete", json!({ "blob_id": blob["blob_id"] })).await;
        stranger.ok("storage.delete", json!({ "key": "k" })).await;
        assert_eq!(stranger.ok("worker.status", json!({ "request_id": "r" })).await["state"], "unknown");
        assert_eq!(stranger.ok("worker.invoke", json!({ "target": "main", "operation": "count" })).await["output"], 1);
    }
    assert_eq!(stored(&host, "a").await, (json!("a"), json!(1)));
    let namesake =
        Client::open(host.load(lab.door_plugin("a", STORES)).grant_all().await.unwrap().session(), Door::Json).await;
    assert_eq!(namesake.ok("storage.get", json!({ "key": "k" })).await, Value::Null);
}

#[tokio::test]
async fn changes_expire_sessions_and_cancel_calls_in_this_host_and_in_another() {
    for (change, same_host) in
        ["revoke", "disable", "uninstall", "purge"].into_iter().flat_map(|change| [(change, true), (change, false)])
    {
        let lab = Lab::new();
        let host = lab.host().await;
        let (client, bystander) = (filled(&lab, &host, "a").await, filled(&lab, &host, "b").await);
        let (stale, admin) = (host.plugin("a").await.unwrap(), if same_host { host.clone() } else { lab.host().await });
        let endless = json!({ "target": "main", "operation": "wait_in_host" });
        tokio::join!(biased; client.refused("worker.invoke", endless, ErrorCode::Cancelled), async {
            match change {
                "revoke" => drop(admin.revoke("a", &["storage.kv"]).await.unwrap()),
                "disable" => drop(admin.disable("a").await.unwrap()),
                "uninstall" => admin.uninstall("a").await.unwrap(),
                _ => admin.purge("a").await.unwrap(),
            }
            assert!(!same_host || client.session.is_closed());
        });
        client.refused("storage.usage", Value::Null, ErrorCode::SessionExpired).await;
        assert!(stale.connect().is_closed());
        bystander.ok("storage.usage", Value::Null).await;
        match (change, host.plugin("a").await) {
            ("revoke", plugin) => {
                let answer = Client::open(plugin.unwrap().session(), Door::Json)
                    .await
                    .ask("storage.get", json!({ "key": "k" }))
                    .await;
                assert_eq!(answer["ok"], false, "{answer}");
            }
            ("disable", plugin) => drop(failed(plugin.map(drop), ErrorCode::PermissionDenied)),
            (_, plugin) => drop(failed(plugin.map(drop), ErrorCode::InvalidRequest)),
        }
    }
}

#[tokio::test]
async fn a_new_grant_reaches_open_sessions_without_ending_them() {
    let lab = Lab::new();
    let host = lab.host().await;
    let client = filled(&lab, &host, "a").await;
    lab.host().await.grant("a", Consent::default().grant("files.dialog")).await.unwrap();
    let all = json!(["files.dialog", "storage.blob", "storage.kv"]);
    eventually(async || client.events().await.iter().any(|event| event["payload"]["granted_permissions"] == all)).await;
    host.enable("a").await.unwrap();
    host.revoke("a", &["policy:heavy"]).await.unwrap();
    failed(host.revoke("a", &["storage.kw"]).await, ErrorCode::InvalidRequest);
    assert!(!client.session.is_closed());
}

#[tokio::test]
async fn an_upgrade_keeps_data_and_never_widens_grants_by_itself() {
    let lab = Lab::new();
    let host = lab.host().await;
    let first =
        "[permissions]\nrequired = ['storage.kv', 'net.fetch']\noptional = ['files.dialog']\nhosts = ['a.example']";
    host.install(&package(&lab, "a", first), required().grant("files.dialog")).await.unwrap();
    client(&host, "a", Door::Json).await.ok("storage.set", json!({ "key": "k", "value": 1 })).await;
    host.disable("a").await.unwrap();

    let second = "[permissions]\nrequired = ['storage.kv', 'net.fetch', 'storage.blob']\noptional = ['ui.open_external']\n\
                  hosts = ['a.example', 'b.example']";
    let second = package(&lab, "a", second);
    failed(host.install(&second, required()).await, ErrorCode::InvalidRequest);
    failed(host.upgrade(&second, Consent::default()).await, ErrorCode::PermissionDenied);
    let upgraded = host.upgrade(&second, required()).await.unwrap();
    assert_eq!(upgraded.grants, ["host:a.example", "net.fetch", "storage.blob", "storage.kv"]);
    assert!(!upgraded.enabled);
    host.enable("a").await.unwrap();
    assert_eq!(stored(&host, "a").await.0, 1);

    // What a version stopped declaring does not come back with the next.
    let back = host.upgrade(&package(&lab, "a", first), Consent::default()).await.unwrap();
    assert_eq!(back.grants, ["host:a.example", "net.fetch", "storage.kv"]);
    assert_eq!(host.revoke("a", &["net.fetch"]).await.unwrap().grants, ["storage.kv"]);
}

#[tokio::test]
async fn a_failed_upgrade_leaves_the_old_version_working() {
    let lab = Lab::new();
    let host = lab.host().await;
    let client = filled(&lab, &host, "a").await;
    let before = host.installations().await.unwrap();
    let broken = lab.door_plugin("a", STORES);
    std::fs::write(broken.join("payload/door.wasm"), "(module)").unwrap();
    failed(host.upgrade(&Package::read(broken).unwrap(), required()).await, ErrorCode::PackageInvalid);
    failed(host.upgrade(&package(&lab, "a", "limits.memory = '99GiB'"), required()).await, ErrorCode::PackageInvalid);
    failed(
        host.upgrade(&package(&lab, "a", "[config]\nk.type = 'string'"), required()).await,
        ErrorCode::InvalidRequest,
    );
    assert_eq!(host.installations().await.unwrap(), before);
    assert_eq!(client.ok("worker.invoke", json!({ "target": "door", "operation": "private" })).await["output"], 1);
}

#[tokio::test]
async fn uninstalling_keeps_data_for_an_explicit_upgrade_and_purging_does_not() {
    let lab = Lab::local();
    let host = lab.host().await;
    filled(&lab, &host, "a").await;
    let again = package(&lab, "a", STORES);
    host.uninstall("a").await.unwrap();
    assert_eq!(host.installations().await.unwrap(), []);
    assert_says(failed(host.install(&again, required()).await, ErrorCode::InvalidRequest).message(), "was kept");
    failed(host.upgrade(&again, Consent::default()).await, ErrorCode::PermissionDenied);
    host.upgrade(&again, required()).await.unwrap();
    assert_eq!(stored(&host, "a").await, (json!("a"), json!(1)));

    host.uninstall("a").await.unwrap();
    host.purge("a").await.unwrap();
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    let rows = "SELECT (SELECT count(*) FROM kv) + (SELECT count(*) FROM blobs) + (SELECT count(*) FROM packages)";
    assert_eq!((db.query_row(rows, [], |row| row.get(0)), blob_files(&lab)), (Ok(0), 0));
    failed(host.upgrade(&again, required()).await, ErrorCode::InvalidRequest);
    host.install(&again, required()).await.unwrap();
    assert_eq!(stored(&host, "a").await, (Value::Null, json!(0)));
}

#[tokio::test]
async fn only_the_first_signers_key_takes_over_an_id() {
    let lab = Lab::new();
    let (host, unsigned) = (lab.host().await, Package::read(lab.plugin(&crate::support::wat("counter"), "")).unwrap());
    let [own, foreign] =
        [(); 2].map(|()| Package::from_archive(&unsigned.to_archive(Some(&SigningKey::generate()))).unwrap());
    assert_eq!(host.install(&own, required()).await.unwrap().signer.as_deref(), own.signer());
    for _ in 0..2 {
        for impostor in [&unsigned, &foreign] {
            assert_says(
                failed(host.upgrade(impostor, required()).await, ErrorCode::PackageInvalid).message(),
                "was signed by",
            );
        }
        host.upgrade(&own, required()).await.unwrap();
        host.uninstall("test.plugin").await.unwrap();
    }
    host.purge("test.plugin").await.unwrap();
    host.install(&foreign, required()).await.unwrap();
}

#[tokio::test]
async fn config_is_typed_and_read_by_workers() {
    let lab = Lab::new();
    let host = lab.host().await;
    let package =
        package(&lab, "a", "[config]\nsize = { type = 'integer', default = 20 }\nlabel = { type = 'string' }");
    let label = || Consent::default().config("label", "007");
    for wrong in
        [Consent::default(), label().config("size", "many"), label().config("size", 1.5), label().config("other", 1)]
    {
        failed(host.install(&package, wrong).await, ErrorCode::InvalidRequest);
    }
    host.install(&package, label()).await.unwrap();
    let client = client(&host, "a", Door::Imports).await;
    let config = |key| client.ok("config", json!({ "key": key }));
    assert_eq!(
        [config("size").await, config("label").await, config("other").await],
        [json!(20), json!("007"), Value::Null]
    );
    host.grant("a", Consent::default().config("size", "5")).await.unwrap();
    assert_eq!(config("size").await, 5);
}

#[tokio::test]
async fn an_upgrade_cannot_send_a_stored_secret_elsewhere() {
    let (lab, first, second) = (Lab::new(), Server::start().await, Server::start().await);
    let host = lab.builder().allow_addresses(|address| address.is_loopback()).build().await.unwrap();
    let sending_to = |server: &Server| {
        let permissions = "[permissions]\nrequired = ['net.fetch']\nhosts = ['127.0.0.1']";
        package(
            &lab,
            "a",
            &format!("{permissions}\n[secrets]\nkey = {{ host = '{}', header = 'x-key' }}", server.url("")),
        )
    };
    let sent = async |server: &Server| {
        let fetch = json!({ "service_id": "host.net_fetch", "method": "fetch", "params": { "url": server.url("") } });
        let response = client(&host, "a", Door::Json).await.ok("host.service.invoke", fetch).await;
        serde_json::from_slice::<Value>(&unbase64(&response["body"])).unwrap()["headers"]["x-key"].take()
    };
    let installed = host.install(&sending_to(&first), required().secret("key", "s3cret")).await.unwrap();
    assert!(installed.secrets["key"] && !format!("{installed:?}").contains("s3cret"));
    assert_eq!(sent(&first).await, "s3cret");
    assert!(!host.upgrade(&sending_to(&second), required()).await.unwrap().secrets["key"]);
    assert_eq!([sent(&first).await, sent(&second).await], [Value::Null, Value::Null]);
}

#[tokio::test(flavor = "multi_thread")]
async fn changes_made_at_once_are_all_kept() {
    let lab = Lab::new();
    let (one, two, package) = (lab.host().await, lab.host().await, package(&lab, "a", STORES));
    let (first, second) = tokio::join!(one.install(&package, required()), two.install(&package, required()));
    assert_ne!(first.is_ok(), second.is_ok());
    let grant = |name| Consent::default().grant(name);
    let done = tokio::try_join!(
        one.grant("a", grant("files.dialog")),
        two.grant("a", grant("policy:heavy")),
        two.revoke("a", &["storage.kv"])
    );
    done.unwrap();
    assert_eq!(one.installation("a").await.unwrap().unwrap().grants, ["files.dialog", "policy:heavy", "storage.blob"]);
}

#[tokio::test]
async fn a_policy_that_rises_must_be_granted_again() {
    let lab = Lab::new();
    let host = lab.host().await;
    let version = |limits| package(&lab, "a", &format!("policies.slow = {{ {limits} }}"));
    host.install(&version("timeout = '1m'"), Consent::default().all()).await.unwrap();
    assert_eq!(host.upgrade(&version("timeout = '50s'"), required()).await.unwrap().not_granted.len(), 0);
    for wider in ["timeout = '51s'", "timeout = '1s', fuel = 1"] {
        assert_eq!(host.asks(&version(wider)).await.unwrap()[0].grant, "policy:slow");
    }
    assert_eq!(host.upgrade(&version("timeout = '51s'"), required()).await.unwrap().not_granted, ["policy:slow"]);
}

#[tokio::test]
async fn granting_fetch_respects_an_earlier_choice_of_hosts() {
    let lab = Lab::new();
    let host = lab.host().await;
    let package = package(&lab, "a", "[permissions]\noptional = ['net.fetch']\nhosts = ['a.example', 'b.example']");
    host.install(&package, Consent::default().grant("host:a.example")).await.unwrap();
    for _ in 0..2 {
        assert_eq!(
            host.grant("a", Consent::default().grant("net.fetch")).await.unwrap().grants,
            ["host:a.example", "net.fetch"]
        );
    }
}

#[tokio::test]
async fn a_secret_is_unset_by_another_header_and_erased_by_uninstalling() {
    let lab = Lab::local();
    let host = lab.host().await;
    let version = |header| {
        let permissions = "[permissions]\noptional = ['net.fetch']\nhosts = ['a.example']";
        package(&lab, "a", &format!("{permissions}\n[secrets]\nkey = {{ host = 'a.example', header = '{header}' }}"))
    };
    let on_disk = || {
        let files = ["witcell.db", "witcell.db-wal"].map(|name| std::fs::read(lab.home().join(name)).unwrap());
        files.concat().windows(6).any(|bytes| bytes == b"s3cret")
    };
    host.install(&version("authorization"), required().secret("key", "s3cret")).await.unwrap();
    assert!(!host.upgrade(&version("x-request-id"), required()).await.unwrap().secrets["key"]);
    assert!(on_disk());
    host.uninstall("a").await.unwrap();
    assert!(!on_disk());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_from_a_host_that_has_not_heard_of_a_purge_leaves_nothing() {
    let lab = Lab::local();
    let client = filled(&lab, &lab.host().await, "a").await;
    lab.host().await.purge("a").await.unwrap();
    client.refused("storage.set", json!({ "key": "k", "value": 1 }), ErrorCode::SessionExpired).await;
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM spaces", [], |row| row.get(0)), Ok(0));
}
