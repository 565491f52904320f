//! Items, progress and logs over frames, over HTTP and on the command line.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use witcell::ErrorCode;

use super::row;
use crate::serve::{Answer, OPERATOR, Served};
use crate::support::client::{Client, Door};
use crate::support::guests::repository;
use crate::support::{Lab, assert_says, eventually, guests, run, wat};

#[tokio::test]
async fn over_frames_updates_are_events_before_the_answer() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("flow"), "").await;
    for door in [Door::Json, Door::Cbor] {
        let client = Client::open(plugin.session(), door).await;
        let mut params =
            json!({ "target": "main", "operation": "rows", "input": { "count": 1, "pause_ms": 0 }, "request_id": "a" });
        assert_eq!(client.ok("worker.invoke", params.clone()).await["output"], json!([row(0)]));
        params["follow"] = json!(["items", "logs", "progress"]);
        assert_eq!(client.ok("worker.invoke", params.clone()).await["output"], json!([]));
        let mut events = client.events().await;
        events.retain(|event| event["payload"]["request_id"] == "a");
        events.sort_by_key(|event| event["event"].to_string());
        let expected = json!([
            { "event": "worker.item", "payload": { "request_id": "a", "item": row(0) } },
            { "event": "worker.log", "payload": { "request_id": "a", "level": "info", "message": "row 0" } },
            { "event": "worker.progress", "payload": { "request_id": "a", "done": 1, "total": 1, "message": "rows" } },
        ]);
        assert_eq!(json!(events), expected);
        params["follow"] = json!(["everything"]);
        client.refused("worker.invoke", params, ErrorCode::InvalidRequest).await;
    }
}

#[tokio::test]
async fn a_window_holds_items_back_until_they_are_acknowledged() {
    let lab = Lab::new();
    let client = Client::open(lab.load(&wat("tasks"), "").await.session(), Door::Json).await;
    let params = json!({ "target": "main", "operation": "flood", "request_id": "a", "follow": ["items"], "window": 2 });
    let (answer, ()) = tokio::join!(client.ask("worker.invoke", params), async {
        for items in [2, 4] {
            for _ in 0..2 {
                client.event("worker.item").await;
            }
            assert_eq!(client.events().await, [Value::Null; 0]);
            client.ok("worker.acknowledge", json!({ "request_id": "a", "items": items })).await;
        }
        client.ok("worker.cancel", json!({ "request_id": "a" })).await;
    });
    assert_eq!(answer["error"]["code"], "PLUGIN_WORKER_CANCELLED");
}

fn served() -> Served {
    let lab = Lab::new();
    for component in [guests::rust("flow"), wat("tasks"), wat("progress")] {
        run(lab.witcell().arg("install").arg(component).arg("--yes")).ok();
    }
    Served::start(lab, &[])
}

#[tokio::test]
async fn over_http_updates_are_lines_or_events_and_the_answer_comes_last() {
    let served = served();
    let post = async |path: &str, accept: &str, input: Value| {
        let headers = format!("authorization: Bearer {OPERATOR}\r\naccept: {accept}\r\n");
        served.send(&format!("POST /v1/plugins/{path}"), &headers, input.to_string().as_bytes()).await
    };
    let lines = |answer: &Answer| Vec::from_iter(answer.body.lines().map(|line| line.parse::<Value>().unwrap()));
    let answer = Answer::read(
        post("flow/operations/ending?request_id=a", "Application/X-NDJSON; q=1", json!({ "how": "no" })).await,
    )
    .await;
    let [first, _, last] = &lines(&answer)[..] else { panic!("{}", answer.body) };
    assert_eq!((answer.status, first), (200, &json!({ "request_id": "a", "item": 1 })));
    assert_eq!(
        (&last["ok"], &last["error"]["details"], last["receipt"].is_object()),
        (&json!(false), &json!("no"), true)
    );

    let path = "flow/operations/rows?request_id=b&follow=items";
    let answer = Answer::read(post(path, "text/event-stream", json!({ "count": 1, "pause_ms": 0 })).await).await;
    assert_eq!(answer.header("content-type"), Some("text/event-stream"));
    let begins = "event: item\ndata: {\"request_id\":\"b\",\"item\":{\"n\":0,\"text\":\"\"}}\n\nevent: end\ndata: {\"request_id\":\"b\",\"ok\":true,\"output\":[],";
    assert!(answer.body.starts_with(begins) && answer.body.ends_with("}\n\n"), "{}", answer.body);
    let answer =
        Answer::read(post("progress/operations/work?follow=progress", "*/*", json!({ "steps": 1 })).await).await;
    assert_eq!((&lines(&answer)[0]["progress"]["done"], &lines(&answer)[1]["ok"]), (&json!(1), &json!(true)));
    let refused = Answer::read(post("flow/operations/rows", "application/x-ndjson", json!({})).await).await;
    assert_eq!(refused.refusal(), (400, "PLUGIN_WORKER_INPUT_INVALID".into()));

    let mut stream = post("tasks/operations/flood?request_id=c", "application/x-ndjson", Value::Null).await;
    stream.read_exact(&mut vec![0; 1 << 20]).await.unwrap();
    drop(stream);
    eventually(async || served.ask(OPERATOR, "GET /v1/calls/c", "").await.json()["state"] == "cancelled").await;
}

