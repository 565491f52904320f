//! MCP over HTTP, by hand. `tests/web/mcp.test.js` and `tests/mcp_client.py` use the official clients.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;

use super::{Answer, OPERATOR, OWNER, STRANGER, Served, VIEWER, bearer};
use crate::support::{Lab, eventually, run, wat};

const HEADERS: &str = "accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n";

fn message(id: Option<u32>, method: &str, params: Value) -> Value {
    let mut message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
    id.into_iter().for_each(|id| message["id"] = id.into());
    message
}

fn call(id: u32, name: &str) -> Value {
    message(Some(id), "tools/call", json!({ "name": name }))
}

async fn begin(served: &Served, token: &str, session: &str, message: &Value) -> TcpStream {
    let headers = format!("{}{HEADERS}mcp-session-id: {session}\r\n", bearer(token));
    served.send("POST /mcp", &headers, message.to_string().as_bytes()).await
}

async fn post(served: &Served, token: &str, message: Value) -> Answer {
    Answer::read(begin(served, token, "s", &message).await).await
}

fn text(answer: &Value) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

#[tokio::test]
async fn a_token_reaches_its_own_tenants_tools() {
    let (served, list) = (Served::new(&[]), || message(Some(1), "tools/list", json!({})));
    assert_eq!(post(&served, "no-such-token", list()).await.json()["error"]["details"]["reason"], "token");
    assert_eq!(post(&served, VIEWER, list()).await.json()["error"]["details"]["reason"], "role");
    assert_eq!(served.ask(VIEWER, "GET /mcp", "").await.status, 403);
    assert_eq!(served.raw("GET /mcp", "").await.status, 401);
    assert_eq!(post(&served, STRANGER, list()).await.json()["result"]["tools"], json!([]));
    assert_eq!(post(&served, STRANGER, call(1, "plugin_count")).await.json()["error"]["code"], -32602);
    assert_eq!(text(&post(&served, OPERATOR, call(1, "plugin_count")).await.json()), "1");
    let narrowed =
        served.send("POST /mcp?plugins=a,b", &(bearer(OPERATOR) + HEADERS), list().to_string().as_bytes()).await;
    assert_eq!(Answer::read(narrowed).await.json()["result"]["tools"], json!([]));

    let batch = json!([call(1, "plugin_count"), message(None, "notifications/initialized", json!({})), 7]);
    let answers = post(&served, OPERATOR, batch).await.json();
    assert_eq!((&answers[0]["error"]["code"], text(&answers[1]), answers.get(2)), (&json!(-32600), "2", None));
    let broken = Answer::read(served.send("POST /mcp", &(bearer(OPERATOR) + HEADERS), b"{").await).await;
    assert_eq!((broken.status, &broken.json()["error"]["code"]), (400, &json!(-32700)));
}

#[tokio::test]
async fn a_call_ends_with_its_connection_or_by_its_own_sessions_notification() {
    let served = Served::new(&[]);
    let is_spinning = async |expected| {
        let probe =
            async || served.ask(OPERATOR, "POST /v1/plugins/test.plugin/operations/count?timeout_ms=500", "").await;
        eventually(async || (probe().await.status != 200) == expected).await;
    };
    let gone = begin(&served, OPERATOR, "a", &call(1, "plugin_spin")).await;
    is_spinning(true).await;
    drop(gone);
    is_spinning(false).await;

    let waiting = begin(&served, OPERATOR, "a", &call(1, "plugin_spin")).await;
    let cancel = message(None, "notifications/cancelled", json!({ "requestId": 1 }));
    for (token, session) in [(STRANGER, "a"), (OPERATOR, "b"), (OPERATOR, "a")] {
        is_spinning(true).await;
        assert_eq!(Answer::read(begin(&served, token, session, &cancel).await).await.status, 202);
    }
    assert_eq!(Answer::read(waiting).await.status, 202);
    is_spinning(false).await;
}

#[tokio::test]
async fn a_listener_hears_of_changes_and_holds_up_no_drain() {
    let mut served = Served::new(&["--drain", "1h"]);
    let mut lines = BufReader::new(served.send("GET /mcp", &bearer(OPERATOR), b"").await).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "HTTP/1.0 200 OK");
    // By another process.
    run(served.lab.witcell().args(["disable", "test.plugin"])).ok();
    while !lines.next_line().await.unwrap().unwrap().contains("notifications/tools/list_changed") {}
    assert_eq!(
        post(&served, OWNER, message(Some(1), "tools/list", json!({}))).await.json()["result"]["tools"],
        json!([])
    );
    served.terminate().await;
    assert!(served.process.wait().unwrap().success());
}

#[tokio::test]
async fn a_result_counts_against_its_tenant() {
    let lab = Lab::new();
    run(lab.witcell().arg("install").arg(lab.plugin(&wat("heavy"), ""))).ok();
    let served = Served::start(lab, &["--tenant-memory", "12MiB"]);
    for (size, expected) in [(100_000, "\"aaaa"), (4_000_000, r#"{"code":"PLUGIN_WORKER_MEMORY_EXCEEDED""#)] {
        let request = message(Some(1), "tools/call", json!({ "name": "plugin_text", "arguments": { "size": size } }));
        assert_eq!(&text(&post(&served, OPERATOR, request).await.json())[..expected.len()], expected);
    }
}
