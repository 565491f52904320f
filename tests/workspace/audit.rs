//! The audit log.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::Notify;
use witcell::{AuditQuery, Host};

use super::{Office, steward};
use crate::support::{Lab, eventually};

/// Oldest first.
async fn log(host: &Host) -> Value {
    let entries = host.audit(AuditQuery::default()).await.unwrap().into_iter().rev();
    entries.map(|entry| json!([entry.operation, entry.risk, entry.outcome, entry.subject])).collect()
}

#[tokio::test]
async fn every_call_is_logged_without_its_secrets() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let provider = json!({ "name": "hunter2", "requester": "r", "base_url": "https://a:hunter2@b.example", "api_keys": ["hunter2"] });
    let uuid = office.create("provider", provider).await;
    office.ok("provider.get", json!({ "provider_uuid": uuid })).await;
    office.fails("provider.delete", json!({ "provider_uuid": "absent" }), "not_found").await;
    office.fails("provider.get", json!({ "provider_uuid": ["hunter2"] }), "invalid_input").await;
    office.fails("no.such", json!({ "bot_uuid": "hunter2" }), "permission_denied").await;
    let expected = json!([
        ["provider.create", "write", "ok", { "uuid": uuid }],
        ["provider.get", "read", "ok", { "provider_uuid": uuid }],
        ["provider.delete", "dangerous", "not_found", { "provider_uuid": "absent" }],
        ["provider.get", "read", "invalid_input", {}],
        ["(unknown)", null, "permission_denied", {}],
    ]);
    assert_eq!(log(&office.host).await, expected);
    assert_eq!(log(&office.host.tenant("other").unwrap()).await, json!([]));
    let entry = office.host.audit(AuditQuery::default()).await.unwrap().remove(0);
    assert_eq!(
        (entry.plugin_id.as_str(), entry.installed, entry.instance_id.as_str()),
        ("office", false, office.client.session.id())
    );
}

#[tokio::test]
async fn a_write_is_in_the_log_before_it_runs_and_after_it_is_cancelled() {
    let (lab, running) = (Lab::new(), Arc::new(Notify::new()));
    let signal = running.clone();
    let builder = lab.builder().workspace_handler("bot.delete", move |_, _| {
        signal.notify_one();
        std::future::pending()
    });
    let host = builder.build().await.unwrap();
    let session = host.load(steward(&lab, &["bot.delete"])).grant_all().await.unwrap().connect();
    let entry = |outcome| json!([["bot.delete", "dangerous", outcome, { "bot_uuid": "x" }]]);
    let call =
        tokio::spawn(async move { session.call("typed").worker("main").value(&json!({ "id": "bot.delete" })).await });
    running.notified().await;
    // Another host sees only what is durable.
    assert_eq!(log(&lab.host().await).await, entry("started"));
    call.abort();
    eventually(async || log(&host).await == entry("cancelled")).await;
}

#[tokio::test]
async fn a_write_that_cannot_be_logged_is_not_run() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    db.execute_batch("CREATE TRIGGER full BEFORE INSERT ON activity BEGIN SELECT raise(FAIL, 'full'); END").unwrap();
    let error = office.fails("pipeline.create", json!({ "pipeline_data": { "name": "a" } }), "application_error").await;
    super::says(&error, "it was not run, because it could not be logged");
    assert_eq!(office.ok("pipeline.list", Value::Null).await, json!([]));
}

#[tokio::test]
async fn the_log_is_bounded_and_a_flood_hides_nothing_else() {
    let lab = Lab::new();
    let office = Office::with_quotas(&lab, |quotas| quotas.audit_rows = 2).await;
    let other = office.host.load(steward(&lab, &["bot.list"])).grant_all().await.unwrap().connect();
    other.call("typed").worker("main").value(&json!({ "id": "bot.list" })).await.result.unwrap();
    office.fails("bot.delete", json!({ "bot_uuid": "a" }), "not_found").await;
    for _ in 0..5 {
        office.ok("agent.list", Value::Null).await;
        office.fails("bot.delete", Value::Null, "invalid_input").await;
    }
    let kept: Vec<_> =
        log(&office.host).await.as_array().unwrap().iter().map(|entry| json!([entry[0], entry[2]])).collect();
    let flood = [json!(["agent.list", "ok"]), json!(["bot.delete", "invalid_input"])];
    assert_eq!(
        kept,
        [&[json!(["bot.list", "ok"]), json!(["bot.delete", "not_found"])], &flood[..], &flood[..]].concat()
    );
}
