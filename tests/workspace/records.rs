//! The local workspace's records, and their references.

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{Consent, Package};

use super::{Office, column, says};
use crate::support::stores::UNDO_FORMAT_5;
use crate::support::{Lab, wat};

async fn provider(office: &Office) -> Value {
    office.create("provider", json!({ "name": "p", "requester": "r" })).await
}

#[tokio::test]
async fn each_kind_is_created_read_changed_and_deleted() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let model = json!({ "provider_uuid": provider(&office).await });
    for (kind, argument, mut data) in [
        ("agent", "agent", json!({})),
        ("bot", "bot", json!({ "adapter": "irc", "adapter_config": {} })),
        ("pipeline", "pipeline", json!({})),
        ("knowledge.base", "kb", json!({})),
        ("model.llm", "model", model.clone()),
        ("model.embedding", "model", model.clone()),
        ("model.rerank", "model", model),
    ] {
        let (op, data_name) = (|verb| format!("{kind}.{verb}"), format!("{argument}_data"));
        office.fails(&op("create"), json!({ &data_name: data }), "invalid_input").await;
        data["name"] = "旧".into();
        let id = json!({ format!("{argument}_uuid"): office.create(kind, data).await });
        let update = |data: Value| {
            let mut arguments = id.clone();
            arguments[&data_name] = data;
            arguments
        };
        let mut record = office.ok(&op("get"), id.clone()).await;
        record["name"] = "新".into();
        office.ok(&op("update"), update(record.clone())).await;
        for (wrong, problem) in [
            (json!({ "name": " " }), "not be empty"),
            (json!({ "name": 1 }), "a string"),
            (json!({ "nme": "a" }), "no field"),
        ] {
            says(&office.fails(&op("update"), update(wrong), "invalid_input").await, problem);
        }
        // In another process, and not in another tenant.
        let listed = Office::new(&lab).await.ok(&op("list"), Value::Null).await;
        assert_eq!((column(&listed, "name"), &listed[0]["created_at"]), (json!(["新"]), &record["created_at"]));
        Office::in_host(&lab, office.host.tenant("other").unwrap())
            .await
            .fails(&op("get"), id.clone(), "not_found")
            .await;
        assert_eq!(office.ok(&op("delete"), id.clone()).await, Value::Null);
        office.fails(&op("delete"), id.clone(), "not_found").await;
        office.fails(&op("update"), update(json!({})), "not_found").await;
    }
}

#[tokio::test]
async fn no_reference_dangles() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let config =
        |settings: Value| json!({ "name": "uses", "config": { "ai": { "runner_config": { "r": settings } } } });
    let bot = |target: &Value| json!({ "name": "b", "adapter": "irc", "adapter_config": {}, "event_bindings": [{ "target_type": "pipeline", "target_uuid": target }] });
    for (id, arguments) in [
        ("model.llm.create", json!({ "model_data": { "name": "m", "provider_uuid": "absent" } })),
        ("model.llm.list_by_provider", json!({ "provider_uuid": "absent" })),
        ("model.llm.starred.set", json!({ "model_uuid": "absent" })),
        ("bot.create", json!({ "bot_data": bot(&json!("absent")) })),
        ("agent.create", json!({ "agent_data": config(json!({ "knowledge-bases": ["absent"] })) })),
        ("pipeline.create", json!({ "pipeline_data": config(json!({ "model": { "fallbacks": ["absent"] } })) })),
        (
            "agent.create",
            json!({ "agent_data": { "name": "a", "parameters": { "steps": [{ "rerank-model": "absent" }] } } }),
        ),
    ] {
        says(&office.fails(id, arguments, "not_found").await, "\"absent\"");
    }
    office.create("agent", config(json!({ "theme": { "primary": "teal" }, "rerank-model": "__none__" }))).await;
    let provider = provider(&office).await;
    let model = office.create("model.llm", json!({ "name": "m", "provider_uuid": provider })).await;
    office.ok("model.llm.starred.set", json!({ "model_uuid": model })).await;
    assert_eq!(office.ok("model.llm.default.get", Value::Null).await, json!({ "uuid": model }));
    let pipeline = office.create("pipeline", config(json!({ "model": { "primary": model } }))).await;
    let bot = office.create("bot", bot(&pipeline)).await;
    let cascade = json!({ "provider_uuid": provider, "cascade": true });
    for (id, arguments, user) in [
        ("provider.delete", json!({ "provider_uuid": provider }), &model),
        ("provider.delete", cascade.clone(), &pipeline),
        ("pipeline.delete", json!({ "pipeline_uuid": pipeline }), &bot),
    ] {
        assert_eq!(
            office.fails(id, arguments, "application_error").await["details"],
            json!({ "reason": "in_use", "used_by": user })
        );
    }
    let counts = office.ok("provider.models.count", json!({ "provider_uuid": provider })).await;
    assert_eq!(counts, json!({ "llm_count": 1, "embedding_count": 0, "rerank_count": 0 }));
    office.ok("bot.delete", json!({ "bot_uuid": bot })).await;
    office.ok("pipeline.delete", json!({ "pipeline_uuid": pipeline })).await;
    office.ok("provider.delete", cascade).await;
    assert_eq!(office.ok("model.llm.list", Value::Null).await, json!([]));
    assert_eq!(office.ok("model.llm.starred.get", Value::Null).await, json!({ "uuid": null }));
}

