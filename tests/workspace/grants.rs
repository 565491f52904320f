//! Declaring and granting operations, and runs.

use serde_json::{Value, json};
use witcell::{AuditQuery, Consent, ErrorCode, Package, Risk, Role, Run, WorkspaceOperation};

use super::{ask, says, steward};
use crate::support::client::{Client, Door};
use crate::support::{Lab, assert_says, details, failed};

const ID: &str = "test.plugin";

fn package(lab: &Lab, operations: &[&str]) -> Package {
    let manifest =
        format!("id = '{ID}'\nversion = '1.0.0'\n[permissions]\nworkspace_operations = {}", json!(operations));
    Package::read(lab.write("source/plugin.toml", manifest).parent().unwrap()).unwrap()
}

fn granting(grants: &[&str]) -> Consent {
    grants.iter().fold(Consent::default(), Consent::grant)
}

#[tokio::test]
async fn only_known_ids_and_allowed_wildcards_can_be_declared() {
    let lab = Lab::new();
    let host = lab.host().await;
    for (declared, problem) in [
        ("pipeline.*", "the wildcard \"pipeline.*\" is not allowed"),
        ("*", "the wildcard \"*\" is not allowed"),
        ("knowledge*", "is not allowed"),
        ("Pipeline.List", "the nearest is `pipeline.list`"),
    ] {
        assert_says(
            failed(host.check(&package(&lab, &[declared])).await, ErrorCode::PackageInvalid).message(),
            problem,
        );
    }
    let asks = host.asks(&package(&lab, &["bot.message.*", "provider.update", "bot.message.send"])).await.unwrap();
    let shown: Vec<_> =
        asks.iter().map(|ask| (ask.grant.as_str(), ask.risk.unwrap(), ask.carries_endpoint, ask.required)).collect();
    let expected = [
        ("bot.message.send", Risk::Dangerous, false, false),
        ("bot.message.test", Risk::Write, false, false),
        ("provider.update", Risk::Write, true, false),
    ];
    assert_eq!(shown, expected);
}

#[tokio::test]
async fn a_wildcard_is_the_ids_that_it_covers_when_it_is_granted() {
    let lab = Lab::new();
    let host = lab.host().await;
    assert_eq!(
        host.install(&package(&lab, &["knowledge.*", "tool.list"]), Consent::default().required())
            .await
            .unwrap()
            .grants,
        [""; 0]
    );
    let files = ["knowledge.file.delete", "knowledge.file.list", "knowledge.file.store"];
    assert_eq!(host.grant(ID, granting(&["knowledge.file.*"])).await.unwrap().grants, files);
    for undeclared in ["tool.get", "model.*", "plugin.*"] {
        failed(host.grant(ID, granting(&[undeclared])).await, ErrorCode::InvalidRequest);
    }

    let added = WorkspaceOperation::new("knowledge.file.burn", "Burns.", Risk::Dangerous, "resource.manage", json!({}));
    let later = lab.builder().workspace_operation(added, async |_, _| Ok(Value::Null)).build().await.unwrap();
    let client = Client::open(later.plugin(ID).await.unwrap().session(), Door::Json).await;
    assert_eq!(ask(&client, "knowledge.file.burn", Value::Null).await["error"]["code"], "permission_denied");
    later.grant(ID, granting(&["knowledge.file.burn"])).await.unwrap();
    assert_eq!(ask(&client, "knowledge.file.burn", Value::Null).await["ok"], true);
    // A host that does not know the operation leaves its grant alone.
    assert_eq!(host.grant(ID, granting(&["tool.*"])).await.unwrap().grants.len(), 5);
    assert_eq!(host.revoke(ID, &["knowledge.*"]).await.unwrap().grants, ["tool.list"]);
}

#[tokio::test]
async fn an_upgrade_keeps_what_is_still_declared_and_adds_nothing() {
    let lab = Lab::new();
    let host = lab.host().await;
    host.install(&package(&lab, &["tool.list", "bot.list"]), Consent::default().all()).await.unwrap();
    let wider = package(&lab, &["tool.*", "bot.delete"]);
    assert_eq!(
        host.asks(&wider).await.unwrap().iter().map(|ask| &ask.grant).collect::<Vec<_>>(),
        ["bot.delete", "tool.get"]
    );
    assert_eq!(host.upgrade(&wider, Consent::default().required()).await.unwrap().grants, ["tool.list"]);
    assert_eq!(host.upgrade(&package(&lab, &["bot.list"]), Consent::default()).await.unwrap().grants, [""; 0]);
}

