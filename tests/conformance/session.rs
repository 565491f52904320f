//! The context, permissions, the host's services, the rate, and the end of a session.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Placement, Theme};

use super::Bench;
use crate::support::client::{Client, Door, through_every_door};

through_every_door!(ready, denied, services, rate, close);

async fn ready(door: Door) {
    let bench = Bench::with(door, Consent::default().grant("storage.kv").grant("policy:heavy"), "", |host| host).await;
    let session =
        bench.session().theme(Theme::Dark).locale("zh-SG").placement(Placement::ReplaceEditor).user("u1", "d1");
    let client = Client::open(session, door).await;
    let mut expected = json!({
        "plugin_id": "test.plugin",
        "workspace_id": "desk",
        "instance_id": client.session.id(),
        "placement": "replace_editor",
        "granted_permissions": ["storage.kv"],
        "theme": "dark",
        "locale": "zh-CN",
        "messages": { "run": "开始" },
        "user": { "user_id": "u1", "tenant_id": "default", "device_id": "d1" },
        "focused": true,
        "title": "书桌",
    });
    assert_eq!(client.ok("bridge.ready", Value::Null).await, expected);

    client.session.set_locale("fr");
    (expected["locale"], expected["messages"], expected["title"]) = ("en".into(), json!({}), "Desk".into());
    assert_eq!(client.ok("bridge.ready", json!({})).await, expected);

    let bare = Client::open(bench.plugin.session(), door).await.ok("bridge.ready", Value::Null).await;
    assert_eq!((&bare["workspace_id"], bare.get("user")), (&Value::Null, None));
}

async fn denied(door: Door) {
    let bench = Bench::with(door, Consent::default(), "", |host| host).await;
    let client = bench.client().await;
    let (key, upload, blob) = (json!({ "key": "k" }), json!({ "upload_id": "u" }), json!({ "blob_id": "b" }));
    let service = |id, method| json!({ "service_id": id, "method": method, "params": { "url": "http://localhost" } });
    for (method, params, grant) in [
        ("storage.get", key.clone(), "storage.kv"),
        ("storage.set", json!({ "key": "k", "value": 1 }), "storage.kv"),
        ("storage.delete", key, "storage.kv"),
        ("storage.blob_begin", json!({}), "storage.blob"),
        ("storage.blob_chunk", json!({ "upload_id": "u", "data": "" }), "storage.blob"),
        ("storage.blob_commit", upload.clone(), "storage.blob"),
        ("storage.blob_abort", upload, "storage.blob"),
        ("storage.blob_delete", blob.clone(), "storage.blob"),
        ("storage.blob_resolve", blob, "storage.blob"),
        ("storage.blob_list", Value::Null, "storage.blob"),
        ("files.open_file", json!({ "extensions": ["md"] }), "files.dialog"),
        ("files.export_blob", json!({ "blob": "b" }), "files.dialog"),
        ("ui.open_external", json!({ "url": "https://example.com", "user_activated": true }), "ui.open_external"),
        ("host.service.invoke", service("host.net_fetch", "fetch"), "net.fetch"),
        ("host.service.invoke", service("test.echo", "any"), "test.echo"),
    ] {
        let error = client.fails(method, params, ErrorCode::PermissionDenied).await;
        assert_eq!((&error["retryable"], &error["details"]), (&json!(false), &json!({ "grant": grant })), "{method}");
    }
    assert_eq!(client.blob_bytes().await, 0);
    assert_eq!(bench.desk.seen(), json!([]));
}

async fn services(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let invoke = |id, method| json!({ "service_id": id, "method": method, "params": { "a": [1, null] } });
    let answer = client.ok("host.service.invoke", invoke("test.echo", "hello")).await;
    assert_eq!(answer, json!(["test.plugin", "hello", { "a": [1, null] }]));
    client.refused("host.service.invoke", invoke("test.echo", "fail"), ErrorCode::RequestFailed).await;
    client.refused("host.service.invoke", invoke("test.absent", "hello"), ErrorCode::InvalidRequest).await;
    client.refused("host.service.invoke", invoke("host.net_fetch", "ftech"), ErrorCode::InvalidRequest).await;
}

async fn rate(door: Door) {
    let bench = Bench::with_quotas(door, |quotas| quotas.frame_rate = 10).await;
    let client = bench.client().await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(60)).await;
    let dirty = || json!({ "dirty": true });
    for allowed in [20, 1] {
        for _ in 0..allowed {
            client.ok("ui.set_dirty", dirty()).await;
        }
        let error = client.fails("ui.set_dirty", dirty(), ErrorCode::RateLimited).await;
        assert_eq!((&error["retryable"], &error["details"]), (&json!(true), &json!({ "retry_after_ms": 100 })));
        client.ok("worker.cancel", json!({ "request_id": "r" })).await;
        tokio::time::advance(Duration::from_millis(100)).await;
    }
    bench.client().await.ok("ui.set_dirty", dirty()).await;
}

async fn close(door: Door) {
    let bench = Bench::new(door).await;
    let (client, other) = (bench.client().await, bench.client().await);
    let answer = client.ask("ui.close", Value::Null).await;
    // A worker's call is one of those that closing cancels.
    let expected = if door == Door::Imports { ErrorCode::Cancelled.as_str().into() } else { Value::Null };
    assert_eq!(answer["error"]["code"], expected);
    assert_eq!(bench.desk.seen(), json!(["closed"]));
    for method in ["bridge.ready", "storage.usage"] {
        client.refused(method, Value::Null, ErrorCode::SessionExpired).await;
        other.ok(method, Value::Null).await;
    }
}
