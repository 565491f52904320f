//! One tenant cannot take the server's connections, sessions or memory.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;

use super::sessions::Socket;
use super::{Answer, OPERATIONS, OPERATOR, OWNER, STRANGER, Served, bearer};
use crate::support::{Lab, assert_says, eventually, run, wat};

const BUSY: &str = "PLUGIN_WORKER_BUSY";

/// With `guest` installed for both tenants.
fn both(guest: &str, flags: &[&str]) -> Served {
    let lab = Lab::new();
    let folder = lab.plugin(&wat(guest), "mode = 'pooled'\ninstances = 16");
    for tenant in ["default", "other"] {
        run(lab.witcell().arg("install").arg(&folder).args(["--tenant", tenant])).ok();
    }
    Served::start(lab, flags)
}

/// Reads nothing of the answer.
async fn status(stream: &TcpStream) -> u16 {
    let mut head = [0; 12];
    while stream.peek(&mut head).await.unwrap() < head.len() {}
    std::str::from_utf8(&head[9..]).unwrap().parse().unwrap()
}

async fn text(served: &Served, token: &str, size: usize) -> TcpStream {
    served
        .send(&format!("POST {OPERATIONS}/text"), &bearer(token), json!({ "size": size }).to_string().as_bytes())
        .await
}

/// The error code in a session's next answer, or null for a large one, of which it reads only the head.
async fn next_answer(stream: &mut TcpStream) -> Value {
    loop {
        let length = match stream.read_u16().await.unwrap() & 127 {
            127 => return Value::Null,
            126 => stream.read_u16().await.unwrap(),
            length => length,
        };
        let mut frame = vec![0; length.into()];
        stream.read_exact(&mut frame).await.unwrap();
        let mut frame: Value = serde_json::from_slice(&frame).unwrap_or_default();
        if frame["id"].is_string() {
            return frame["error"]["code"].take();
        }
    }
}

async fn until_all_is_given_back(served: &Served) {
    eventually(async || Answer::read(text(served, OWNER, 30 << 20).await).await.status == 200).await;
}

#[tokio::test]
async fn a_tenant_leaves_connections_for_others_and_for_health_checks() {
    for (flags, share) in [(&["--max-connections", "8"][..], 4), (&["--tenant-connections", "3"], 3)] {
        let (served, mut held) = (both("hostile", flags), Vec::new());
        for number in 0..share {
            held.push(served.begin("wait_in_host", &number.to_string()).await);
        }
        let refused = served.ask(OPERATOR, &format!("POST {OPERATIONS}/count"), "").await;
        assert_eq!(refused.refusal(), (429, BUSY.into()));
        assert_says(&refused.body, &format!("its share of {share} connections"));
        // Connections that ask for nothing make way.
        let _silent = Vec::from_iter((0..100).map(|_| std::net::TcpStream::connect(&served.address).unwrap()));
        assert_eq!(served.raw("GET /healthz", "").await.status, 200);
        assert_eq!(served.ask(STRANGER, &format!("POST {OPERATIONS}/count"), "").await.json()["output"], 1);
        // A tenant that is at its share can still stop a call.
        assert_eq!(served.ask(OPERATOR, "POST /v1/calls/0/cancel", "").await.status, 200);
        assert_eq!(Answer::read(held.remove(0)).await.json()["error"]["code"], "PLUGIN_WORKER_CANCELLED");
        eventually(async || served.ask(OPERATOR, &format!("POST {OPERATIONS}/count"), "").await.status == 200).await;
    }
}

#[tokio::test]
async fn a_full_server_still_answers_health_checks() {
    let served = both("hostile", &["--max-connections", "2", "--tenant-connections", "2"]);
    let _held = [served.begin("wait_in_host", "a").await, served.begin("wait_in_host", "b").await];
    assert_eq!(served.ask(STRANGER, "GET /v1/plugins", "").await.refusal(), (503, BUSY.into()));
    assert_eq!(served.raw("GET /healthz", "").await.status, 200);
}

#[tokio::test]
async fn a_tenant_has_a_share_of_sessions() {
    let served = both("hostile", &["--tenant-sessions", "2"]);
    let event = async |token| Socket::open(&served, token).await.1;
    let (first, _second) = (Socket::open(&served, OWNER).await, Socket::open(&served, OWNER).await);
    let refusal = event(OWNER).await;
    assert_eq!([&refusal["event"], &refusal["payload"]["code"]], ["control.refused", BUSY]);
    assert_eq!(event(STRANGER).await["event"], first.1["event"]);
    let opened = first.1["event"].clone();
    drop(first);
    eventually(async || event(OWNER).await["event"] == opened).await;
}

