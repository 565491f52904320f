//! Host functions that the client of `witcell bridge`, an endpoint or a mock answers.

use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use witcell::{Bounds, Endpoint, ErrorCode};

use super::{LOOKUP, gold, order, quote, shopper};
use crate::bridge_cli::Process;
use crate::serve::{OWNER, Served};
use crate::support::{Lab, assert_says, call, failed, run};

const PERMISSIONS: [&str; 4] = ["--permission", "shop.taxes", "--guard", "test:shop/customers=shop.customers"];

fn bridge(lab: &Lab) -> Process {
    let flags = ["--grant", "all", "--provide", "test:shop/customers", "--provide", "*"];
    Process::start(lab, shopper(lab), &[&flags[..], &PERMISSIONS].concat()).ready()
}

fn price(request_id: &str) -> Value {
    json!({ "target": "main", "operation": "price", "input": order(), "request_id": request_id })
}

#[test]
fn the_client_of_a_bridge_answers_fails_or_is_told_to_stop() {
    let lab = Lab::new();
    let mut client = bridge(&lab);
    let mut ask = |id: &str| {
        client.send("worker.invoke", price(id));
        client.next("control.call")["payload"].take()
    };
    let [first, second, third, fourth] = ["a", "b", "c", "d"].map(&mut ask);
    assert_eq!((&first["name"], &first["arguments"]), (&json!(LOOKUP), &json!({ "id": "ada" })));
    assert_eq!(first["caller"]["plugin_id"], "test.plugin");

    client.ok("control.answer", json!({ "call_id": second["call_id"], "result": gold() }));
    assert_eq!(client.next("worker.invoke")["result"]["output"], quote());

    client.ok("control.answer", json!({ "call_id": first["call_id"], "error": "hunter2" }));
    assert_eq!(client.next("worker.invoke")["error"]["message"], "the host function `customers.lookup` has failed");

    let refusal = client.ask("control.answer", json!({ "call_id": third["call_id"], "result": { "tier": 7 } }));
    assert_says(refusal["error"]["message"].as_str().unwrap(), "found 7");
    assert_eq!(client.next("worker.invoke")["error"]["details"]["path"], "tier");

    client.ok("worker.cancel", json!({ "request_id": "d" }));
    assert_eq!(client.next("control.call_cancelled")["payload"], json!({ "call_id": fourth["call_id"] }));
    let late = client.ask("control.answer", json!({ "call_id": fourth["call_id"], "result": gold() }));
    assert_eq!(late["error"]["code"], ErrorCode::InvalidRequest.as_str());
}

#[test]
fn the_client_of_a_bridge_has_no_frame_rate() {
    let lab = Lab::new();
    let (mut client, burst) = (bridge(&lab), 2 * witcell::Quotas::default().frame_rate);
    for _ in 0..burst / 20 {
        (0..100).for_each(|_| client.send("worker.status", json!({ "request_id": "a" })));
        (0..100).for_each(|_| assert_eq!(client.next("worker.status")["ok"], true));
    }
}

#[test]
fn a_missing_import_names_the_flag() {
    let lab = Lab::new();
    let mut command = lab.witcell();
    run(command.arg("install").arg(crate::support::guests::rust("shopper")).arg("--yes"))
        .fails_saying("`--provide NAME=URL`");
}

