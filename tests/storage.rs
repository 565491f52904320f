//! KV, through a real guest.

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{ErrorCode, Host, Quotas, Session};

use crate::support::{Lab, assert_says, call, details, failed, guests, ok, wat};

const DECLARED: &str = "[permissions]\nrequired = ['storage.kv']";

async fn probe(host: &Host) -> Session {
    host.load(guests::rust("probe")).grant("storage.kv").await.unwrap().connect()
}

/// The probe's output, or the code of the error that the host gave it.
async fn kv(session: &Session, operation: &str, input: Value) -> Result<Value, String> {
    let result = call(session, &format!("sdk.{operation}"), input).await.result;
    result.map_err(|error| details(&failed::<()>(Err(error), ErrorCode::WorkerRequestFailed)).as_str().unwrap().into())
}

async fn set(session: &Session, key: &str, value: Value) -> Result<(), String> {
    kv(session, "set", json!({ "key": key, "value": value })).await.map(drop)
}

async fn get(session: &Session, key: &str) -> Value {
    kv(session, "get", json!({ "key": key })).await.unwrap()
}

/// A value that takes `size` bytes as JSON.
fn sized(size: usize) -> Value {
    "x".repeat(size - 2).into()
}

fn code<T>(code: ErrorCode) -> Result<T, String> {
    Err(code.as_str().into())
}

#[tokio::test]
async fn values_are_set_read_replaced_and_deleted() {
    let lab = Lab::new();
    let session = probe(&lab.host().await).await;
    for key in ["a", "A", "键", "a\0b", "'; DROP TABLE kv; --"] {
        assert_eq!(get(&session, key).await, Value::Null);
        set(&session, key, json!(1)).await.unwrap();
        set(&session, key, json!({ "key": key })).await.unwrap();
        assert_eq!(get(&session, key).await, json!({ "key": key }));
    }
    assert_eq!(kv(&session, "get_number", json!({ "key": "a" })).await, code(ErrorCode::InvalidRequest));
    for _ in 0..2 {
        kv(&session, "delete", json!({ "key": "a" })).await.unwrap();
    }
    assert_eq!([get(&session, "a").await, get(&session, "A").await], [Value::Null, json!({ "key": "A" })]);
}

