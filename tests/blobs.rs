//! What the conformance suite leaves out of storage: reading, listing, batches, races and clean-up.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{ErrorCode, Host, Quotas};

use crate::support::client::{Client, Door, chunk};
use crate::support::stores::UNDO_FORMAT_5;
use crate::support::{Lab, eventually, unbase64};

const STORAGE: &str = "mode = 'pooled'\n[permissions]\nrequired = ['storage.kv', 'storage.blob']";

async fn open(host: &Host, folder: &std::path::Path, door: Door) -> Client {
    Client::open(host.load(folder).grant_all().await.unwrap().session(), door).await
}

pub fn blob_files(lab: &Lab) -> usize {
    let files = std::fs::read_dir(lab.home().join(if lab.shared.is_some() { "uploads" } else { "blobs" })).unwrap();
    files.filter(|entry| entry.as_ref().unwrap().path().is_file()).count()
        + lab.shared.as_ref().map_or(0, |it| it.objects())
}

#[tokio::test]
async fn a_worker_reads_a_blob_by_range_and_as_a_stream() {
    let lab = Lab::new();
    let (host, folder) = (lab.host().await, lab.door_plugin("a", STORAGE));
    let client = open(&host, &folder, Door::Imports).await;
    let blob = client.put("0123456789").await;
    let range = |blob: &Value, offset: u64, length: u32| json!({ "blob": blob, "offset": offset, "length": length });
    for (offset, length, expected) in [(0, 3, "012"), (8, 5, "89"), (10, 1, ""), (u64::MAX, u32::MAX, ""), (3, 0, "")] {
        assert_eq!(unbase64(&client.ok("read", range(&blob["ref"], offset, length)).await), expected.as_bytes());
    }
    let ungranted = Client::open(host.load(&folder).await.unwrap().session(), Door::Imports).await;
    ungranted.refused("read", range(&blob["blob_id"], 0, 1), ErrorCode::PermissionDenied).await;

    let large = client.ok("put", json!({ "size": 5 << 20 })).await;
    assert_eq!(unbase64(&client.ok("read", range(&large["blob_id"], 0, u32::MAX)).await).len(), 4 << 20);
    let restarted = open(&lab.host().await, &folder, Door::Imports).await;
    assert_eq!(restarted.ok("count", json!({ "blob": large["blob_id"] })).await, 5 << 20);
}

#[tokio::test]
async fn keys_are_listed_by_prefix_across_pages() {
    let lab = Lab::new();
    let client = open(&lab.host().await, &lab.door_plugin("a", STORAGE), Door::Imports).await;
    let keys: Vec<_> = (1000..2001).map(|number| format!("n/{number}")).collect();
    let batch = |keys: &[String]| json!({ "write": keys.iter().map(|key| (key.as_str(), 1)).collect::<Value>() });
    client.refused("batch", batch(&keys), ErrorCode::InvalidRequest).await;
    client.ok("batch", batch(&keys[..1000])).await;
    client.ok("batch", json!({ "write": { "n/2000": 1, "n": 1, "n0": 1, "N/1": 1, "n%": 1, "键": 1 } })).await;
    assert_eq!(client.ok("keys", json!({ "prefix": "n/" })).await, json!(keys));
    assert_eq!(client.ok("keys", json!({ "prefix": "n%" })).await, json!(["n%"]));
    assert_eq!(client.ok("keys", json!({ "prefix": "" })).await.as_array().unwrap().len(), 1006);
}

