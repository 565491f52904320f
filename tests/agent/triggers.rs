//! Messages to the Agent.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use witcell::ErrorCode;

use super::{Stage, publish};
use crate::support::client::{Client, Door, through_every_door};

through_every_door!(a_message_is_counted_in_characters, only_a_bound_focused_workspace_may_speak);

fn say(message: impl Into<String>) -> Value {
    json!({ "message": message.into() })
}

async fn a_message_is_counted_in_characters(door: Door) {
    let stage = Stage::new().await;
    let (client, longest) = (stage.bound(door).await, "😀".repeat(4096));
    for message in [String::new(), "a".repeat(4097)] {
        client.refused("agent.trigger", say(message), ErrorCode::InvalidRequest).await;
    }
    assert_eq!(client.ok("agent.trigger", say(&longest)).await, Value::Null);
    let trigger =
        json!({ "plugin_id": "test.plugin", "instance_id": client.session.id(), "message": longest, "capture": null });
    assert_eq!(json!(*stage.agent.heard.lock().unwrap()), json!([trigger]));
}

async fn only_a_bound_focused_workspace_may_speak(door: Door) {
    let denied = Stage::granting(&["agent.context"]).await;
    denied.bound(door).await.refused("agent.trigger", say("hi"), ErrorCode::PermissionDenied).await;

    let stage = Stage::new().await;
    let client = stage.owner(door).await;
    let missing =
        async || client.fails("agent.trigger", say("hi"), ErrorCode::NotActive).await["details"]["missing"].take();
    assert_eq!(missing().await, json!(["snapshot"]));
    client.ok("context.publish", publish(1, Value::Null)).await;
    client.session.set_focus(false);
    assert_eq!(missing().await, json!(["focus"]));
    client.session.set_focus(true);
    stage.agent.busy.store(true, Ordering::SeqCst);
    client.refused("agent.trigger", say("hi"), ErrorCode::TriggerBusy).await;
    stage.agent.busy.store(false, Ordering::SeqCst);
    client.refused("agent.trigger", say("unwelcome"), ErrorCode::RequestFailed).await;
    assert_eq!(stage.agent.heard.lock().unwrap().len(), 0);

    let no_agent = Client::open(stage.plugin.session().workspace("page"), door).await;
    no_agent.ok("context.publish", publish(1, Value::Null)).await;
    no_agent.refused("agent.trigger", say("hi"), ErrorCode::RequestFailed).await;
}

#[tokio::test]
async fn six_a_minute_with_a_burst_of_twelve() {
    let stage = Stage::new().await;
    let clients = [stage.bound(Door::Json).await, stage.bound(Door::Imports).await];
    let reloaded = stage.bound(Door::Json).await;
    tokio::time::pause();
    for client in clients {
        for _ in 0..12 {
            client.ok("agent.trigger", say("hi")).await;
        }
        let error = client.fails("agent.trigger", say("hi"), ErrorCode::RateLimited).await;
        assert_eq!(error["details"], json!({ "retry_after_ms": 10_000 }));
        tokio::time::advance(Duration::from_secs(10)).await;
        client.ok("agent.trigger", say("hi")).await;
        // A page gets a new session by reloading.
        reloaded.refused("agent.trigger", say("hi"), ErrorCode::RateLimited).await;
        tokio::time::advance(Duration::from_secs(120)).await;
    }
    assert_eq!(stage.agent.heard.lock().unwrap().len(), 26);
}