#[tokio::test]
async fn an_acknowledged_write_is_committed_and_outlives_its_host() {
    let lab = Lab::local();
    let session = probe(&lab.host().await).await;
    set(&session, "k", json!([1])).await.unwrap();
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    let text = |query| db.query_row(query, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!([text("PRAGMA journal_mode"), text("SELECT value FROM kv")], ["wal", "[1]"]);
    drop(session);
    assert_eq!(get(&probe(&lab.host().await).await, "k").await, json!([1]));
}

#[tokio::test]
async fn a_key_that_is_read_again_and_again_shows_each_write_of_another_host() {
    let lab = Lab::new();
    let (reader, writer) = (probe(&lab.host().await).await, probe(&lab.host().await).await);
    for value in [json!(1), json!(2), sized(20_000), sized(20_001), json!(3)] {
        set(&writer, "k", value.clone()).await.unwrap();
        assert_eq!([get(&reader, "k").await, get(&reader, "k").await], [value.clone(), value]);
    }
    kv(&writer, "delete", json!({ "key": "k" })).await.unwrap();
    assert_eq!(get(&reader, "k").await, Value::Null);
}

#[tokio::test]
async fn storage_must_be_declared_and_granted() {
    let lab = Lab::new();
    let host = lab.host().await;
    let ungranted = host.load(lab.plugin(&guests::rust("probe"), DECLARED)).await.unwrap().connect();
    let undeclared = host.load(lab.plugin(&guests::rust("probe"), "")).grant("storage.kv").await.unwrap().connect();
    for (session, words) in [(ungranted, "`storage.kv` is not granted"), (undeclared, "`storage.kv` is not declared")] {
        assert_eq!(set(&session, "k", json!(1)).await, code(ErrorCode::PermissionDenied));
        for operation in ["get", "delete"] {
            assert_eq!(kv(&session, operation, json!({ "key": "k" })).await, code(ErrorCode::PermissionDenied));
        }
        assert_says(&call(&session, "sdk.get", json!({ "key": "k" })).await.receipt.logs[0].message, words);
    }
    let misspelt = host.load(wat("counter")).grant("storage.KV").await.map(drop);
    assert_says(failed(misspelt, ErrorCode::InvalidRequest).message(), "the nearest is `storage.kv`");
}

#[tokio::test]
async fn neither_another_tenant_nor_a_plugin_with_the_same_id_sees_a_key() {
    let lab = Lab::new();
    let host = lab.host().await;
    let (own, namesake) = (lab.plugin(&guests::rust("probe"), DECLARED), lab.plugin(&guests::rust("probe"), DECLARED));
    let open = async |tenant, path| host.tenant(tenant).unwrap().load(path).grant_all().await.unwrap().connect();
    set(&open("a", own.clone()).await, "k", json!(1)).await.unwrap();
    assert_eq!(get(&open("b", own.clone()).await, "k").await, Value::Null);
    assert_eq!(get(&open("a", namesake).await, "k").await, Value::Null);
    assert_eq!(get(&open("a", own.join("payload/..")).await, "k").await, 1);
}

#[tokio::test]
async fn each_quota_holds_at_its_limit_and_refuses_one_more() {
    let lab = Lab::new();
    let session = probe(&lab.host().await).await;
    assert_eq!(set(&session, "", json!(1)).await, code(ErrorCode::InvalidRequest));
    assert_eq!(set(&session, &"k".repeat(257), json!(1)).await, code(ErrorCode::StorageQuotaExceeded));
    assert_eq!(set(&session, "k", sized(65537)).await, code(ErrorCode::KvItemTooLarge));
    set(&session, &"k".repeat(256), sized(65536)).await.unwrap();
    for key in 'a'..='n' {
        set(&session, &key.to_string(), sized(65535)).await.unwrap();
    }
    let room = (1 << 20) - 15 * 65536 - 256 - 1;
    set(&session, "z", sized(room)).await.unwrap();
    assert_eq!(set(&session, "z", sized(room + 1)).await, code(ErrorCode::KvTotalQuotaExceeded));
    assert_eq!(get(&session, "z").await, sized(room));
    assert_eq!(set(&session, "y", json!(1)).await, code(ErrorCode::KvTotalQuotaExceeded));
    kv(&session, "delete", json!({ "key": "a" })).await.unwrap();
    set(&session, "y", sized(65535)).await.unwrap();
}

#[tokio::test]
async fn values_must_be_json_and_are_measured_without_white_space() {
    let lab = Lab::new();
    let session = lab.host().await.load(wat("older-wit")).grant_all().await.unwrap().connect();
    let set = |text: String| ok(&session, "set", json!({ "key": "k", "text": text }));
    assert_eq!(set("{oops".into()).await, ErrorCode::InvalidRequest.as_str());
    assert_eq!(set(format!("[\n{}\n]", sized(65534))).await, "");
    assert_eq!(set(format!("[\n{}\n]", sized(65535))).await, ErrorCode::KvItemTooLarge.as_str());
}

async fn host_with_total(lab: &Lab, bytes: u64) -> Host {
    let mut quotas = Quotas::default();
    quotas.kv_total = bytes;
    lab.builder().quotas(quotas).build().await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_total_holds_under_writers_in_two_hosts() {
    let lab = Lab::new();
    let folder = lab.plugin(&guests::rust("probe"), &format!("mode = 'pooled'\ninstances = 20\n{DECLARED}"));
    let open = async || host_with_total(&lab, 1000).await.load(&folder).grant_all().await.unwrap().connect();
    let sessions: [Session; 2] = tokio::join!(open(), open()).into();
    let keys: Vec<_> = (10..50).map(|key| key.to_string()).collect();
    let results =
        join_all(keys.iter().zip(sessions.iter().cycle()).map(|(key, session)| set(session, key, sized(98)))).await;
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 10);
    for (key, result) in keys.iter().zip(results) {
        let expected = if result == code(ErrorCode::KvTotalQuotaExceeded) { Value::Null } else { sized(98) };
        assert_eq!(get(&sessions[0], key).await, expected);
    }
}

#[tokio::test]
async fn data_over_a_lowered_quota_can_be_read_and_shrunk() {
    let lab = Lab::new();
    set(&probe(&lab.host().await).await, "k", sized(500)).await.unwrap();
    let session = probe(&host_with_total(&lab, 100).await).await;
    assert_eq!(get(&session, "k").await, sized(500));
    set(&session, "k", sized(400)).await.unwrap();
    assert_eq!(set(&session, "k", sized(401)).await, code(ErrorCode::KvTotalQuotaExceeded));
}

#[tokio::test]
async fn a_newer_database_is_refused_and_left_alone() {
    let lab = Lab::local();
    let file = lab.home().join("witcell.db");
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&file).unwrap();
    let error = failed(lab.builder().build().await.map(drop), ErrorCode::RequestFailed);
    assert_says(error.message(), "it has format 99");
    assert_eq!(std::fs::read(&file).unwrap(), before);
}
