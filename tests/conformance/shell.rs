//! Dialogs, the window, links and emitted events.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};
use witcell::ErrorCode;

use super::Bench;
use crate::support::client::{Client, Door, through_every_door};
use crate::support::desk::file;

through_every_door!(opening, exporting, window, links, emitting, no_shell);

async fn opening(door: Door) {
    let bench = Bench::with_quotas(door, |quotas| quotas.blob = 10).await;
    let client = bench.client().await;
    let request = |max_bytes: u64| json!({ "extensions": [".MD", "tar.gz"], "max_bytes": max_bytes, "title": "Pick" });
    assert_eq!(client.ok("files.open_file", request(99)).await, Value::Null);
    assert_eq!(bench.desk.seen(), json!([{ "extensions": ["md", "tar.gz"], "max_bytes": 10, "title": "Pick" }]));

    for (name, size, max_bytes, code) in [
        ("a.txt", 1, 5, ErrorCode::InvalidRequest),
        ("amd", 1, 5, ErrorCode::InvalidRequest),
        ("a.md", 6, 5, ErrorCode::BlobItemTooLarge),
        ("a.md", 11, 99, ErrorCode::BlobItemTooLarge),
    ] {
        bench.desk.offer(file(name, vec![b'x'; size]));
        client.refused("files.open_file", request(max_bytes), code).await;
    }
    client.refused("files.open_file", json!({ "extensions": [] }), ErrorCode::InvalidRequest).await;
    assert_eq!(client.blob_bytes().await, 0);

    bench.desk.offer(file("笔记.Md", "12345"));
    let blob = client.ok("files.open_file", request(5)).await;
    assert_eq!(
        [&blob["filename"], &blob["media_type"], &blob["size"]],
        [&json!("笔记.Md"), &json!("text/markdown"), &json!(5)]
    );
    assert_eq!(client.ok("storage.blob_list", Value::Null).await, json!([blob]));
}

async fn exporting(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let request = json!({ "blob": client.put("text").await["blob_id"], "suggested_filename": "../..\\out.txt" });
    assert_eq!(client.ok("files.export_blob", request.clone()).await, json!({ "saved": true }));
    assert_eq!(bench.desk.seen(), json!([["out.txt", "application/octet-stream", "text"]]));
    bench.desk.declines.store(true, SeqCst);
    assert_eq!(client.ok("files.export_blob", request).await, json!({ "saved": false }));
    client.refused("files.export_blob", json!({ "blob": "../witcell.db" }), ErrorCode::InvalidRequest).await;
}

#[tokio::test]
async fn bytes_are_exported_without_being_stored() {
    let bench = Bench::new(Door::Cbor).await;
    let client = bench.client().await;
    let request = json!({ "data": "dGV4dA==", "media_type": "text/plain", "suggested_filename": "../out.txt" });
    assert_eq!(client.ok("files.export_data", request).await, json!({ "saved": true }));
    assert_eq!((bench.desk.seen(), client.blob_bytes().await), (json!([["out.txt", "text/plain", "text"]]), json!(0)));
    client.refused("files.export_data", json!({ "data": "", "media_type": "a\nb" }), ErrorCode::InvalidRequest).await;
}

async fn window(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let title = "t".repeat(1024);
    client.ok("ui.set_title", json!({ "title": title })).await;
    client.refused("ui.set_title", json!({ "title": format!("{title}!") }), ErrorCode::InvalidRequest).await;
    client.ok("ui.set_dirty", json!({ "dirty": true })).await;
    client.ok("ui.request_placement", json!({ "placement": "replace_editor" })).await;
    client.refused("ui.request_placement", json!({ "placement": "replace_files" }), ErrorCode::PermissionDenied).await;
    client.refused("ui.request_placement", json!({ "placement": "left" }), ErrorCode::InvalidRequest).await;
    client.ok("ui.report_crash", json!({ "message": "m".repeat(8193) })).await;
    let notices = json!([
        { "kind": "title", "title": title },
        { "kind": "dirty", "dirty": true },
        { "kind": "placement", "placement": "replace_editor" },
        { "kind": "crash", "message": "m".repeat(8192) },
    ]);
    assert_eq!(bench.desk.seen(), notices);
    assert_eq!(client.session.title(), title);
    assert_eq!(client.ok("bridge.ready", Value::Null).await["placement"], "replace_editor");
}

async fn links(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let link = |url: &str| json!({ "url": url, "user_activated": true });
    client.refused("ui.open_external", link("https://example.com"), ErrorCode::ExternalOpenFailed).await;
    bench.desk.clicked.store(true, SeqCst);
    for url in ["javascript:alert(1)", "file:///a", "example.com", "https://bank.example@example.com"] {
        client.refused("ui.open_external", link(url), ErrorCode::ExternalOpenFailed).await;
    }
    if door != Door::Imports {
        client
            .refused("ui.open_external", json!({ "url": "https://example.com" }), ErrorCode::ExternalOpenFailed)
            .await;
    }
    client.ok("ui.open_external", link("HTTPS://example.com/a b")).await;
    client.refused("ui.open_external", link("https://example.com"), ErrorCode::ExternalOpenFailed).await;
    assert_eq!(bench.desk.seen(), json!(["https://example.com/a%20b"]));
}

async fn emitting(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let event = |name: usize, payload: usize| json!({ "name": "n".repeat(name), "payload": "p".repeat(payload - 2) });
    for refused in [event(0, 2), event(129, 2), event(1, 65537)] {
        client.refused("events.emit", refused, ErrorCode::InvalidRequest).await;
    }
    client.ok("events.emit", json!({ "name": "saved" })).await;
    assert_eq!(bench.desk.seen(), json!([{ "kind": "event", "name": "saved", "payload": null }]));
    client.ok("events.emit", event(128, 65536)).await;
    assert_eq!(bench.desk.seen()[0]["payload"], event(128, 65536)["payload"]);
}

async fn no_shell(door: Door) {
    let bench = Bench::new(door).await;
    let client = Client::open(bench.plugin.session(), door).await;
    client.ok("events.emit", json!({ "name": "unheard" })).await;
    for (method, params) in [
        ("ui.set_title", json!({ "title": "t" })),
        ("files.open_file", json!({ "extensions": ["md"] })),
        ("files.export_blob", json!({ "blob": client.put("a").await["blob_id"] })),
    ] {
        client.refused(method, params, ErrorCode::RequestFailed).await;
    }
}