#[tokio::test]
async fn unread_answers_count_against_their_tenant() {
    let (served, mut unread, mut statuses) = (both("heavy", &["--tenant-memory", "96MiB"]), Vec::new(), Vec::new());
    for _ in 0..6 {
        unread.push(text(&served, OWNER, 20 << 20).await);
        statuses.push(status(unread.last().unwrap()).await);
    }
    assert_eq!(statuses, [200, 200, 200, 422, 422, 422]);
    assert_eq!(Answer::read(unread.pop().unwrap()).await.json()["error"]["code"], "PLUGIN_WORKER_MEMORY_EXCEEDED");
    assert_eq!(status(&text(&served, STRANGER, 20 << 20).await).await, 200);
    assert_eq!(Answer::read(unread.remove(0)).await.json()["output"].as_str().unwrap().len(), 20 << 20);
    drop(unread);
    until_all_is_given_back(&served).await;
}

#[tokio::test]
async fn unfinished_bodies_count_and_a_refused_client_gets_its_status() {
    let served = both("heavy", &["--tenant-memory", "96MiB"]);
    let (line, body) = (format!("POST {OPERATIONS}/returns"), vec![b' '; 40 << 20]);
    let begin = async |token| {
        let mut stream =
            served.send(&line, &format!("{}content-length: {}\r\n", bearer(token), body.len() + 2), b"").await;
        // Like most clients, it writes all before it reads.
        stream.write_all(&body).await.unwrap();
        stream
    };
    let unfinished = [begin(OWNER).await, begin(OWNER).await];
    assert_eq!(Answer::read(begin(OWNER).await).await.refusal(), (429, BUSY.into()));
    assert_eq!(status(&text(&served, STRANGER, 20 << 20).await).await, 200);
    assert_eq!(Answer::read(begin("not-a-token-of-this-server").await).await.status, 401);
    drop(unfinished);
    until_all_is_given_back(&served).await;
}

#[tokio::test]
async fn sessions_that_do_not_read_count_against_their_tenant() {
    let (served, mut deaf) = (both("heavy", &["--tenant-memory", "96MiB"]), Vec::new());
    let invoke = json!({ "target": "main", "operation": "text", "input": { "size": 20 << 20 } });
    for _ in 0..6 {
        let (mut socket, _) = Socket::open(&served, OWNER).await;
        socket.ask("bridge.ready", Value::Null).await;
        socket.send("worker.invoke", invoke.clone()).await;
        deaf.push((next_answer(socket.0.get_mut()).await, socket));
    }
    let refused = "PLUGIN_WORKER_MEMORY_EXCEEDED";
    assert_eq!(
        Value::from_iter(deaf.iter().map(|(code, _)| code.clone())),
        json!([null, null, null, refused, refused, refused])
    );
    assert_eq!(status(&text(&served, STRANGER, 20 << 20).await).await, 200);
    drop(deaf);
    until_all_is_given_back(&served).await;
}

#[tokio::test]
async fn a_package_is_counted_before_it_is_unpacked() {
    let served = both("hostile", &["--tenant-memory", "4MiB"]);
    // Written as a stream, so that the sizes come after the data.
    let mut zip = zip::ZipWriter::new_stream(Vec::new());
    for (name, bytes) in [("plugin.toml", &b"id = 'a'\nversion = '1.0.0'"[..]), ("payload/zeros", &vec![0; 3 << 20])] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        std::io::Write::write_all(&mut zip, bytes).unwrap();
    }
    let archive = zip.finish().unwrap().into_inner();
    assert_eq!(served.ask(OWNER, "POST /v1/check", archive).await.refusal(), (429, BUSY.into()));
}

#[tokio::test]
async fn a_message_that_its_tenant_has_no_room_for_closes_the_session() {
    let served = both("heavy", &["--tenant-memory", "4MiB"]);
    let (mut socket, _) = Socket::open(&served, OWNER).await;
    socket.0.send(" ".repeat(5 << 20).into()).await.unwrap();
    let close = loop {
        if let Message::Close(close) = socket.0.next().await.unwrap().unwrap() {
            break close.unwrap();
        }
    };
    assert_eq!(u16::from(close.code), 1013);
}

#[tokio::test]
async fn a_head_may_have_64_kib() {
    let served = Served::new(&[]);
    for (size, status) in [(63 << 10, 200), (65 << 10, 431), (100 << 10, 431)] {
        assert_eq!(
            served.raw("GET /healthz", &format!("x-pad: {}\r\n", "x".repeat(size))).await.status,
            status,
            "{size}"
        );
    }
}

#[tokio::test]
async fn a_call_that_outlasts_the_drain_gets_an_error() {
    let served = both("hostile", &["--drain", "100ms"]);
    let (call, (mut socket, _)) = (served.spin("a").await, Socket::open(&served, OWNER).await);
    socket.spin(600_000).await;
    served.terminate().await;
    let answer = Answer::read(call).await;
    assert_eq!(answer.refusal(), (503, "PLUGIN_WORKER_CANCELLED".into()));
    assert_eq!(answer.json()["error"]["retryable"], true);
    assert_eq!(socket.until(|frame| frame["id"] == "worker.invoke").await["error"]["code"], "PLUGIN_WORKER_CANCELLED");
}
