//! Actions, and which snapshot counts as their answer.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{Instant, advance, pause};
use witcell::{ErrorCode, Format, Session};

use super::{Stage, act, context, publish, snapshot, with};
use crate::support::client::{Client, Door};
use crate::support::{details, eventually, failed};

type Acting = JoinHandle<witcell::Result<Value>>;

fn start(session: &Session, event: &'static str, payload: Value) -> Acting {
    let session = session.clone();
    tokio::spawn(async move { act(&session, event, payload).await })
}

fn done(event: &str) -> Value {
    json!({ "event": event, "status": "applied" })
}

async fn answer(client: &Client, version: i64, last_action: Value, id: &Value) {
    client.ok("context.publish", with(publish(version, last_action), "action_id", id.clone())).await;
}

async fn version(acting: Acting) -> Value {
    acting.await.unwrap().unwrap()["version"].take()
}

#[tokio::test]
async fn a_client_answers_by_id() {
    for door in [Door::Json, Door::Cbor] {
        let stage = Stage::new().await;
        let client = stage.bound(door).await;
        failed(act(&client.session, "unlisted", json!({})).await, ErrorCode::InvalidRequest);
        stage.desk.seen();
        let acting = start(&client.session, "add", json!({ "title": "茶" }));
        let custom = client.event("agent.custom").await;
        assert_eq!((&custom["event"], &custom["payload"]), (&json!("add"), &json!({ "title": "茶" })));
        // Not a higher version, not its id, and then no id from a client that sends them.
        answer(&client, 1, Value::Null, &custom["action_id"]).await;
        answer(&client, 2, done("add"), &json!("")).await;
        client.ok("context.publish", publish(3, done("add"))).await;
        let failure = json!({ "event": "add", "status": "failed", "error": { "code": "FULL" } });
        answer(&client, 4, failure.clone(), &custom["action_id"]).await;
        let result = acting.await.unwrap().unwrap();
        let expected = json!({ "applied": true, "version": 4, "last_action": failure, "untrusted": true });
        assert_eq!(result, with(expected, "notice", result["notice"].clone()));
        // The worker, which does not own the session, has heard nothing.
        client.session.settled().await;
        assert_eq!(stage.desk.seen(), json!([]));
    }
}

#[tokio::test]
async fn the_numbers_of_last_action_keep_their_digits() {
    let stage = Stage::new().await;
    let (bridge, mut outgoing) = stage.session("page").trusted_bridge(Format::Json).unwrap();
    let mut next_with = async |part: &str| loop {
        let frame = String::from_utf8(outgoing.next().await.unwrap()).unwrap();
        if frame.contains(part) {
            break frame;
        }
    };
    let last = r#"{"event":"add","status":"applied","id":123456789012345678901234567890}"#;
    let publish = |version, last_action| publish(version, last_action).to_string();
    let send = |method: &str, params: &str| {
        bridge.receive(format!(r#"{{"id": "{method}", "method": "{method}", "params": {params}}}"#).as_bytes())
    };
    send("bridge.ready", "null");
    send("context.publish", &publish(1, Value::Null));
    next_with("context.publish").await;
    let arguments = json!({ "method": "invoke_action", "event": "add", "payload": {} });
    send("control.use_tool", &json!({ "tool": "plugin_workspace", "arguments": arguments }).to_string());
    next_with("agent.custom").await;
    send("context.publish", &publish(2, json!("LAST")).replace(r#""LAST""#, last));
    let answer = next_with("control.use_tool").await;
    assert!(answer.contains(&format!(r#""last_action":{last}"#)), "{answer}");
}

#[tokio::test]
async fn a_client_without_ids_answers_by_last_action() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Json).await;
    let acting = start(&client.session, "add", json!({}));
    client.event("agent.custom").await;
    client.ok("context.publish", publish(2, done("drop"))).await;
    client.ok("context.publish", publish(3, done("add"))).await;
    assert_eq!(version(acting).await, 3);

    let acting = start(&client.session, "add", json!({}));
    client.event("agent.custom").await;
    client.ok("context.publish", publish(4, Value::Null)).await;
    assert_eq!(version(acting).await, 4);
}

#[tokio::test]
async fn the_window_is_eight_seconds_and_a_late_answer_is_not_the_next_one() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Json).await;
    pause();
    let (began, first) = (Instant::now(), start(&client.session, "add", json!(1)));
    let second = start(&client.session, "add", json!(2));
    let late = client.event("agent.custom").await;
    // One at a time: the second is not delivered yet.
    assert_eq!((&late["payload"], client.events().await), (&json!(1), vec![]));
    let error = failed(first.await.unwrap(), ErrorCode::SnapshotNotUpdated);
    assert_eq!((began.elapsed().as_secs(), details(&error)), (8, json!({ "version": 1, "cause": null })));

    let next = client.event("agent.custom").await;
    answer(&client, 2, done("add"), &late["action_id"]).await;
    // Its window began when its turn came.
    advance(Duration::from_millis(7990)).await;
    answer(&client, 3, done("add"), &next["action_id"]).await;
    assert_eq!(version(second).await, 3);
}

#[tokio::test]
async fn an_answer_passes_every_rate_limit() {
    let stage = Stage::with_quotas(|quotas| (quotas.publish_rate, quotas.frame_rate) = (1, 5)).await;
    let client = stage.owner(Door::Json).await;
    pause();
    client.ok("context.publish", publish(1, Value::Null)).await;
    let acting = start(&client.session, "add", json!({}));
    let id = &client.event("agent.custom").await["action_id"];
    client.ok("context.publish", publish(2, done("drop"))).await;
    client.refused("context.publish", publish(3, done("drop")), ErrorCode::RateLimited).await;
    while client.ask("bridge.ready", Value::Null).await["ok"] == true {}
    answer(&client, 3, done("add"), id).await;
    assert_eq!(version(acting).await, 3);
    client
        .refused("context.publish", with(publish(4, done("add")), "action_id", id.clone()), ErrorCode::RateLimited)
        .await;
}

#[tokio::test]
async fn closing_the_session_ends_the_wait() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Json).await;
    let actings = [start(&client.session, "add", json!({})), start(&client.session, "add", json!({}))];
    client.event("agent.custom").await;
    client.session.close();
    for acting in actings {
        failed(acting.await.unwrap(), ErrorCode::SessionExpired);
    }
}

/// What the worker `door` does for an action: these requests, in order.
fn script(steps: &[(&str, Value)]) -> Value {
    json!(steps)
}

#[tokio::test]
async fn a_worker_answers_from_its_handler() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Imports).await;
    let session = &client.session;
    let without_id =
        script(&[("context.publish", publish(2, done("drop"))), ("context.publish", publish(3, done("add")))]);
    assert_eq!(act(session, "add", without_id).await.unwrap()["version"], 3);
    // The SDK attaches the id, so `last_action` decides nothing.
    let by_sdk = script(&[("publish", snapshot(5, done("drop")))]);
    assert_eq!(act(session, "add", by_sdk).await.unwrap()["version"], 5);
    let then_err = script(&[("publish", snapshot(6, done("add"))), ("err", Value::Null)]);
    assert_eq!(act(session, "add", then_err).await.unwrap()["version"], 6);
}

