//! `wasi:keyvalue`, `wasi:blobstore` and `wasi:config`.

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Quotas, Session};

use super::{PERMISSIONS, portable};
use crate::support::client::{Client, Door};
use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

fn flattened(result: witcell::Result<Value>) -> Result<Value, String> {
    result.map_err(|error| failed::<()>(Err(error), ErrorCode::WorkerRequestFailed).message().into())
}

async fn kv(session: &Session, (draft, bucket): (u8, &str), function: &str, arguments: Value) -> Result<Value, String> {
    let input = json!({ "draft": draft, "bucket": bucket, "function": function, "arguments": arguments });
    flattened(call(session, "stores.keyvalue", input).await.result)
}

async fn blob(session: &Session, container: &str, function: &str, arguments: Value) -> Result<Value, String> {
    let input = json!({ "container": container, "function": function, "arguments": arguments });
    flattened(call(session, "stores.blobstore", input).await.result)
}

#[tokio::test]
async fn both_drafts_of_keyvalue_keep_any_bytes_in_buckets() {
    let lab = Lab::new();
    let session = portable(&lab, "").await.connect();
    for (draft, bucket) in [(1, ""), (2, "orders/茶"), (1, "orders")] {
        let kv = async |function, arguments| kv(&session, (draft, bucket), function, arguments).await.unwrap();
        assert_eq!([kv("get", json!(["a"])).await, kv("exists", json!(["a"])).await], [Value::Null, json!(false)]);
        kv("set", json!(["a", [0, 255, 34]])).await;
        kv("set-many", json!([["b", []], ["c", [52]], ["d", [1]]])).await;
        kv("delete-many", json!(["d", "never"])).await;
        assert_eq!(
            [kv("get", json!(["a"])).await, kv("exists", json!(["b"])).await],
            [json!([0, 255, 34]), json!(true)]
        );
        assert_eq!([kv("increment", json!(["c", 3])).await, kv("increment", json!(["n", 2])).await], [7, 2]);
        let absent = if draft == 1 { Value::Null } else { json!(["x", null]) };
        assert_eq!(kv("get-many", json!(["c", "x"])).await, json!([["c", [55]], absent]));
        kv("delete", json!(["n"])).await;
        assert_eq!(kv("list-keys", json!([])).await, json!(["a", "b", "c"]));
    }
    let (first, second) = ((1, "default"), (2, ""));
    assert_eq!(kv(&session, first, "list-keys", json!([2])).await.unwrap(), json!(["c"]));
    assert_eq!(kv(&session, second, "increment", json!(["c", -9])).await.unwrap(), -2);
    assert_eq!(kv(&session, second, "swap", json!(["s"])).await.unwrap(), json!([null, [98], [99]]));
    for (function, arguments, words) in [
        ("increment", json!(["a", 1]), "is no decimal integer"),
        ("increment", json!(["c", 1]), "would leave the range"),
        ("get", json!(["\u{10ffff}orders\u{10ffff}a"]), "U+10FFFF"),
        ("set", json!(["", "x"]), "cannot be empty"),
        ("set", json!(["large", 70_000]), "PLUGIN_WORKSPACE_KV_ITEM_TOO_LARGE"),
    ] {
        assert_says(&kv(&session, first, function, arguments).await.unwrap_err(), words);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn keyvalue_pages_counts_atomically_and_shares_our_own_storage() {
    let lab = Lab::new();
    let plugin = portable(&lab, "mode = 'pooled'").await;
    let (session, keys) = (plugin.connect(), Vec::from_iter((0..2000).map(|key| format!("{key:04}"))));
    for half in keys.chunks(1000) {
        kv(&session, (1, "many"), "set-many", half.iter().map(|key| json!([key, []])).collect()).await.unwrap();
    }
    for (draft, start) in [(1, 0), (2, 0), (1, 1500)] {
        assert_eq!(kv(&session, (draft, "many"), "list-keys", json!([start])).await.unwrap(), json!(keys[start..]));
    }
    join_all((0..40).map(|_| async { kv(&session, (1, ""), "increment", json!(["n", 1])).await.unwrap() })).await;
    let client = Client::open(plugin.session(), Door::Json).await;
    assert_eq!(client.ok("storage.get", json!({ "key": "n" })).await, 40);
    client.ok("storage.set", json!({ "key": "text", "value": "hi" })).await;
    assert_eq!(kv(&session, (2, ""), "get", json!(["text"])).await.unwrap(), json!(b"hi"));
}

#[tokio::test]
async fn objects_are_written_read_listed_and_deleted() {
    let lab = Lab::new();
    let session = portable(&lab, "").await.connect();
    let within = async |container, function, arguments| blob(&session, container, function, arguments).await.unwrap();
    let blob = async |function, arguments| within("a%", function, arguments).await;
    assert_eq!([blob("exists", json!([])).await, blob("create", json!([])).await], [json!(false), json!("a%")]);
    within("a", "create", json!([])).await;
    assert!(blob("info", json!([])).await.as_u64().unwrap() > 1_700_000_000);
    blob("write", json!(["../茶 %%/x", "old"])).await;
    blob("write-first", json!(["../茶 %%/x", "0123456789"])).await;
    blob("write-unfinished", json!(["lost", "x"])).await;
    blob("write", json!(["large", 5_000_000])).await;
    blob("write", json!(["empty", ""])).await;
    for (range, text) in [([0, u64::MAX], "0123456789"), ([2, 4], "234"), ([9, 99], "9"), ([99, 100], ""), ([4, 2], "")]
    {
        assert_eq!(blob("read", json!(["../茶 %%/x", range[0], range[1]])).await, text);
    }
    assert_eq!(blob("list", json!([1])).await, json!([1, [["empty", "large"], true]]));
    blob("copy", json!(["large", "a", "copy"])).await;
    blob("move", json!(["../茶 %%/x", "a", "moved"])).await;
    blob("move", json!(["empty", "a%", "empty"])).await;
    assert_eq!(within("a", "stream", json!(["copy"])).await, json!([5_000_000, 5_000_000]));
    assert_eq!(
        [within("a", "size", json!(["moved"])).await, blob("read", json!(["empty"])).await],
        [json!(10), json!("")]
    );
    blob("delete-many", json!(["large", "never"])).await;
    assert_eq!([blob("has", json!(["large"])).await, blob("has", json!(["empty"])).await], [false, true]);
    blob("clear", json!([])).await;
    assert_eq!(blob("list", json!([])).await, json!([0, [[], true]]));
    within("a", "delete-container", json!([])).await;
    assert_eq!(session.blobs().await.unwrap().len(), 1);
    for (container, function, words) in
        [("a", "read", "no container"), ("a%", "read", "has no object"), ("a%", "create", "exists already")]
    {
        assert_says(&self::blob(&session, container, function, json!(["x"])).await.unwrap_err(), words);
    }
}

#[tokio::test]
async fn the_standard_doors_have_our_grants_quotas_and_limits() {
    let (lab, mut quotas) = (Lab::new(), Quotas::default());
    (quotas.kv_total, quotas.blob, quotas.blob_count) = (100, 1 << 20, 3);
    let host = lab.builder().quotas(quotas).build().await.unwrap();
    let denied = host.load(guests::rust("portable")).await.unwrap();
    assert_eq!(denied.manifest().permissions.optional, ["net.fetch", "storage.blob", "storage.kv"]);
    assert_says(&kv(&denied.connect(), (1, ""), "get", json!(["a"])).await.unwrap_err(), "AccessDenied");
    assert_says(&blob(&denied.connect(), "a", "create", json!([])).await.unwrap_err(), "`storage.blob` is not granted");

    let session = host.load(guests::rust("portable")).grant_all().await.unwrap().connect();
    assert_says(&kv(&session, (1, ""), "set", json!(["a", 99])).await.unwrap_err(), "KV_TOTAL_QUOTA_EXCEEDED");
    blob(&session, "a", "create", json!([])).await.unwrap();
    blob(&session, "a", "write", json!(["x", 1 << 20])).await.unwrap();
    assert_says(&blob(&session, "a", "write", json!(["x", 1 + (1 << 20)])).await.unwrap_err(), "BLOB_ITEM_TOO_LARGE");
    assert_eq!(blob(&session, "a", "size", json!(["x"])).await.unwrap(), 1 << 20);
    let hoard = json!({ "container": "a", "function": "hoard", "arguments": ["x"] });
    let hoarded = session.call("stores.blobstore").memory(16 << 20).value(&hoard).await;
    assert_says(failed(hoarded.result, ErrorCode::MemoryExceeded).message(), "the resources that the worker holds");
    assert!(hoarded.receipt.fuel > 16 << 20 && hoarded.receipt.host_calls.get("container.container.get_data") == 17);
    let other = host.tenant("other").unwrap().load(guests::rust("portable")).grant_all().await.unwrap().connect();
    assert_eq!(blob(&other, "a", "exists", json!([])).await.unwrap(), false);

    // A worker that never drops its buckets is replaced in time.
    for _ in 0..10_100 {
        kv(&session, (1, ""), "leak", json!([])).await.unwrap();
    }
}

#[tokio::test]
async fn the_standard_doors_replay_without_a_store() {
    let lab = Lab::new();
    let host = lab.builder().record(1 << 20).build().await.unwrap();
    let session = host.load(lab.plugin(&guests::rust("portable"), PERMISSIONS)).grant_all().await.unwrap().connect();
    kv(&session, (2, "b"), "swap", json!(["s"])).await.unwrap();
    blob(&session, "a", "create", json!([])).await.unwrap();
    blob(&session, "a", "write-first", json!(["x", 10_000])).await.unwrap();
    blob(&session, "a", "read", json!(["missing"])).await.unwrap_err();
    let outcome =
        call(&session, "stores.blobstore", json!({ "container": "a", "function": "stream", "arguments": ["x"] })).await;
    let bare = witcell::Host::in_memory().build().await.unwrap();
    let replay = bare.replay(outcome.receipt.recording().unwrap().to_bytes().unwrap(), None).await.unwrap();
    assert_eq!((replay.divergence, replay.outcome.result.unwrap()), (None, b"[10000,10000]".to_vec()));
}

#[tokio::test]
async fn config_is_the_manifests_or_for_a_bare_component_any() {
    let lab = Lab::new();
    let declared = portable(&lab, "[config]\nsize = { type = 'integer', default = 3 }").await.connect();
    assert_eq!(ok(&declared, "stores.config", Value::Null).await, json!([["size", "3"]]));
    let consent = Consent::default().config("db.url", "a \"b\"").config("on", true);
    let bare = lab.host().await.load(guests::rust("portable")).consent(consent).await.unwrap().connect();
    assert_eq!(ok(&bare, "stores.config", Value::Null).await, json!([["db.url", "a \"b\""], ["on", "true"]]));
}

#[tokio::test]
async fn a_host_keeps_its_own_definition_of_a_standard_interface() {
    let lab = Lab::new();
    let interface = "wasi:config/runtime@0.2.0-draft";
    let text = std::fs::read_to_string(wat("shop")).unwrap().replace("acme:shop/prices@1.0.0", interface);
    let host = lab.builder().import_sync(interface, "get", |_, (item,): (u32,)| (item + 1,)).build().await.unwrap();
    let session = host.load(lab.write("own.wat", text.replace("\"lookup\"", "\"get\""))).await.unwrap().connect();
    assert_eq!(ok(&session, "price", json!({ "item": 1 })).await, 2);
}