#[tokio::test]
async fn a_member_grants_only_what_the_member_may_do() {
    let lab = Lab::new();
    let host = lab.host().await;
    let [viewer, operator, developer, admin] =
        [Role::Viewer, Role::Operator, Role::Developer, Role::Admin].map(|role| host.for_member(role.permissions()));
    let package = package(&lab, &["bot.list", "plugin.logs", "provider.create", "pipeline.run"]);
    let refusal = failed(developer.install(&package, Consent::default().all()).await, ErrorCode::PermissionDenied);
    assert_eq!(
        (details(&refusal), host.installations().await.unwrap()),
        (json!({ "denied_operations": ["plugin.logs"] }), vec![])
    );
    failed(operator.install(&package, Consent::default()).await, ErrorCode::PermissionDenied);
    developer.install(&package, granting(&["provider.create"])).await.unwrap();

    let refusal =
        failed(operator.grant(ID, granting(&["bot.list", "pipeline.run"])).await, ErrorCode::PermissionDenied);
    assert_eq!(details(&refusal), json!({ "denied_operations": ["bot.list", "pipeline.run"] }));
    failed(
        viewer.for_member(Role::Owner.permissions()).grant(ID, granting(&["bot.list"])).await,
        ErrorCode::PermissionDenied,
    );
    admin.grant(ID, granting(&["plugin.logs"])).await.unwrap();
    // Only what is added counts.
    assert_eq!(developer.grant(ID, Consent::default().all()).await.unwrap().grants.len(), 4);
    failed(operator.revoke(ID, &["bot.list"]).await, ErrorCode::PermissionDenied);
    assert_eq!(host.for_member(&["resource.manage"]).revoke(ID, &["plugin.logs"]).await.unwrap().grants.len(), 3);
    failed(developer.audit(AuditQuery::default()).await, ErrorCode::PermissionDenied);
    failed(operator.set_langbot(None).await, ErrorCode::PermissionDenied);
}

#[tokio::test]
async fn a_disabled_installation_is_denied() {
    let lab = Lab::new();
    let host = lab.host().await;
    host.install(&package(&lab, &["bot.list"]), Consent::default().all()).await.unwrap();
    let open = async || Client::open(host.plugin(ID).await.unwrap().session(), Door::Json).await;
    let client = open().await;
    host.disable(ID).await.unwrap();
    let denial = &ask(&client, "bot.list", Value::Null).await["error"];
    assert_eq!(
        (&denial["code"], &denial["details"]),
        (&json!("permission_denied"), &json!({ "denied_operations": ["bot.list"] }))
    );
    says(denial, "test.plugin is disabled");
    assert_eq!(ask(&client, "list", Value::Null).await, json!({ "operations": [], "domains": [] }));
    client.refused("storage.usage", Value::Null, ErrorCode::SessionExpired).await;
    host.enable(ID).await.unwrap();
    assert_eq!(ask(&open().await, "bot.list", Value::Null).await["result"], json!([]));
}

#[tokio::test]
async fn a_run_selects_what_is_offered_and_not_what_may_be_called() {
    let lab = Lab::new();
    let host = lab.builder().workspace_handler("stats.basic", async |caller, _| Ok(json!(caller.run_id())));
    let host = host.build().await.unwrap();
    let folder = steward(&lab, &["stats.basic", "tool.*", "bot.list"]);
    let session = host.load(folder).grant("stats.basic").grant("tool.*").await.unwrap().connect();
    let call = async |run: Option<&Run>, operation: &str, input: Value| {
        run.into_iter()
            .fold(session.call(operation).worker("main"), |call, run| call.run(run))
            .value(&input)
            .await
            .result
            .unwrap()
    };
    let (run, empty) = (Run::new("r1", &["tool.*", "bot.list", "absent"]).unwrap(), Run::new("r2", &[""; 0]).unwrap());
    for (run, expected) in [
        (Some(&run), json!(["r1", ["tool.get", "tool.list"]])),
        (Some(&empty), json!(["r2", []])),
        (None, json!([null, []])),
    ] {
        let survey = call(run, "survey", Value::Null).await;
        assert_eq!(
            (json!([survey["run"], survey["offered"]]), &survey["domains"]),
            (expected, &json!({ "stats": 1, "tool": 2 }))
        );
        assert_eq!(call(run, "delegate", json!({ "id": "stats.basic" })).await["result"], survey["run"]);
    }
    let log = host.audit(AuditQuery::default()).await.unwrap();
    assert_eq!(log.iter().map(|entry| entry.run_id.as_deref()).collect::<Vec<_>>(), [None, Some("r2"), Some("r1")]);
    failed(Run::new("", &[""; 0]), ErrorCode::InvalidRequest);
}
