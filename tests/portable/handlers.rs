//! `wasi:http/incoming-handler`, by name and through `serve`.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{ErrorCode, Session};

use super::portable;
use crate::serve::{OPERATOR, OWNER, STRANGER, Served, VIEWER};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, base64, call, failed, guests, ok, run, unbase64, wat};

const HANDLE: &str = "incoming_handler.handle";

async fn body(session: &Session, input: Value) -> Vec<u8> {
    unbase64(&ok(session, HANDLE, input).await["body"])
}

#[tokio::test]
async fn a_handler_is_called_by_name() {
    let lab = Lab::new();
    let host = lab.builder().record(16 << 20).build().await.unwrap();
    let session = host.load(guests::rust("portable")).await.unwrap().connect();
    let seen = async |input| serde_json::from_slice::<Value>(&body(&session, input).await).unwrap();
    assert_eq!(
        seen(Value::Null).await,
        json!({ "method": "Method::Get", "path": "/", "authority": "localhost", "headers": [] })
    );
    for headers in [json!({ "X-A": "茶", "host": "example.com" }), json!([["x-a", "茶"], ["Host", "example.com"]])] {
        assert_eq!(
            seen(json!({ "method": "put", "path": "/a%20b?c=d", "headers": headers })).await,
            json!({ "method": "Method::Put", "path": "/a%20b?c=d", "authority": "example.com", "headers": [["x-a", "茶"]] })
        );
    }
    let headers = json!([["x-a", "1"], ["x-a", "2"]]);
    let empty = ok(&session, HANDLE, json!({ "path": "/empty", "body": base64(headers.to_string()) })).await;
    assert_eq!(empty, json!({ "status": 200, "headers": headers, "body": "" }));
    assert_eq!(ok(&session, HANDLE, json!({ "path": "/status/418" })).await["status"], 418);
    assert_eq!(body(&session, json!({ "path": "/early/300000" })).await, [b'x'; 300_000]);
    let bytes = Vec::from_iter((0..1_000_000_u32).map(|n| n as u8));
    let mirrored = call(&session, HANDLE, json!({ "path": "/mirror", "body": base64(&bytes) })).await;
    assert!(unbase64(&mirrored.result.unwrap()["body"]) == bytes && mirrored.receipt.fuel > 2_000_000);
    assert_eq!(
        host.replay(mirrored.receipt.recording().unwrap().to_bytes().unwrap(), None).await.unwrap().divergence,
        None
    );
}

