//! Calls and installations.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use witcell::Package;

use super::{Answer, OPERATIONS, OPERATOR, OWNER, STRANGER, Served, VIEWER, bearer};
use crate::support::{Lab, eventually, run, wat};

#[tokio::test]
async fn every_route_answers_as_the_openapi_document_says() {
    let served = Served::new(&[]);
    let document = served.raw("GET /openapi.json", "").await.json();
    let manifest =
        "[permissions]\nrequired = ['storage.kv']\noptional = ['storage.blob']\n[config]\nsize = { type = 'integer' }";
    let package = Package::read(served.lab.plugin(&wat("counter"), manifest)).unwrap().to_archive(None);
    let token = run(served.lab.witcell().args(["token", "create", "--any-tenant"])).ok().to_owned();
    let headers = format!("{}witcell-tenant: other\r\n", bearer(&token));
    let mut visited = BTreeSet::new();
    let mut ask = async |route: &str, query: &str, body: &[u8], status: u16| {
        let line = route.replace("{id}", "test.plugin").replace("{operation}", "count").replace("{request_id}", "r1");
        let answer = Answer::read(served.send(&format!("{line}{query}"), &headers, body).await).await;
        assert_eq!(answer.status, status, "{route}: {}", answer.body);
        let (method, path) = route.split_once(' ').unwrap();
        let responses = &document["paths"][path][method.to_lowercase()]["responses"];
        let response = responses[if status == 200 { "200" } else { "default" }]["$ref"].as_str().unwrap();
        let schema = json!({ "$ref": format!("{response}/content/application~1json/schema"), "components": document["components"] });
        jsonschema::validator_for(&schema).unwrap().validate(&answer.json()).unwrap();
        visited.insert(route.to_owned());
        answer.json()
    };
    let call = "POST /v1/plugins/{id}/operations/{operation}";
    assert_eq!(ask("GET /v1/plugins", "", b"", 200).await, json!([]));
    ask(call, "", b"", 404).await;
    assert_eq!(ask("POST /v1/check", "", &package, 200).await["asks"][0]["grant"], "storage.kv");
    assert_eq!(ask("POST /v1/plugins", "", b"no zip", 400).await["error"]["code"], "PLUGIN_PACKAGE_INVALID");
    assert_eq!(
        ask("POST /v1/plugins", "", &package, 403).await["error"]["details"],
        json!({ "missing": ["storage.kv"] })
    );
    let installed = ask("POST /v1/plugins", "?grant=required&config=%7B%22size%22:3%7D", &package, 200).await;
    assert_eq!((&installed["grants"], &installed["config"]), (&json!(["storage.kv"]), &json!({ "size": 3 })));
    assert_eq!(ask("POST /v1/plugins", "?upgrade=true", &package, 200).await, installed);
    assert_eq!(ask("GET /v1/plugins/{id}/operations", "", b"", 200).await["methods"], json!(["count"]));
    assert_eq!(ask(call, "?request_id=r1", b"", 200).await["output"], 1);
    assert_eq!(ask(call, "", b"{}", 200).await["output"], 2);
    assert_eq!(ask(call, "", b"{\"a\": 1}", 400).await["error"]["code"], "PLUGIN_WORKER_INPUT_INVALID");
    ask(call, "?timeout=1", b"", 400).await;
    assert_eq!(ask("GET /v1/calls/{request_id}", "", b"", 200).await["state"], "succeeded");
    assert_eq!(ask("POST /v1/calls/{request_id}/cancel", "", b"", 200).await["state"], "succeeded");
    assert_eq!(ask("POST /v1/plugins/{id}/grant", "", br#"{"grants": ["all"]}"#, 200).await["not_granted"], json!([]));
    assert_eq!(ask("POST /v1/plugins/{id}/revoke", "", br#"{"grants": ["storage.blob"]}"#, 200).await, installed);
    assert_eq!(ask("POST /v1/plugins/{id}/disable", "", b"", 200).await["enabled"], false);
    ask(call, "", b"", 403).await;
    assert_eq!(ask("POST /v1/plugins/{id}/enable", "", b"", 200).await, installed);
    assert_eq!(ask("GET /v1/plugins/{id}", "", b"", 200).await, installed);
    ask("POST /v1/plugins/{id}/rollback", "", b"", 400).await;
    assert_eq!(ask("GET /v1/calls", "?failed=true", b"", 200).await[0]["operation"], "count");
    ask("GET /v1/calls/{request_id}/recording", "", b"", 404).await;
    assert_eq!(ask("GET /v1/usage", "?all_tenants=true", b"", 200).await[0]["tenant"], "other");
    assert_eq!(ask("GET /v1/tenant", "", b"", 200).await["any_tenant"], true);
    assert_eq!(ask("PATCH /v1/tenants/{id}", "", br#"{"enabled": false}"#, 200).await["enabled"], false);
    assert_eq!(ask("GET /v1/tenants", "", b"", 200).await[1]["id"], "other");
    assert_eq!(ask("POST /v1/tokens", "", br#"{"tenant": "a", "role": "viewer"}"#, 200).await["tenant"], "a");
    assert_eq!(ask("GET /v1/tokens", "", b"", 200).await[1]["role"], "viewer");
    ask("DELETE /v1/tokens/{id}", "", b"", 404).await;
    ask("DELETE /v1/plugins/{id}", "?purge=true", b"", 200).await;
    ask("GET /v1/plugins/{id}", "", b"", 404).await;
    ask("GET /healthz", "", b"", 200).await;

    let routes = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods): (_, &Value)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let rest: Vec<_> = routes.filter(|route| !visited.contains(route)).collect();
    assert_eq!(rest, ["GET /metrics", "GET /v1/plugins/{id}/session"]);
    assert_eq!(served.ask(VIEWER, "GET /v1/plugins", "").await.json()[0]["id"], "test.plugin");
}

#[tokio::test]
async fn a_call_ends_by_cancel_by_its_deadline_or_with_its_client() {
    let served = Served::new(&[]);
    let waiting = served.spin("a").await;
    let twin = served.ask(OPERATOR, &format!("POST {OPERATIONS}/count?request_id=a"), "").await;
    assert_eq!(twin.refusal(), (409, "PLUGIN_WORKSPACE_INVALID_REQUEST".into()));
    assert_eq!(served.ask(STRANGER, "POST /v1/calls/a/cancel", "").await.json()["state"], "unknown");
    assert_eq!(served.ask(OPERATOR, "POST /v1/calls/a/cancel", "").await.json()["state"], "cancelled");
    assert_eq!(Answer::read(waiting).await.refusal(), (409, "PLUGIN_WORKER_CANCELLED".into()));

    drop(served.spin("b").await);
    served.until_state("b", "cancelled").await;
    let late = served.ask(OPERATOR, &format!("POST {OPERATIONS}/spin?timeout_ms=20"), "").await;
    assert_eq!(late.refusal(), (422, "PLUGIN_WORKER_TIMEOUT".into()));
    served.until_metric("witcell_calls_total{outcome=\"PLUGIN_WORKER_CANCELLED\"} 2").await;
    served.until_metric("witcell_call_seconds_count 3").await;
    served.until_metric("witcell_http_requests_total{route=\"/v1/calls/{request_id}/cancel\",status=\"200\"} 2").await;
}

#[tokio::test]
async fn stopping_lets_running_calls_end_and_waits_only_so_long() {
    let mut served = Served::new(&["--drain", "10m"]);
    let line = format!("POST {OPERATIONS}/spin?request_id=a&timeout_ms=2000");
    let waiting = served.send(&line, &super::bearer(OWNER), b"").await;
    served.until_state("a", "running").await;
    served.terminate().await;
    assert_eq!(Answer::read(waiting).await.refusal(), (422, "PLUGIN_WORKER_TIMEOUT".into()));
    assert_eq!(served.process.wait().unwrap().code(), Some(0));

    let mut served = Served::new(&["--drain", "10ms"]);
    let _endless = served.spin("a").await;
    served.terminate().await;
    eventually(async || served.process.try_wait().unwrap().is_some_and(|status| status.success())).await;
}

#[tokio::test]
async fn what_a_call_emits_comes_with_its_answer() {
    let lab = Lab::new();
    run(lab.witcell().arg("install").arg(lab.door_plugin("test.plugin", "")).arg("--yes")).ok();
    let served = Served::start(lab, &[]);
    let emit = json!({ "method": "events.emit", "params": { "name": "saved", "payload": [u64::MAX] } }).to_string();
    let answer = served.ask(OPERATOR, &format!("POST {OPERATIONS}/relay.run"), emit).await.json();
    assert_eq!(
        json!([answer["output"]["ok"], answer["events"]]),
        json!([true, [{ "name": "saved", "payload": [u64::MAX] }]])
    );
}