#[tokio::test]
async fn a_batch_applies_whole_or_not_at_all() {
    let lab = Lab::new();
    let mut quotas = Quotas::default();
    quotas.kv_total = 100;
    let client =
        open(&lab.builder().quotas(quotas).build().await.unwrap(), &lab.door_plugin("a", STORAGE), Door::Imports).await;
    let keys = async || client.ok("keys", json!({ "prefix": "" })).await;
    assert_eq!(client.ok("batch", json!({ "read": ["a"], "write": { "a": 1, "b": 2 } })).await, true);
    for meddled in ["a", "absent"] {
        let batch = json!({ "read": [meddled], "meddle": [meddled], "write": { "b": null, "c": 3 } });
        assert_eq!(client.ok("batch", batch).await, false);
    }
    client
        .refused("batch", json!({ "write": { "b": null, "c": "v".repeat(100) } }), ErrorCode::KvTotalQuotaExceeded)
        .await;
    client
        .refused("batch", json!({ "write": { "b": null, "k".repeat(257): 1 } }), ErrorCode::StorageQuotaExceeded)
        .await;
    assert_eq!(keys().await, json!(["a", "absent", "b"]));
    assert_eq!(client.ok("batch", json!({ "read": ["a", "b"], "write": { "b": null, "c": 3 } })).await, true);
    assert_eq!(keys().await, json!(["a", "absent", "c"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_blob_total_holds_under_writers_in_two_hosts() {
    let lab = Lab::new();
    let (mut quotas, folder) = (Quotas::default(), lab.door_plugin("a", STORAGE));
    quotas.blob_total = 1000;
    let mut clients = Vec::new();
    for _ in 0..2 {
        let host = lab.builder().quotas(quotas).build().await.unwrap();
        clients.extend(join_all((0..8).map(|_| open(&host, &folder, Door::Json))).await);
    }
    let accepted = join_all(clients.iter().map(async |client| {
        let upload = client.ok("storage.blob_begin", json!({})).await;
        for _ in 0..3 {
            let answer = client.ask("storage.blob_chunk", chunk(&upload, [0; 100])).await;
            assert!(
                answer["ok"] == true || answer["error"]["code"] == ErrorCode::BlobTotalQuotaExceeded.as_str(),
                "{answer}"
            );
        }
        client.ok("storage.blob_commit", upload).await["size"].as_u64().unwrap()
    }));
    assert_eq!(accepted.await.iter().sum::<u64>(), 1000);
    assert_eq!(clients[0].blob_bytes().await, 1000);
}

#[tokio::test]
async fn an_upload_is_discarded_when_its_session_is_dropped_or_it_lies_idle() {
    let lab = Lab::new();
    let (host, folder) = (lab.host().await, lab.door_plugin("a", STORAGE));
    let (dropped, idle) = (open(&host, &folder, Door::Imports).await, open(&host, &folder, Door::Json).await);
    dropped.upload("12").await;
    let upload = idle.upload("3").await;
    // Opening another host sweeps, and must leave a living one's uploads alone.
    lab.host().await;
    assert_eq!((idle.blob_bytes().await, blob_files(&lab)), (json!(3), 2));
    drop(dropped);
    eventually(async || idle.blob_bytes().await == 1).await;

    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(601)).await;
    tokio::time::resume();
    idle.refused("storage.blob_commit", upload, ErrorCode::InvalidRequest).await;
    eventually(async || idle.blob_bytes().await == 0 && blob_files(&lab) == 0).await;
}

#[tokio::test]
async fn a_database_of_format_1_is_migrated_with_its_values() {
    let lab = Lab::local();
    let folder = lab.door_plugin("a", STORAGE);
    open(&lab.host().await, &folder, Door::Json).await.ok("storage.set", json!({ "key": "k", "value": 1 })).await;
    let back_to_1 =
        "DROP TABLE tenants; DROP TABLE settings; DROP TABLE records; DROP TABLE passages; DROP TABLE activity;
        DROP TABLE installations; DROP TABLE packages; DROP TABLE blobs; DROP TABLE trash; PRAGMA user_version = 1";
    rusqlite::Connection::open(lab.home().join("witcell.db"))
        .unwrap()
        .execute_batch(&[UNDO_FORMAT_5, back_to_1].concat())
        .unwrap();
    let client = open(&lab.host().await, &folder, Door::Json).await;
    assert_eq!(client.ok("storage.get", json!({ "key": "k" })).await, 1);
    assert_eq!(client.put("ab").await["size"], 2);
}