#[tokio::test]
async fn a_handler_has_the_limits_and_the_errors_of_any_call() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.output = 100_000).build().await.unwrap();
    let session = host.load(guests::rust("portable")).await.unwrap().connect();
    let wrong_length = json!({ "path": "/bytes/3", "body": base64(r#"[["content-length", "4"]]"#) });
    for (input, code, words) in [
        (json!({ "path": "/silent" }), ErrorCode::WorkerRequestFailed, "without setting a response"),
        (json!({ "path": "/error" }), ErrorCode::WorkerRequestFailed, "on purpose"),
        (json!({ "path": "/unfinished" }), ErrorCode::WorkerRequestFailed, "unfinished"),
        (wrong_length, ErrorCode::Crashed, "the worker crashed"),
        (json!({ "path": "/bytes/200000" }), ErrorCode::PayloadTooLarge, "100000 bytes"),
        (json!({ "path": "no-slash" }), ErrorCode::InputInvalid, "`path`"),
        (json!({ "method": "G T" }), ErrorCode::InputInvalid, "`method`"),
        (json!({ "headers": { "a": "b\r\nc: d" } }), ErrorCode::InputInvalid, "is malformed"),
        (json!({ "headers": vec![["a", ""]; 40_000] }), ErrorCode::InputInvalid, "together"),
    ] {
        assert_says(failed(call(&session, HANDLE, input).await.result, code).message(), words);
        assert_eq!(body(&session, json!({ "path": "/bytes/2" })).await, b"xx");
    }
    let spin = json!({ "path": "/spin" });
    failed(session.call(HANDLE).fuel(1_000_000).value(&spin).await.result, ErrorCode::FuelExhausted);
    failed(session.call(HANDLE).timeout(Duration::from_millis(20)).value(&spin).await.result, ErrorCode::Timeout);
}

#[tokio::test]
async fn a_bare_component_fetches_only_from_the_hosts_that_it_is_granted() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let host = lab.builder().allow_addresses(|address| address.is_loopback()).build().await.unwrap();
    let fetch = async |plugin: witcell::Plugin| {
        String::from_utf8(body(&plugin.connect(), json!({ "path": format!("/fetch/{}", server.address) })).await)
            .unwrap()
    };
    let (component, own, denied) = (guests::rust("portable"), "host:127.0.0.1", "ErrorCode::HttpRequestDenied");
    for (grant, answer) in [("net.fetch", denied), ("host:127.0.0.1:1", denied), (own, "200")] {
        assert_eq!(fetch(host.load(&component).grant(grant).await.unwrap()).await, answer);
    }
    assert_eq!(fetch(host.load(&component).grant_all().await.unwrap()).await, denied);
    assert_says(
        failed(host.load(&component).grant("host:*").await.map(drop), ErrorCode::InvalidRequest).message(),
        "a host is",
    );
    // A manifest that does not leave them to its installer gets none.
    let closed = lab.plugin(&component, "[permissions]\noptional = ['net.fetch']");
    assert_eq!(fetch(host.load(closed).grant_all().grant(own).await.unwrap()).await, denied);
    assert_eq!(fetch(portable(&lab, "").await).await, denied);

    let package = host.package_component("bare", "1.0.0", std::fs::read(component).unwrap()).await.unwrap();
    host.install(&package, witcell::Consent::default().grant("host:Example.COM")).await.unwrap();
    host.grant("bare", witcell::Consent::default().grant(own)).await.unwrap();
    let upgraded = host.upgrade(&package, witcell::Consent::default()).await.unwrap();
    assert_eq!(upgraded.grants, [own, "host:example.com", "net.fetch"]);
    assert_eq!(fetch(host.plugin("bare").await.unwrap()).await, "200");
    assert_eq!(host.revoke("bare", &["host:EXAMPLE.com"]).await.unwrap().grants, [own, "net.fetch"]);
    assert_eq!(host.revoke("bare", &["net.fetch"]).await.unwrap().grants, [""; 0]);
    assert_eq!(fetch(host.plugin("bare").await.unwrap()).await, denied);
}

fn served(flags: &[&str]) -> Served {
    let lab = Lab::new();
    for id in ["a", "b"] {
        run(lab.witcell().arg("install").arg(guests::rust("portable")).args(["--yes", "--id", id])).ok();
    }
    run(lab.witcell().arg("install").arg(wat("counter")).arg("--yes")).ok();
    Served::start(lab, flags)
}

#[tokio::test]
async fn a_served_handler_sees_no_credentials_and_has_no_say_over_the_origin() {
    let served = served(&[]);
    let headers = format!(
        "authorization: Bearer {OPERATOR}\r\ncookie: a=b\r\nsec-websocket-protocol: witcell.token.{OWNER}\r\nx-own: 1\r\n"
    );
    let seen = served.raw("DELETE /v1/plugins/a/http/x%2Fy/?q=1", &headers).await.json();
    let expected = json!([["x-own", "1"], ["content-length", "0"]]);
    assert_eq!(
        seen,
        json!({ "method": "Method::Delete", "path": "/x%2Fy/?q=1", "authority": served.address, "headers": expected })
    );
    for path in ["/v1/plugins/a/http", "/v1/plugins/a/http/"] {
        assert_eq!(served.ask(OPERATOR, &format!("GET {path}"), "").await.json()["path"], "/");
    }

    let withheld =
        ["set-cookie", "access-control-allow-origin", "clear-site-data", "service-worker-allowed", "x-accel-redirect"];
    let forced = ["content-security-policy", "x-content-type-options", "cache-control"];
    let wanted = withheld.iter().chain(&forced).map(|name| [name, "x"]);
    let wanted = Vec::from_iter(wanted.chain([
        ["content-type", "text/plain"],
        ["x-own", "1"],
        ["location", "/v1/plugins/b/disable"],
    ]));
    let answer = served.ask(OPERATOR, "POST /v1/plugins/a/http/status/404", json!(wanted).to_string()).await;
    assert_eq!(
        (answer.status, &answer.json()["path"], answer.header("x-own")),
        (404, &json!("/status/404"), Some("1"))
    );
    assert_eq!(withheld.map(|name| answer.header(name)), [None; 5]);
    assert_eq!(forced.map(|name| answer.header(name).unwrap()), ["sandbox; default-src 'none'", "nosniff", "no-store"]);
    assert_eq!(
        answer.header("location").unwrap(),
        format!("http://{}/v1/plugins/a/http/v1/plugins/b/disable", served.address)
    );

    assert_eq!(served.ask(OPERATOR, "GET /v1/plugins/a/http/bytes/1000000", "").await.body.len(), 1_000_000);
    for (token, path, status) in [
        (OPERATOR, "a/http/silent", 502),
        (OPERATOR, "a/http/status/101", 502),
        (OPERATOR, "counter/http", 404),
        (VIEWER, "a/http", 403),
        (STRANGER, "a/http", 404),
        ("", "a/http", 401),
    ] {
        assert_eq!(served.ask(token, &format!("GET /v1/plugins/{path}"), "").await.refusal().0, status, "{path}");
    }
}

#[tokio::test]
async fn an_operator_opens_one_handler_and_nothing_else() {
    let served = served(&["--public-http", "default/a"]);
    assert_eq!(served.raw("POST /v1/plugins/a/http/bytes/2", "").await.body, "xx");
    let failure = served.raw("GET /v1/plugins/a/http/error", "").await;
    assert_eq!((failure.status, failure.body.contains("on purpose")), (502, false));
    for line in ["GET /v1/plugins/b/http", "GET /v1/plugins/a", "POST /v1/plugins/a/operations/http", "GET /v1/plugins"]
    {
        assert_eq!(served.raw(line, "").await.status, 401, "{line}");
    }
    run(served.lab.witcell().args(["serve", "--port", "0", "--public-http", "x/a", "--public-http", "y/a"]))
        .fails_saying("twice");
}