/// Gives each request the next of `answers`. Returns its URL, and the requests with their `Authorization`.
async fn endpoint(answers: Vec<(StatusCode, Value)>) -> (String, Arc<Mutex<Vec<Value>>>) {
    let (listener, requests) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let (url, seen) = (format!("http://{}/", listener.local_addr().unwrap()), requests.clone());
    let answer = move |headers: HeaderMap, Json(body): Json<Value>| {
        let mut seen = seen.lock();
        let (status, answer) = answers[seen.len()].clone();
        seen.push(json!([headers.get("authorization").map(|value| value.to_str().unwrap()), body]));
        std::future::ready((status, Json(answer)))
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (url, requests)
}

#[tokio::test]
async fn a_server_asks_the_operators_endpoint() {
    let (url, requests) =
        endpoint(vec![(StatusCode::OK, gold()), (StatusCode::SERVICE_UNAVAILABLE, json!("hunter2"))]).await;
    let (lab, customers, rest) = (Lab::new(), format!("test:shop/customers={url}"), format!("*={url}"));
    let flags =
        [&["--provide", &customers, "--provide", &rest, "--provide-token", "sesame"][..], &PERMISSIONS].concat();
    run(lab.witcell().arg("install").arg(shopper(&lab)).args(["--grant", "all"]).args(&flags)).ok();
    let (served, route) = (Served::start(lab, &flags), "POST /v1/plugins/test.plugin/operations/price");
    assert_eq!(served.ask(OWNER, route, &order().to_string()).await.json()["output"], quote());
    let request = requests.lock()[0].clone();
    assert_eq!(
        json!([request[0], request[1]["name"], request[1]["arguments"], request[1]["caller"]["tenant"]]),
        json!(["Bearer sesame", LOOKUP, { "id": "ada" }, "default"])
    );
    let refusal = served.ask(OWNER, route, &order().to_string()).await.json()["error"].take();
    let message = "the host function `customers.lookup` has failed";
    assert_eq!((&refusal["message"], &refusal["retryable"]), (&json!(message), &json!(true)));
}

#[tokio::test]
async fn an_endpoints_failure_is_retryable_only_if_nothing_was_sent() {
    let (large, _) = endpoint(vec![(StatusCode::OK, json!({ "tier": "gold", "discounts": vec![0; 1000] }))]).await;
    let hangs_up = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    // It has its port, and does not listen.
    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let urls = [hangs_up.local_addr(), deaf.local_addr()].map(|address| format!("http://{}/", address.unwrap()));
    tokio::spawn(async move { hangs_up.accept().await.unwrap().0.read_u8().await });
    for (url, cause, is_retryable) in [
        (&large, "more than 1000 bytes", false),
        (&urls[0], "gave no answer", false),
        (&urls[1], "gave no answer", true),
    ] {
        let (lab, endpoint) = (Lab::new(), Endpoint::new(url, None).unwrap());
        let host = lab
            .bounded(|bounds: &mut Bounds| bounds.input = 1000)
            .define("*", None, move |it| endpoint.clone().ask(it));
        let plugin = host.build().await.unwrap().load(crate::support::guests::rust("shopper")).await.unwrap();
        let error = failed(call(&plugin.connect(), "price", order()).await.result, ErrorCode::RequestFailed);
        assert_says(&std::error::Error::source(&error).unwrap().to_string(), cause);
        assert_eq!(error.is_retryable(), is_retryable, "{url}");
    }
}

#[test]
fn cases_mock_functions_interfaces_and_services() {
    let (lab, order) = (Lab::new(), order());
    let folder = shopper(&lab);
    let cases = format!(
        "
- {{ name: function, operation: price, input: {order}, grants: [all], output: {{ cents: 900, items: 2 }},
    host: [{{ name: 'test:shop/customers#lookup', permission: shop.customers, arguments: {{ id: ada }}, result: {gold} }}] }}
- {{ name: interface, operation: price, input: {order}, grants: [all], output: {{ cents: 900, items: 2 }},
    host: [{{ name: 'test:shop/customers', result: {gold} }}] }}
- {{ name: service, operation: service, input: {{ method: rate, params: 1 }}, grants: [all], output: 21,
    host: [{{ name: 'service:shop.taxes', method: rate, result: 21 }}] }}
- {{ name: unanswered, operation: doubles, input: {{ number: 2 }}, output: 4, host: [{{ name: 'test:shop/odds#ping' }}] }}
",
        gold = gold()
    );
    std::fs::write(folder.join("cases.yaml"), cases).unwrap();
    let ran = run(lab.witcell().arg("test").arg(folder));
    assert_eq!(ran.stdout.lines().last(), Some("3 passed, 1 failed"), "{}{}", ran.stdout, ran.stderr);
    assert_says(&ran.stdout, "the case has no answer for double with {\"number\":2}");
    assert_says(&ran.stdout, "the answer for test:shop/odds#ping was never asked for");
}
