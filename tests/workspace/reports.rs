//! What the local workspace reports of the host's real installations and calls.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Package, Run, Session};

use super::{Office, column, steward};
use crate::support::client::{Client, Door};
use crate::support::{Lab, call, eventually, failed, ok, wat};

async fn install(lab: &Lab, office: &Office) -> Session {
    let config = "[config]\nsize = { type = 'integer', default = 2 }\npassword = { type = 'string', default = 'p' }";
    let folder = lab.plugin(&wat("hostile"), config);
    std::fs::write(folder.join("payload/readme.MD"), "\u{feff}# Hostile").unwrap();
    office.host.install(&Package::read(folder).unwrap(), Consent::default()).await.unwrap();
    office.host.plugin("test.plugin").await.unwrap().connect()
}

#[tokio::test]
async fn installations_are_plugins_extensions_and_tools() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let named = json!({ "author": "test", "plugin_name": "plugin" });
    office.fails("plugin.get", named.clone(), "not_found").await;
    install(&lab, &office).await;
    office.ok("skill.create", json!({ "data": { "name": "tea" } })).await;
    let plugin = json!({ "id": "test.plugin", "author": "test", "name": "plugin", "label": "test.plugin", "version": "1.0.0", "enabled": true, "grants": [] });
    assert_eq!(
        (office.ok("plugin.list", Value::Null).await, office.ok("plugin.get", named.clone()).await),
        (json!([plugin]), plugin)
    );
    assert_eq!(office.ok("plugin.config.get", named.clone()).await, json!({ "size": 2, "password": "***" }));
    assert_eq!(office.ok("plugin.readme", named).await, "# Hostile");
    assert_eq!(column(&office.ok("extension.list", Value::Null).await, "type"), json!(["plugin", "skill"]));
    let tool = json!({ "tool_name": "test.plugin/burn" });
    assert_eq!(office.ok("tool.get", tool.clone()).await["parameters"]["required"], json!(["rounds"]));
    office.host.disable("test.plugin").await.unwrap();
    office.fails("tool.get", tool, "not_found").await;
    let stranger = Office::in_host(&lab, office.host.tenant("other").unwrap()).await;
    assert_eq!(stranger.ok("plugin.list", Value::Null).await, json!([]));
}

#[tokio::test]
async fn a_made_up_name_is_not_shown_to_other_plugins() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    failed(call(&install(&lab, &office).await, "a secret", Value::Null).await.result, ErrorCode::OperationUnknown);
    let plugin = office.host.load(lab.door_plugin("sender", "")).await.unwrap();
    for door in [Door::Imports, Door::Json] {
        let client = Client::open(plugin.session(), door).await;
        for (target, operation) in [("main", "a secret"), ("a secret", "count")] {
            assert_eq!(
                client.ask("worker.invoke", json!({ "target": target, "operation": operation })).await["ok"],
                false
            );
        }
    }
    let errors = office.ok("monitoring.errors", Value::Null).await["errors"].take();
    assert_eq!(column(&errors, "operation"), json!(["(unknown)", "(unknown)", "(unknown)"]));
    assert!(!office.ok("monitoring.tool_calls", Value::Null).await.to_string().contains("a secret"));
}

