//! Components that other projects have published, each doing its job. CONTRIBUTING says where to get them.

use std::path::PathBuf;

use serde_json::{Value, json};
use witcell::{Consent, HostBuilder, LogLevel, Session};

use crate::support::{Lab, assert_says, call, ok, unbase64};

pub fn folder() -> PathBuf {
    std::env::var_os("WITCELL_OUTSIDE").expect("WITCELL_OUTSIDE names the folder with other projects' files").into()
}

async fn session(host: HostBuilder, name: &str, consent: Consent) -> Session {
    let plugin = host
        .build()
        .await
        .unwrap()
        .load(folder().join(format!("components/{name}.wasm")))
        .consent(consent)
        .await
        .unwrap();
    assert_eq!(plugin.workers()[0].missing_imports(), [""; 0]);
    plugin.connect()
}

async fn printed(session: &Session) -> Value {
    let outcome = call(session, "run.run", Value::Null).await;
    outcome.result.unwrap();
    let printed = outcome.receipt.logs.into_iter().rfind(|entry| entry.level == LogLevel::Stdout).unwrap();
    printed.message.lines().last().unwrap().parse().unwrap()
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn commands_print_their_environment_and_the_time() {
    let lab = Lab::local();
    let debug = session(lab.builder().env("TEA", "茶"), "rb-wasi-debug", Consent::default()).await;
    let preview1 = session(lab.builder(), "rb-wasip1", Consent::default()).await;
    for _ in 0..2 {
        assert_eq!(printed(&debug).await["wasi"]["env"], json!([["TEA", "茶"]]));
        let report = printed(&preview1).await;
        assert!(report["utc1"].as_str().unwrap() > "2025" && report["rang1"] != report["rang2"], "{report}");
    }
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn handlers_greet_and_count() {
    let lab = Lab::local();
    let get = async |session: &Session| {
        let outcome = call(session, "incoming_handler.handle", Value::Null).await;
        let response = outcome.result.unwrap();
        (
            response["status"].clone(),
            String::from_utf8(unbase64(&response["body"])).unwrap(),
            format!("{:?}", outcome.receipt.logs),
        )
    };
    let (status, body, _) = get(&session(lab.builder(), "wash-http-hello", Consent::default()).await).await;
    assert_eq!((status, &*body), (json!(200), "Hello from Rust!\n"));

    let host = lab.builder().answer_fetches(|_| async { Ok(http::Response::new("a page".into())) });
    let counter =
        session(host, "wash-http-counter", Consent::default().all().grant("host:example.com").config("tea", "green"))
            .await;
    for count in ["1", "2"] {
        let (status, body, logs) = get(&counter).await;
        assert_eq!((status, &*body), (json!(200), count), "{logs}");
        assert_says(&logs, "tea = green");
    }
    let blobs =
        Vec::from_iter(counter.blobs().await.unwrap().into_iter().map(|blob| (blob.filename.unwrap(), blob.size)));
    assert_eq!(blobs, [("http-responses%%".into(), 0), ("http-responses%%example-com-response".into(), 6)]);
}

#[tokio::test]
#[ignore = "needs WITCELL_OUTSIDE"]
async fn a_callee_logs_and_a_resource_is_borrowed() {
    let lab = Lab::local();
    let outcome =
        call(&session(lab.builder(), "wash-callee", Consent::default()).await, "receiver.invoke", Value::Null).await;
    assert_eq!((outcome.result.unwrap(), outcome.receipt.logs.len()), (Value::Null, 1));
    let resources = session(lab.builder(), "jco-resources", Consent::default()).await;
    let thing = ok(&resources, "test.thing.new", json!({ "v": 42 })).await;
    assert_eq!(ok(&resources, "test.foo", json!({ "v": thing })).await, 45);
    assert_eq!(ok(&resources, "test.thing.drop", json!({ "self": thing })).await, Value::Null);
}
