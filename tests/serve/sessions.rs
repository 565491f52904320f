//! Sessions over WebSocket, and their files.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::{Answer, OPERATOR, OWNER, STRANGER, Served};
use crate::support::{assert_says, base64, eventually};

pub struct Socket(pub WebSocketStream<TcpStream>);

impl Socket {
    /// Also returns the first event.
    pub async fn open(served: &Served, token: &str) -> (Self, Value) {
        let mut request =
            format!("ws://{}/v1/plugins/test.plugin/session", served.address).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let stream = TcpStream::connect(&served.address).await.unwrap();
        let mut socket = Self(tokio_tungstenite::client_async(request, stream).await.unwrap().0);
        let first = socket.until(|_| true).await;
        (socket, first)
    }

    pub async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let frame = self.0.next().await.unwrap().unwrap().to_text().unwrap().parse().unwrap_or_default();
            if wanted(&frame) {
                return frame;
            }
        }
    }

    pub async fn send(&mut self, method: &str, params: Value) {
        self.0.send(json!({ "id": method, "method": method, "params": params }).to_string().into()).await.unwrap();
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.until(|frame| frame["id"] == method).await
    }

    pub async fn spin(&mut self, timeout_ms: u64) {
        self.ask("bridge.ready", Value::Null).await;
        self.send(
            "worker.invoke",
            json!({ "target": "main", "operation": "spin", "timeout_ms": timeout_ms, "request_id": "r" }),
        )
        .await;
        eventually(async || {
            self.ask("worker.status", json!({ "request_id": "r" })).await["result"]["state"] == "running"
        })
        .await;
    }
}

async fn get(served: &Served, url: &str, headers: &str) -> Answer {
    served.raw(&format!("GET {}", url.strip_prefix(&format!("http://{}", served.address)).unwrap()), headers).await
}

#[tokio::test]
async fn files_and_blobs_are_harmless_and_end_with_their_session() {
    let served = Served::new(&[]);
    let (mut socket, opened) = Socket::open(&served, OPERATOR).await;
    let files = opened["payload"]["files"].as_str().unwrap();
    assert_eq!(opened["payload"]["entry"], "payload/a.html");
    let page = get(&served, &format!("{files}payload/A.HTML"), "").await;
    assert!(page.body.starts_with("<!doctype html><script>") && page.body.ends_with("</script><p>Hello"));
    assert_says(page.header("content-security-policy").unwrap(), "sandbox allow-scripts; ");
    for path in ["plugin.toml", "payload/../plugin.toml", "payload/absent"] {
        assert_eq!(get(&served, &format!("{files}{path}"), "").await.status, 404);
    }

    socket.ask("bridge.ready", Value::Null).await;
    let upload = socket.ask("storage.blob_begin", json!({ "media_type": "text/html" })).await["result"].take();
    socket.ask("storage.blob_chunk", json!({ "upload_id": upload["upload_id"], "data": base64("<script>") })).await;
    let blob = socket.ask("storage.blob_commit", upload).await["result"].take();
    let reference = blob["ref"].as_str().unwrap();
    let directly = get(&served, &format!("{files}payload/a.html"), "sec-fetch-dest: document\r\n").await;
    for (answer, body) in [(get(&served, reference, "").await, "<script>"), (directly, "\u{feff}<p>Hello")] {
        let headers = ["content-security-policy", "x-content-type-options"].map(|name| answer.header(name));
        assert_eq!((headers, &*answer.body), ([Some("sandbox; default-src 'none'"), Some("nosniff")], body));
    }
    let part = get(&served, reference, "range: bytes=1-3\r\n").await;
    assert_eq!((part.status, part.header("content-range"), &*part.body), (206, Some("bytes 1-3/8"), "scr"));
    assert_eq!(socket.ask("storage.blob_resolve", json!({ "blob_id": reference })).await["result"], blob);

    // A ref is of no use under another session's key.
    let (_other, elsewhere) = Socket::open(&served, OPERATOR).await;
    let key = |files: &str| files.strip_suffix("files/").unwrap().to_owned();
    let moved = reference.replace(&key(files), &key(elsewhere["payload"]["files"].as_str().unwrap()));
    assert_eq!(get(&served, &moved, "").await.status, 404);
    served.ask(OWNER, "POST /v1/plugins/test.plugin/disable", "").await;
    socket.until(|frame| frame["event"] == "control.closed").await;
    assert_eq!(get(&served, reference, "").await.status, 404);
}

#[tokio::test]
async fn a_client_reaches_neither_the_servers_files_nor_another_tenant() {
    let served = Served::new(&[]);
    let (mut socket, _) = Socket::open(&served, OPERATOR).await;
    let files = json!({ "files": [{ "path": served.lab.path("tokens.toml") }] });
    assert_says(
        socket.ask("control.drop_files", files).await["error"]["message"].as_str().unwrap(),
        "cannot name a `path`",
    );
    let (_, refused) = Socket::open(&served, STRANGER).await;
    assert_eq!(
        json!([refused["event"], refused["payload"]["code"]]),
        json!(["control.refused", "PLUGIN_WORKSPACE_INVALID_REQUEST"])
    );
}

#[tokio::test]
async fn a_session_ends_with_its_client_and_drains_with_the_server() {
    let mut served = Served::new(&["--drain", "10m"]);
    let (mut socket, _) = Socket::open(&served, OPERATOR).await;
    socket.spin(600_000).await;
    served.until_metric("witcell_sessions 1").await;
    drop(socket);
    served.until_metric("witcell_calls_total{outcome=\"PLUGIN_WORKER_CANCELLED\"} 1").await;
    served.until_metric("witcell_sessions 0").await;

    let (mut socket, _) = Socket::open(&served, OPERATOR).await;
    socket.spin(2000).await;
    served.terminate().await;
    assert_eq!(socket.until(|frame| frame["id"] == "worker.invoke").await["error"]["code"], "PLUGIN_WORKER_TIMEOUT");
    assert_eq!(served.process.wait().unwrap().code(), Some(0));
}
