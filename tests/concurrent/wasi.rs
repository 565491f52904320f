//! WASI 0.3.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{ErrorCode, Operation, Session};

use crate::serve::{OPERATOR, Served};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, base64, call, details, failed, guests, ok, run, unbase64};

async fn text(session: &Session, path: &str) -> String {
    String::from_utf8(unbase64(&ok(session, "handler.handle", json!({ "path": path })).await["body"])).unwrap()
}

#[tokio::test]
async fn it_has_the_policy_and_the_limits_of_0_2() {
    let (lab, server, component) = (Lab::new(), Server::start().await, guests::rust("wasi-0-3"));
    let host = lab.builder().wasi_0_3(true).env("TEA", "茶").allow_addresses(|address| address.is_loopback());
    let host = host.build().await.unwrap();
    let session = host.load(&component).grant("host:127.0.0.1").await.unwrap().connect();
    assert_eq!(text(&session, "/").await, r#"Some("localhost") [("TEA", "茶")]"#);
    assert_eq!(text(&session, "/sleep/2000000").await, "true true");
    assert_eq!(text(&session, "/random").await, "1048576");
    let (bytes, fetch) = (base64([7; 200_000]), format!("/fetch/{}/bytes/100000", server.address));
    assert!(ok(&session, Operation::HTTP_HANDLER, json!({ "path": "/mirror", "body": bytes })).await["body"] == bytes);
    assert_eq!(text(&session, &fetch).await.len(), 100_000);

    let stranger = host.load(&component).await.unwrap().connect();
    let denied = call(&stranger, "handler.handle", json!({ "path": fetch })).await.result;
    assert_says(failed(denied, ErrorCode::WorkerRequestFailed).message(), "HttpRequestDenied");
    let printed = call(&session, "handler.handle", json!({ "path": "/print/1000000" })).await.receipt;
    assert_eq!((printed.logs[0].message.len(), printed.logs_cut, printed.fuel > 2_000_000), (64 << 10, true, true));
    let asleep = session.call("handler.handle").timeout(Duration::from_millis(50));
    failed(asleep.value(&json!({ "path": format!("/sleep/{}", u64::MAX) })).await.result, ErrorCode::Timeout);
}

#[tokio::test]
async fn it_is_on_for_authors_and_off_for_hosts_until_they_ask() {
    let (lab, component) = (Lab::new(), guests::rust("wasi-0-3"));
    let refusal = failed(lab.host().await.load(&component).await.map(drop), ErrorCode::PackageInvalid);
    assert_eq!(details(&refusal), json!({ "reason": "wasi_0_3" }));
    assert_eq!(run(lab.witcell().arg("call").arg(&component).arg("handler.handle")).json()["status"], 200);
    for (flags, status, words) in [(&[][..], 400, "`--wasi-0-3`"), (&["--wasi-0-3"], 200, "1048576")] {
        let lab = Lab::new();
        run(lab.witcell().arg("install").arg(&component).args(["--yes", "--id", "a"])).ok();
        let answer = Served::start(lab, flags).ask(OPERATOR, "GET /v1/plugins/a/http/random", "").await;
        assert_says(&answer.body, words);
        assert_eq!(answer.status, status);
    }
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn outside_components_print_and_chat() {
    let lab = Lab::local();
    let (host, folder) =
        (lab.builder().wasi_0_3(true).build().await.unwrap(), crate::portable::outside::folder().join("components"));
    let hello = call(&host.load(folder.join("jco-p3-cli.wasm")).await.unwrap().connect(), "run.run", Value::Null).await;
    assert_eq!((hello.result.unwrap(), &*hello.receipt.logs[0].message), (Value::Null, "hello, world\n"));

    let answer = async |request: witcell::HostRequest| {
        let given = json!(request.arguments())["input"].take();
        let is_prompt = given[0].get("role").is_some();
        // The component puts a system prompt before the user's message.
        Ok(request.answer(&if is_prompt { json!([{ "delta": given[1]["text"] }, "complete"]) } else { given }))
    };
    host.define("*", None, answer).unwrap();
    let chat = host.load(folder.join("jco-p3-chat.wasm")).await.unwrap().connect();
    let input = json!({ "input": [{ "role": "user", "text": "tea" }] });
    assert_eq!(ok(&chat, "chat.chat", input).await, json!([{ "delta": "tea" }, "complete"]));
}
