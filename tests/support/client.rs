//! One way to make requests, through any door.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ciborium::Value as Cbor;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use witcell::{Bridge, ErrorCode, Format, Session, SessionBuilder};

use super::{base64, unbase64};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Door {
    /// The imports of the plugin's worker `door`.
    Imports,
    Json,
    Cbor,
}

pub struct Client {
    pub session: Session,
    frames: Option<(Bridge, Format)>,
    inbox: Arc<Mutex<Inbox>>,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Inbox {
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    events: Vec<Value>,
}

impl Client {
    /// Opens the session, and makes it ready.
    pub async fn open(session: SessionBuilder, door: Door) -> Self {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let (session, frames) = match door {
            Door::Imports => (session.open().unwrap(), None),
            Door::Json | Door::Cbor => {
                let format = if door == Door::Json { Format::Json } else { Format::Cbor };
                let ((bridge, mut outgoing), inbox) = (session.bridge(format).unwrap(), inbox.clone());
                tokio::spawn(async move {
                    while let Some(frame) = outgoing.next().await {
                        let (frame, mut inbox) = (decode(format, &frame), inbox.lock().unwrap());
                        match frame["id"].as_u64() {
                            Some(id) => drop(inbox.waiting.remove(&id).unwrap().send(frame)),
                            None => inbox.events.push(frame),
                        }
                    }
                });
                (bridge.session().clone(), Some((bridge, format)))
            }
        };
        let client = Self { session, frames, inbox, next_id: 0.into() };
        client.ok("bridge.ready", Value::Null).await;
        client
    }

    /// The whole answer.
    pub async fn ask(&self, method: &str, params: Value) -> Value {
        let Some((bridge, format)) = &self.frames else {
            let input = json!({ "method": method, "params": params });
            let result = self.session.call("relay.run").worker("door").value(&input).await.result;
            return result.unwrap_or_else(|error| json!({ "ok": false, "error": error }));
        };
        let (id, (sender, answer)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.inbox.lock().unwrap().waiting.insert(id, sender);
        bridge.receive(&encode(*format, json!({ "id": id, "method": method, "params": params })));
        answer.await.unwrap()
    }

    pub async fn ok(&self, method: &str, params: Value) -> Value {
        let mut answer = self.ask(method, params).await;
        assert_eq!(answer["ok"], true, "{method}: {answer}");
        answer["result"].take()
    }

    /// The error of a request that must fail with `code`.
    pub async fn fails(&self, method: &str, params: Value, code: ErrorCode) -> Value {
        let mut answer = self.ask(method, params).await;
        assert_eq!(answer["error"]["code"], code.as_str(), "{method}: {:.500}", answer.to_string());
        answer["error"].take()
    }

    /// The same, for an error that is retryable only if its code always is.
    pub async fn refused(&self, method: &str, params: Value, code: ErrorCode) {
        assert_eq!(self.fails(method, params, code).await["retryable"], code.is_retryable(), "{method}");
    }

    /// Opens an upload with `data` in it, and returns the params that name it.
    pub async fn upload(&self, data: impl AsRef<[u8]>) -> Value {
        let upload = self.ok("storage.blob_begin", json!({})).await;
        self.ok("storage.blob_chunk", chunk(&upload, data)).await;
        upload
    }

    pub async fn put(&self, data: impl AsRef<[u8]>) -> Value {
        self.ok("storage.blob_commit", self.upload(data).await).await
    }

    pub async fn blob_bytes(&self) -> Value {
        self.ok("storage.usage", Value::Null).await["blob"]["used"].take()
    }

    /// Waits for the next event of that name, and returns its payload. It lets no paused clock run on.
    pub async fn event(&self, name: &str) -> Value {
        loop {
            tokio::task::yield_now().await;
            let events = &mut self.inbox.lock().unwrap().events;
            if let Some(at) = events.iter().position(|event| event["event"] == name) {
                return events.drain(..=at).next_back().unwrap()["payload"].take();
            }
        }
    }

    /// The events that have come as frames since the last look.
    pub async fn events(&self) -> Vec<Value> {
        // Its answer comes after whatever was sent before.
        self.ok("bridge.ready", Value::Null).await;
        std::mem::take(&mut self.inbox.lock().unwrap().events)
    }
}

pub fn chunk(upload: &Value, data: impl AsRef<[u8]>) -> Value {
    json!({ "upload_id": upload["upload_id"], "data": base64(data) })
}

/// In CBOR, the fields `data` and `body` become native bytes.
fn encode(format: Format, frame: Value) -> Vec<u8> {
    fn convert(value: &Value) -> Cbor {
        let Value::Object(fields) = value else { return Cbor::serialized(value).unwrap() };
        let field = |(key, value): (&String, &Value)| match key.as_str() {
            "data" | "body" => (key.as_str().into(), unbase64(value).into()),
            _ => (key.as_str().into(), convert(value)),
        };
        Cbor::Map(fields.iter().map(field).collect())
    }
    let mut bytes = Vec::new();
    match format {
        Format::Cbor => ciborium::into_writer(&convert(&frame), &mut bytes).unwrap(),
        _ => bytes = frame.to_string().into(),
    }
    bytes
}

fn decode(format: Format, frame: &[u8]) -> Value {
    fn convert(value: Cbor) -> Value {
        match value {
            Cbor::Bytes(bytes) => base64(bytes).into(),
            Cbor::Map(fields) => {
                fields.into_iter().map(|(key, value)| (key.into_text().unwrap(), convert(value))).collect()
            }
            other => other.deserialized().unwrap(),
        }
    }
    match format {
        Format::Cbor => convert(ciborium::from_reader(frame).unwrap()),
        _ => serde_json::from_slice(frame).unwrap(),
    }
}

/// Runs each of these `async fn(Door)` as a test, once for each door.
macro_rules! through_every_door {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use $crate::support::client::Door;

            #[tokio::test]
            async fn imports() {
                super::$case(Door::Imports).await;
            }

            #[tokio::test]
            async fn json() {
                super::$case(Door::Json).await;
            }

            #[tokio::test]
            async fn cbor() {
                super::$case(Door::Cbor).await;
            }
        }
    )*};
}
pub(crate) use through_every_door;
