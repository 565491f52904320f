//! The guest SDK's `State`, and the doc comments that `witcell build` embeds.

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{AgentTool, Consent, ErrorCode, Session};

use super::{MANIFEST, SKILL, Stage, act, context, furnish, png, tool};
use crate::support::client::{Client, Door};
use crate::support::{Lab, assert_says, base64, failed, guests, ok};

async fn stage(mode: &str) -> Stage {
    let lab = Lab::new();
    let manifest = format!("mode = {mode:?}\n{}", MANIFEST.replace("\"door\"", "\"main\""));
    let folder = furnish(lab.plugin(&guests::rust("helper"), &manifest), SKILL);
    Stage::of(lab, &folder, Consent::default().all(), |_| {}).await
}

async fn seen(session: &Session) -> (Value, Value) {
    let snapshot = &context(session).await.unwrap()["snapshot"];
    (snapshot["version"].clone(), snapshot["state"][0].clone())
}

#[tokio::test]
async fn it_publishes_on_open_and_lists_the_actions() {
    let stage = stage("resident").await;
    let session = stage.session("headless").open().unwrap();
    let snapshot = &context(&session).await.unwrap()["snapshot"];
    assert_eq!((&snapshot["version"], &snapshot["last_action"]), (&json!(1), &Value::Null));
    let actions = snapshot["available_actions"].as_array().unwrap();
    let mut listed: Vec<_> = actions.iter().map(|action| json!([action["name"], action["description"]])).collect();
    listed.sort_by_key(Value::to_string);
    let expected = json!([
        ["add", "Adds to the count."],
        ["pad", null],
        ["panic", null],
        ["reset", "Starts again."],
        ["spoil", null]
    ]);
    assert_eq!(json!(listed), expected);
    let schema = &actions.iter().find(|action| action["name"] == "add").unwrap()["payload"];
    assert!(jsonschema::is_valid(schema, &json!({ "amount": 1 })) && !jsonschema::is_valid(schema, &json!({})));

    // While a page owns the session, it keeps quiet.
    let page = Client::open(stage.session("page"), Door::Json).await;
    page.session.settled().await;
    assert_eq!(ok(&page.session, "counter.bump", Value::Null).await, 1);
    assert_eq!((page.session.binding().bound, stage.desk.seen()), (false, json!([])));
}

#[tokio::test]
async fn every_action_is_answered_and_a_failure_changes_nothing() {
    let stage = stage("fresh").await;
    let session = &stage.session("headless").open().unwrap();
    let added = act(session, "add", json!({ "amount": 5 })).await.unwrap();
    assert_eq!(added["last_action"], json!({ "event": "add", "status": "applied" }));
    assert_eq!(act(session, "pad", json!(60_000)).await.unwrap()["last_action"]["status"], "applied");
    let failures = [
        ("spoil", json!({}), "SPOILED"),
        ("add", json!({ "amount": "5" }), "INVALID_PAYLOAD"),
        ("reset", json!({ "all": true }), "INVALID_PAYLOAD"),
        ("pad", json!(65_000), ErrorCode::ContextTooLarge.as_str()),
    ];
    for (version, (event, payload, code)) in (4..).zip(failures) {
        let last = &act(session, event, payload).await.unwrap()["last_action"];
        assert_eq!(json!([last["event"], last["status"], last["error"]["code"]]), json!([event, "failed", code]));
        assert_eq!(seen(session).await, (json!(version), json!(5)));
    }
    let crash = failed(act(session, "panic", Value::Null).await, ErrorCode::SnapshotNotUpdated);
    assert!(!json!(crash).to_string().contains("a secret"));
    session.settled().await;
    assert_says(&stage.desk.seen().to_string(), "a secret");

    assert_eq!(tool(session, AgentTool::Worker, json!({ "operation": "counter.bump" })).await.unwrap()["output"], 6);
    assert_eq!(seen(session).await, (json!(8), json!(6)));
    act(session, "reset", Value::Null).await.unwrap();
    assert_eq!(seen(session).await, (json!(9), json!(0)));
}

#[tokio::test]
async fn sessions_and_instances_lose_no_change() {
    let stage = stage("pooled").await;
    let sessions = [0, 1].map(|_| stage.session("headless").open().unwrap());
    join_all(sessions.iter().cycle().take(16).map(async |session| {
        let (added, _) =
            tokio::join!(act(session, "add", json!({ "amount": 10 })), ok(session, "counter.bump", Value::Null));
        assert_eq!(added.unwrap()["last_action"], json!({ "event": "add", "status": "applied" }));
    }))
    .await;
    let reader = stage.session("headless").open().unwrap();
    assert_eq!(seen(&reader).await, (json!(1), json!(176)));
    // Reading brings in what another session has stored, and takes a version only then.
    ok(&sessions[0], "counter.bump", Value::Null).await;
    for _ in 0..2 {
        assert_eq!(seen(&reader).await, (json!(2), json!(177)));
    }
}

#[tokio::test]
async fn a_worker_provides_captures_for_the_host_and_for_its_own_trigger() {
    let stage = stage("resident").await;
    let session = &stage.session("headless").open().unwrap();
    assert_says(failed(session.capture("canvas").await, ErrorCode::CaptureFailed).message(), "nothing is painted");
    ok(session, "paint", json!({ "png": base64(png(3, 2)) })).await;
    assert_eq!(session.capture("canvas").await.unwrap().png(), png(3, 2));
    ok(session, "inline.ask", json!({ "message": "look" })).await;
    let trigger = stage.agent.heard.lock().unwrap().remove(0);
    assert_eq!((trigger.message.as_str(), trigger.capture.unwrap().png()), ("look", &png(3, 2)[..]));
}

#[tokio::test]
async fn doc_comments_come_with_the_component() {
    let stage = stage("resident").await;
    let session = stage.session("headless").open().unwrap();
    let manual = tool(&session, AgentTool::Workspace, json!({ "method": "read_skill" })).await.unwrap();
    let operations = manual["operations"].as_array().unwrap().iter();
    let described: Value =
        operations.map(|it| (it["operation"].as_str().unwrap(), it["description"].clone())).collect();
    let expected = json!({
        "counter.bump": "Adds one.\n\nReturns the new 计数.",
        "counter.undocumented": null,
        "paint": "Keeps a picture of 3 by 2 pixels.",
        "inline.ask": "Sends the picture to the Agent.",
    });
    assert_eq!(described, expected);
    assert!(!String::from_utf8_lossy(&std::fs::read(guests::rust("helper")).unwrap()).contains("Nobody exports"));

    let lab = Lab::new();
    let damaged = lab.write("damaged.wasm", wat::parse_str(r#"(component (@custom "witcell:docs" "[1]"))"#).unwrap());
    let refusal = failed(lab.host().await.load(damaged).await.map(drop), ErrorCode::PackageInvalid);
    assert_says(refusal.message(), "`witcell:docs` is not a JSON object of strings");
}
