//! The four conditions, the warnings about them, and what the skill allows.

use serde_json::{Value, json};
use witcell::{AgentTool, Condition, Consent, ErrorCode, Package};

use super::{MANIFEST, SKILL, Stage, act, context, furnish, publish, tool};
use crate::support::client::{Client, Door, through_every_door};
use crate::support::{Lab, assert_says, details, failed, run};

through_every_door!(each_missing_condition_is_named);

const SKILLS: &str = "[[contributions.skills]]\npath = \"payload/agent/SKILL.md\"";

fn optional(permission: &str) -> String {
    MANIFEST.replace(&format!(", {permission:?}"), "").replace("optional = [", &format!("optional = [{permission:?}, "))
}

async fn lacks(client: &Client, missing: &[Condition]) {
    let binding = client.session.binding();
    assert_eq!((binding.bound, &binding.missing[..]), (false, missing));
    assert_eq!(details(&failed(context(&client.session).await, ErrorCode::NotActive)), json!({ "missing": missing }));
}

async fn each_missing_condition_is_named(door: Door) {
    let (all, stage) = (Consent::default().all(), Stage::new().await);
    let client = stage.owner(door).await;
    lacks(&client, &[Condition::Snapshot]).await;
    assert_eq!(client.session.binding().to_string(), "not bound to the Agent: no snapshot has been published");
    client.ok("context.publish", publish(1, Value::Null)).await;
    assert_eq!(json!(client.session.binding()), json!({ "bound": true, "missing": [] }));
    // It is the session that is bound.
    lacks(&stage.owner(door).await, &[Condition::Snapshot]).await;
    client.session.close();
    failed(context(&client.session).await, ErrorCode::SessionExpired);

    let bare = Client::open(stage.plugin.session(), door).await;
    bare.ok("context.publish", publish(1, Value::Null)).await;
    lacks(&bare, &[Condition::Workspace]).await;

    let stage = Stage::with(&MANIFEST.replace(SKILLS, ""), SKILL, all.clone(), |_| {}).await;
    lacks(&stage.bound(door).await, &[Condition::Skill]).await;

    let stage = Stage::with(&optional("agent.context"), SKILL, all, |_| {}).await;
    lacks(&stage.bound(door).await, &[Condition::Permission]).await;

    let stage = Stage::granting(&[]).await;
    let client = stage.owner(door).await;
    client.refused("context.publish", publish(1, Value::Null), ErrorCode::PermissionDenied).await;
    lacks(&client, &[Condition::Permission, Condition::Snapshot]).await;
}

#[tokio::test]
async fn actions_need_agent_events_to_be_required_and_granted() {
    let ungranted = Stage::granting(&["agent.context"]).await;
    let not_required = Stage::with(&optional("agent.events"), SKILL, Consent::default().all(), |_| {}).await;
    for stage in [ungranted, not_required] {
        let client = stage.bound(Door::Json).await;
        let denial = failed(act(&client.session, "add", json!({})).await, ErrorCode::PermissionDenied);
        assert_eq!(details(&denial), json!({ "grant": "agent.events" }));
        assert!(client.events().await.iter().all(|event| event["event"] != "agent.custom"));
    }
}

#[tokio::test]
async fn the_skill_decides_which_tools_work() {
    let private = json!({ "operation": "private" });
    let stage = Stage::with(MANIFEST, &SKILL.replace(", plugin_worker", ""), Consent::default().all(), |_| {}).await;
    let client = stage.bound(Door::Json).await;
    failed(tool(&client.session, AgentTool::Worker, private.clone()).await, ErrorCode::PermissionDenied);
    let manual = tool(&client.session, AgentTool::Workspace, json!({ "method": "read_skill" })).await.unwrap();
    assert_eq!((&manual["allowed_tools"], manual.get("operations")), (&json!(["plugin_workspace"]), None));

    let stage = Stage::with(MANIFEST, &SKILL.replace("plugin_workspace, ", ""), Consent::default().all(), |_| {}).await;
    let session = &stage.owner(Door::Json).await.session;
    failed(tool(session, AgentTool::Worker, private.clone()).await, ErrorCode::NotActive);
    let client = stage.bound(Door::Json).await;
    let session = &client.session;
    failed(context(session).await, ErrorCode::PermissionDenied);
    failed(act(session, "add", json!({})).await, ErrorCode::PermissionDenied);
    let answer = tool(session, AgentTool::Worker, private).await.unwrap();
    assert_eq!((&answer["output"], &answer["untrusted"]), (&json!(1), &json!(true)));

    let crash = json!({ "operation": "relay.run", "input": { "method": "obey", "params": {} } });
    let error = failed(tool(session, AgentTool::Worker, crash).await, ErrorCode::Crashed);
    assert_eq!((error.message().contains("obey"), &details(&error)["untrusted"]), (false, &json!(true)));
    assert_says(details(&error)["error"]["message"].as_str().unwrap(), "no method obey");

    let log = json!({ "operation": "relay.run", "input": { "method": "log", "params": { "message": "hush" } } });
    assert!(!tool(session, AgentTool::Worker, log).await.unwrap().to_string().contains("hush"));
    for (arguments, code) in [
        (json!({ "operation": "witcell:host/handler#on-event", "worker": "door" }), ErrorCode::OperationUnknown),
        (json!({ "operation": "private", "input": { "extra": 1 } }), ErrorCode::InputInvalid),
        (json!({ "operation": "private", "plugin_id": "another" }), ErrorCode::InvalidRequest),
        (json!({ "operation": "private", "policy": "heavy" }), ErrorCode::InvalidRequest),
        (json!([]), ErrorCode::InvalidRequest),
    ] {
        failed(tool(session, AgentTool::Worker, arguments).await, code);
    }
}

#[tokio::test]
async fn a_half_bound_plugin_is_warned_of() {
    let lab = Lab::new();
    let host = lab.host().await;
    let no_captures = MANIFEST.replace("\"agent.capture\", ", "").replace("capture_providers", "#");
    for (manifest, skill, warning) in [
        (MANIFEST.replace(SKILLS, ""), SKILL, "it lacks a [[contributions.skills]]"),
        (
            no_captures.split("[[contributions.workspaces]]").next().unwrap().into(),
            SKILL,
            "[[contributions.workspaces]]",
        ),
        (optional("agent.context"), SKILL, "`agent.context` among its `required`"),
        (optional("agent.events"), SKILL, "`agent.events` is optional"),
        (MANIFEST.replace("entry =", "#").replace("worker =", "#"), SKILL, "that publishes snapshots"),
        (MANIFEST.replace(", \"storage.blob\"", ""), SKILL, "need the permissions"),
        (MANIFEST.replace("capture_providers", "#"), SKILL, "no `capture_providers`"),
        (MANIFEST.into(), &SKILL.replace("description", "#"), "no `description`"),
    ] {
        let package = Package::read(furnish(lab.door_plugin("test.plugin", &manifest), skill)).unwrap();
        let warnings = host.check(&package).await.unwrap();
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert_says(&warnings[0], warning);
    }
    let whole = furnish(lab.door_plugin("test.plugin", MANIFEST), SKILL);
    assert_eq!(host.check(&Package::read(whole).unwrap()).await.unwrap(), [""; 0]);
    let half = furnish(lab.door_plugin("test.plugin", &optional("agent.context")), SKILL);
    let checked = run(lab.witcell().arg("check").arg(half));
    checked.ok();
    assert_says(&checked.stderr, "warning: the plugin is half-bound");
}
