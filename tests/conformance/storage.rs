//! KV and blobs.

use serde_json::{Value, json};
use witcell::ErrorCode;

use super::Bench;
use crate::support::client::{Door, chunk, through_every_door};
use crate::support::eventually;

through_every_door!(values, value_quotas, blobs, blob_quotas, uploads);

async fn values(door: Door) {
    let bench = Bench::new(door).await;
    let client = bench.client().await;
    let (key, value) = (|| json!({ "key": "键" }), json!({ "a": [1, -2.5, null, "é"] }));
    assert_eq!(client.ok("storage.get", key()).await, Value::Null);
    assert_eq!(client.ok("storage.set", json!({ "key": "键", "value": value })).await, Value::Null);
    assert_eq!(bench.client().await.ok("storage.get", key()).await, value);
    let usage = json!({ "kv": { "used": 3 + 24, "limit": 1 << 20 }, "blob": { "used": 0, "limit": 512 << 20 } });
    assert_eq!(client.ok("storage.usage", Value::Null).await, usage);
    assert_eq!(client.ok("storage.delete", key()).await, Value::Null);
    assert_eq!(client.ok("storage.get", key()).await, Value::Null);
}

async fn value_quotas(door: Door) {
    let bench = Bench::with_quotas(door, |quotas| quotas.kv_total = 256 + 65536 + 4).await;
    let client = bench.client().await;
    let entry = |key: usize, value: usize| json!({ "key": "k".repeat(key), "value": "v".repeat(value - 2) });
    client.refused("storage.set", entry(0, 2), ErrorCode::InvalidRequest).await;
    client.refused("storage.set", entry(257, 2), ErrorCode::StorageQuotaExceeded).await;
    client.refused("storage.set", entry(256, 65537), ErrorCode::KvItemTooLarge).await;
    client.ok("storage.set", entry(256, 65536)).await;
    client.ok("storage.set", entry(1, 3)).await;
    client.refused("storage.set", entry(1, 4), ErrorCode::KvTotalQuotaExceeded).await;
    assert_eq!(client.ok("storage.get", json!({ "key": "k" })).await, "v");
    for method in ["storage.get", "storage.delete"] {
        client.refused(method, json!({ "key": "k".repeat(257) }), ErrorCode::StorageQuotaExceeded).await;
    }
}

async fn blobs(door: Door) {
    let bench = Bench::new(door).await;
    let (client, later) = (bench.client().await, bench.client().await);
    let upload =
        client.ok("storage.blob_begin", json!({ "media_type": "text/plain", "filename": "dir/笔记.txt" })).await;
    for part in ["one ", "", "two"] {
        assert_eq!(client.ok("storage.blob_chunk", chunk(&upload, part)).await, Value::Null);
    }
    assert_eq!(client.ok("storage.blob_list", Value::Null).await, json!([]));
    let blob = client.ok("storage.blob_commit", upload).await;
    let (id, reference) = (&blob["blob_id"], &blob["ref"]);
    assert_eq!(
        blob,
        json!({ "blob_id": id, "ref": reference, "size": 7, "media_type": "text/plain", "filename": "笔记.txt" })
    );
    let empty = client.put("").await;
    assert_eq!((&empty["media_type"], &empty["filename"]), (&json!("application/octet-stream"), &Value::Null));
    assert_eq!(client.ok("storage.blob_list", Value::Null).await, json!([blob, empty]));
    assert_eq!(client.ok("storage.blob_resolve", json!({ "blob_id": reference })).await, blob);

    later.refused("storage.blob_resolve", json!({ "blob_id": reference }), ErrorCode::InvalidRequest).await;
    let resolved = later.ok("storage.blob_resolve", json!({ "blob_id": id })).await;
    assert_ne!(resolved["ref"], *reference);
    later.ok("files.export_blob", json!({ "blob": resolved["ref"] })).await;
    assert_eq!(bench.desk.seen(), json!([["笔记.txt", "text/plain", "one two"]]));

    for _ in 0..2 {
        assert_eq!(later.ok("storage.blob_delete", json!({ "blob_id": id })).await, Value::Null);
    }
    client.refused("storage.blob_resolve", json!({ "blob_id": id }), ErrorCode::InvalidRequest).await;
    assert_eq!(client.blob_bytes().await, 0);
    for bad in [
        json!({ "media_type": "text/plain\r\nx: y" }),
        json!({ "filename": ".." }),
        json!({ "filename": "n".repeat(256) }),
    ] {
        client.refused("storage.blob_begin", bad, ErrorCode::InvalidRequest).await;
    }
}

async fn blob_quotas(door: Door) {
    let bench =
        Bench::with_quotas(door, |quotas| (quotas.blob, quotas.blob_total, quotas.blob_count) = (10, 15, 3)).await;
    let client = bench.client().await;
    let first = client.upload("123456789").await;
    client.refused("storage.blob_chunk", chunk(&first, "xx"), ErrorCode::BlobItemTooLarge).await;
    client.ok("storage.blob_chunk", chunk(&first, "0")).await;
    let second = client.upload("1234").await;
    client.refused("storage.blob_chunk", chunk(&second, "xx"), ErrorCode::BlobTotalQuotaExceeded).await;
    client.ok("storage.blob_chunk", chunk(&second, "5")).await;
    assert_eq!(client.blob_bytes().await, 15);
    client.put("").await;
    client.refused("storage.blob_begin", json!({}), ErrorCode::StorageQuotaExceeded).await;

    let blob = client.ok("storage.blob_commit", first).await;
    client.ok("files.export_blob", json!({ "blob": blob["blob_id"], "suggested_filename": "a" })).await;
    assert_eq!(bench.desk.seen()[0][2], "1234567890");
}

async fn uploads(door: Door) {
    let bench = Bench::new(door).await;
    let (client, other) = (bench.client().await, bench.client().await);
    let upload = client.upload("abc").await;
    other.refused("storage.blob_commit", upload.clone(), ErrorCode::InvalidRequest).await;
    assert_eq!(client.ok("storage.blob_abort", upload.clone()).await, Value::Null);
    assert_eq!(client.blob_bytes().await, 0);
    client.refused("storage.blob_chunk", chunk(&upload, "d"), ErrorCode::InvalidRequest).await;
    client.refused("storage.blob_abort", upload, ErrorCode::InvalidRequest).await;

    for _ in 0..16 {
        client.upload("a").await;
    }
    client.refused("storage.blob_begin", json!({}), ErrorCode::StorageQuotaExceeded).await;
    assert_eq!(other.blob_bytes().await, 16);
    client.session.close();
    eventually(async || other.blob_bytes().await == 0).await;
}