#[tokio::test]
async fn references_hold_between_processes() {
    let lab = Lab::new();
    let (one, two) = (Office::new(&lab).await, Office::new(&lab).await);
    for _ in 0..10 {
        let uuid = provider(&one).await;
        let create = super::ask(
            &one.client,
            "model.rerank.create",
            json!({ "model_data": { "name": "m", "provider_uuid": uuid } }),
        );
        let (created, deleted) =
            tokio::join!(create, super::ask(&two.client, "provider.delete", json!({ "provider_uuid": uuid })));
        assert_ne!(created["ok"], deleted["ok"], "{created} {deleted}");
    }
    join_all([&one, &two].repeat(10).into_iter().map(|office| office.create("agent", json!({ "name": "a" })))).await;
    assert_eq!(one.ok("agent.list", Value::Null).await.as_array().unwrap().len(), 20);
}

#[tokio::test]
async fn pipelines_have_defaults_copies_and_extensions() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let creation = json!({ "pipeline_data": { "name": "b", "is_default": true }, "runner_id": "r" });
    let id = json!({ "pipeline_uuid": office.ok("pipeline.create", creation.clone()).await["uuid"] });
    office.fails("pipeline.create", creation, "application_error").await;
    assert_eq!(
        office.ok("pipeline.get", id.clone()).await["config"],
        office.ok("pipeline.defaults", json!({ "runner_id": "r" })).await
    );
    let model = json!({ "name": "m", "provider_uuid": provider(&office).await });
    office.ok("model.llm.create", json!({ "model_data": model, "auto_set_to_default_pipeline": false })).await;
    let (first, _) = (office.create("model.llm", model.clone()).await, office.create("model.llm", model).await);
    assert_eq!(
        office.ok("pipeline.get", id.clone()).await["config"]["ai"]["runner_config"]["r"]["model"]["primary"],
        first
    );

    office.ok("pipeline.copy", id.clone()).await;
    office.create("pipeline", json!({ "name": "a" })).await;
    assert_eq!(column(&office.ok("pipeline.list", Value::Null).await, "name"), json!(["a", "b (copy)", "b"]));
    let by_name = office.ok("pipeline.list", json!({ "sort_by": "name", "sort_order": "asc" })).await;
    assert_eq!(column(&by_name, "is_default"), json!([false, true, false]));
    office.fails("pipeline.list", json!({ "sort_by": "config" }), "invalid_input").await;

    let bound = json!([{ "author": "test", "name": "plugin" }]);
    let binding = |plugins: &Value| json!({ "pipeline_uuid": id["pipeline_uuid"], "bound_plugins": plugins, "enable_all_plugins": false });
    office.fails("pipeline.extensions.update", binding(&bound), "not_found").await;
    office.host.install(&Package::read(lab.plugin(&wat("counter"), "")).unwrap(), Consent::default()).await.unwrap();
    for (plugins, tools) in [(json!([]), json!([])), (bound, json!(["test.plugin/count"]))] {
        office.ok("pipeline.extensions.update", binding(&plugins)).await;
        assert_eq!(office.ok("pipeline.extensions.get", id.clone()).await["bound_plugins"], plugins);
        assert_eq!(column(&office.ok("tool.list", id.clone()).await, "name"), tools);
    }
}

#[tokio::test]
async fn records_are_bounded() {
    let lab = Lab::new();
    let office = Office::with_quotas(&lab, |quotas| quotas.workspace_records = 3000).await;
    let sized = |size: usize| json!({ "name": "a", "description": "x".repeat(size) });
    let uuid = office.create("agent", sized(2000)).await;
    let full = office.fails("agent.create", json!({ "agent_data": sized(2000) }), "application_error").await;
    assert_eq!(full["details"], json!({ "reason": "quota" }));
    says(
        &office.fails("agent.create", json!({ "agent_data": sized(256 << 10) }), "invalid_input").await,
        "at most 262144",
    );
    office.ok("agent.delete", json!({ "agent_uuid": uuid })).await;
    office.create("agent", sized(2000)).await;
}

#[tokio::test]
async fn a_database_of_format_2_is_migrated_with_its_installations() {
    let lab = Lab::local();
    lab.host()
        .await
        .install(&Package::read(lab.plugin(&wat("counter"), "")).unwrap(), Consent::default())
        .await
        .unwrap();
    let tables =
        ["tenants", "settings", "records", "passages", "activity"].map(|table| format!("DROP TABLE {table};")).concat();
    rusqlite::Connection::open(lab.home().join("witcell.db"))
        .unwrap()
        .execute_batch(&(tables + UNDO_FORMAT_5 + "PRAGMA user_version = 2"))
        .unwrap();
    assert_eq!(column(&Office::new(&lab).await.ok("plugin.list", Value::Null).await, "id"), json!(["test.plugin"]));
}