#[tokio::test]
async fn over_mcp_progress_is_a_notification_before_the_result() {
    let served = served();
    let params = json!({ "name": "progress_work", "arguments": { "steps": 1 }, "_meta": { "progressToken": 7 } });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    let headers = format!(
        "authorization: Bearer {OPERATOR}\r\naccept: application/json, text/event-stream\r\ncontent-type: application/json\r\n"
    );
    let answer = Answer::read(served.send("POST /mcp", &headers, request.to_string().as_bytes()).await).await;
    let events =
        Vec::from_iter(answer.body.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok()));
    let [progress, result] = &events[..] else { panic!("{}", answer.body) };
    assert_eq!(
        progress["params"],
        json!({ "progressToken": 7, "progress": 1.0, "total": 1.0, "message": "<b>\u{1b}" })
    );
    assert_eq!(result["result"]["content"][0]["text"], "null");
}

#[test]
fn the_command_prints_a_line_for_each_item_and_stops_when_its_reader_does() {
    let lab = Lab::new();
    let command = |target: &std::path::Path, rest: &[&str]| {
        let mut command = lab.witcell();
        command.arg("call").arg(target).args(rest);
        command
    };
    let (flow, two) = (guests::rust("flow"), r#"{"count": 2, "pause_ms": 0}"#);
    let ran = run(&mut command(&flow, &["rows", two]));
    assert_eq!(ran.ok(), format!("{}\n{}", row(0), row(1)));
    assert_eq!((ran.stderr.matches("[info] row").count(), ran.stderr.matches("[progress] ").count()), (2, 1));
    assert_eq!(run(&mut command(&flow, &["rows", two, "--json"])).json()["output"], json!([row(0), row(1)]));
    let ran = run(&mut command(&flow, &["ending", r#"{"how": "no"}"#]));
    assert_eq!((ran.status, ran.stdout.lines().count()), (1, 2));
    assert_says(
        &run(&mut command(&wat("progress"), &["work", r#"{"steps": 1}"#])).stderr,
        "[progress] 1 of 1 <b>\\u{1b}",
    );

    let mut child = command(&wat("tasks"), &["flood"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap().len(), 87386);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_example_streams_rows_until_one_is_wrong() {
    let (lab, example) = (Lab::new(), repository().join("examples/rows"));
    run(lab.witcell().arg("build").arg(&example)).ok();
    let rows = |folder: &std::path::Path, name: &str| {
        let (mount, input) =
            (format!("{}:/data", folder.display()), json!({ "path": format!("/data/{name}") }).to_string());
        run(lab.witcell().arg("call").arg(&example).args(["rows", &input, "--mount", &mount]))
    };
    let ran = rows(&example.join("data"), "teas.csv");
    assert_eq!(ran.ok().lines().nth(2), Some(r#"["龙井","China","sweet, nutty"]"#));
    assert_says(&ran.stderr, "[progress] 4 of 4 rows");
    let file = lab.write("data/a.csv", format!("\u{feff}{}one\r\n", "a,b\r\n".repeat(1000)));
    let ran = rows(file.parent().unwrap(), "a.csv");
    assert_eq!((ran.status, ran.stdout.matches("[\"a\",\"b\"]\n").count()), (1, 1000));
    assert_says(&ran.stderr, "found record with 1 fields");
    // Together they are larger than the worker's memory.
    let file = lab.write("data/wide.csv", format!("{}\n", "x".repeat(100_000)).repeat(200));
    assert_eq!(rows(file.parent().unwrap(), "wide.csv").ok().lines().count(), 200);
}