#[tokio::test]
async fn monitoring_shows_the_real_calls() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let session = install(&lab, &office).await;
    ok(&session, "count", Value::Null).await;
    failed(call(&session, "trap", Value::Null).await.result, ErrorCode::Crashed);

    let calls = office.ok("monitoring.tool_calls", Value::Null).await["tool_calls"].take();
    assert_eq!(
        json!([column(&calls, "operation"), column(&calls, "status")]),
        json!([["trap", "count"], ["failed", "completed"]])
    );
    let errors = office.ok("monitoring.errors", Value::Null).await["errors"].take();
    assert_eq!((&errors, &errors[0]["error_code"]), (&json!([calls[0]]), &json!(ErrorCode::Crashed)));
    assert_eq!(
        office.ok("monitoring.execution.detail", json!({ "source": "worker", "execution_id": calls[1]["id"] })).await,
        calls[1]
    );
    office
        .fails(
            "monitoring.execution.detail",
            json!({ "source": "workspace", "execution_id": calls[1]["id"] }),
            "not_found",
        )
        .await;
    let logs = office.ok("plugin.logs", json!({ "author": "test", "plugin_name": "plugin" })).await;
    assert_eq!(column(&logs, "text"), json!(["count: ok", "trap: PLUGIN_WORKER_CRASHED"]));
    let overview = office.ok("monitoring.overview", Value::Null).await;
    assert_eq!(
        json!([column(&overview["plugins"], "plugin_id"), column(&overview["plugins"], "calls")]),
        json!([["office", "test.plugin"], [5, 2]])
    );
    for (filter, total) in [
        (json!({ "source": "worker", "statuses": ["completed"] }), 1),
        (json!({ "agent_ids": ["test.plugin"], "start_time": calls[0]["timestamp"] }), 1),
        (json!({ "end_time": "2020-01-01T08:00:00+08:00" }), 0),
        (json!({ "bot_ids": ["any"] }), 0),
    ] {
        assert_eq!(office.ok("monitoring.executions", filter.clone()).await["total"], total, "{filter}");
    }
    office.fails("monitoring.executions", json!({ "end_time": "yesterday" }), "invalid_input").await;

    let inflight = async || office.ok("monitoring.inflight", Value::Null).await["items"].take();
    let busy = json!([{ "plugin_id": "test.plugin", "worker": "main", "running": 1, "queued": 1 }]);
    let (running, queued, ()) =
        tokio::join!(call(&session, "wait_in_host", Value::Null), call(&session, "count", Value::Null), async {
            eventually(async || inflight().await == busy).await;
            session.close();
        });
    failed(running.result.or(queued.result), ErrorCode::Cancelled);
    assert_eq!(inflight().await, json!([]));
    let ended = office.ok("monitoring.sessions", json!({ "is_active": false })).await["sessions"].take();
    assert_eq!(
        json!([column(&ended, "session_id"), ended[0]["calls"], ended[0]["failures"]]),
        json!([[session.id()], 4, 3])
    );
    assert_eq!(
        office.ok("monitoring.session.analysis", json!({ "session_id": session.id() })).await["session"],
        ended[0]
    );
    let stranger = Office::in_host(&lab, office.host.tenant("other").unwrap()).await;
    assert_eq!(stranger.ok("monitoring.executions", Value::Null).await["total"], 0);
}

#[tokio::test]
async fn every_call_is_counted_however_many_there_are() {
    let lab = Lab::new();
    let office = Office::with_quotas(&lab, |quotas| quotas.audit_rows = 50).await;
    let session = install(&lab, &office).await;
    for _ in 0..500 {
        ok(&session, "count", Value::Null).await;
    }
    assert_eq!(
        office.ok("stats.basic", Value::Null).await,
        json!({ "plugin_count": 1, "active_session_count": 2, "call_count": 500 })
    );
    assert_eq!(office.ok("monitoring.tool_calls", Value::Null).await["total"], 50);
}

#[tokio::test]
async fn runs_are_listed_with_their_events() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let session = office.host.load(steward(&lab, &["bot.list"])).grant_all().await.unwrap().connect();
    for id in ["r1", "r2"] {
        let run = Run::new(id, &[""; 0]).unwrap();
        session.call("typed").worker("main").run(&run).value(&json!({ "id": "bot.list" })).await.result.unwrap();
    }
    let agent = office.create("agent", json!({ "name": "a", "config": { "runner": { "id": "test.plugin" } } })).await;
    for processor in [agent, json!("test.plugin")] {
        assert_eq!(
            column(&office.ok("agent.runs.list", json!({ "processor_id": processor })).await["items"], "run_id"),
            json!(["r2", "r1"])
        );
    }
    let mut run = json!({ "processor_id": "test.plugin", "run_id": "r1" });
    let events = office.ok("agent.runs.events", run.clone()).await["items"].take();
    assert_eq!(column(&events, "operation"), json!(["bot.list", "typed"]));
    run["after_sequence"] = events[0]["sequence"].clone();
    assert_eq!(office.ok("agent.runs.events", run).await["items"], json!([events[1]]));
    office.fails("agent.runs.list", json!({ "processor_id": "absent" }), "not_found").await;
}