#[tokio::test]
async fn a_handler_that_fails_is_not_reported_as_applied() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Imports).await;
    for (steps, version, cause) in [
        (script(&[("err", Value::Null)]), 1, ErrorCode::WorkerRequestFailed),
        (script(&[("panic", Value::Null)]), 1, ErrorCode::Crashed),
        (script(&[("publish", snapshot(2, done("add"))), ("panic", Value::Null)]), 2, ErrorCode::Crashed),
    ] {
        let error = failed(act(&client.session, "add", steps).await, ErrorCode::SnapshotNotUpdated);
        assert_eq!(details(&error), json!({ "version": version, "cause": cause }));
        assert!(!error.message().contains("no method"), "{error}");
    }
    // A new instance learns where the last one stopped.
    assert_eq!(client.ok("version", Value::Null).await, 2);
}

#[tokio::test]
async fn a_slow_handler_is_no_success_and_one_that_never_began_is_dropped() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Imports).await;
    let session = &client.session;
    pause();
    let slow = script(&[("publish", snapshot(2, done("add"))), ("sleep", json!({ "ms": 20_000 }))]);
    failed(act(session, "add", slow).await, ErrorCode::SnapshotNotUpdated);
    let queued = script(&[("publish", snapshot(9, done("add")))]);
    failed(act(session, "add", queued).await, ErrorCode::SnapshotNotUpdated);
    assert_eq!(act(session, "add", script(&[("publish", snapshot(3, done("add")))])).await.unwrap()["version"], 3);
    let silent = failed(act(session, "add", script(&[])).await, ErrorCode::SnapshotNotUpdated);
    assert_eq!(details(&silent), json!({ "version": 3, "cause": null }));
}

#[tokio::test]
async fn dropping_an_action_cancels_its_handler() {
    let stage = Stage::new().await;
    let client = stage.bound(Door::Imports).await;
    let began = ("context.publish", publish(2, done("drop")));
    let steps = script(&[began, ("sleep", json!({ "ms": 20_000 })), ("publish", snapshot(3, done("add")))]);
    let acting = start(&client.session, "add", steps);
    eventually(async || context(&client.session).await.unwrap()["version"] == 2).await;
    acting.abort();
    client.session.settled().await;
    assert_eq!(context(&client.session).await.unwrap()["version"], 2);
}
