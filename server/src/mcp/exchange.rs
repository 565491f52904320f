//! Messages as they come and go, for both transports.
//!
//! `rmcp` holds JSON as trees, which round long numbers and take many times the text's memory. So a tool's arguments
//! and the bulk of a result go around it, as text.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use axum::body::Bytes;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use witcell::{Bridge, Reservation};

/// Of a message without its arguments, and of a whole batch.
pub const MAX_REST: usize = 1 << 20;
const MAX_BATCH: usize = 64;

/// Fields of a result, by name.
pub type Fields = Vec<(&'static str, Box<RawValue>)>;

#[derive(Default)]
pub struct Exchange {
    /// A JSON object, or no bytes.
    pub arguments: Bytes,
    /// Whether it shares an HTTP response with others, which then cannot have notifications.
    pub is_in_batch: AtomicBool,
    /// With what counts them against their tenant.
    result: OnceLock<(Fields, Option<Reservation>)>,
}

impl Exchange {
    /// These replace the fields that the handler gives to `rmcp`.
    pub fn set_result(&self, fields: Fields, memory: Option<Reservation>) {
        self.result.get_or_init(|| (fields, memory));
    }

    /// Puts them into the `answer` that `rmcp` has made.
    pub fn complete(&self, answer: &[u8]) -> Vec<u8> {
        type Object<'a> = BTreeMap<&'a str, &'a RawValue>;
        let merge = || {
            let ((fields, _), mut answer) = (self.result.get()?, serde_json::from_slice::<Object<'_>>(answer).ok()?);
            let mut result: Object<'_> = serde_json::from_str(answer.get("result")?.get()).ok()?;
            result.extend(fields.iter().map(|(name, field)| (*name, &**field)));
            let result = to_raw_value(&result).ok()?;
            answer.insert("result", &result);
            serde_json::to_vec(&answer).ok()
        };
        merge().unwrap_or_else(|| answer.into())
    }
}

pub struct Incoming {
    /// Without its arguments.
    pub message: ClientJsonRpcMessage,
    pub exchange: Arc<Exchange>,
}

impl Incoming {
    pub fn request_id(&self) -> Option<&RequestId> {
        if let JsonRpcMessage::Request(request) = &self.message { Some(&request.id) } else { None }
    }

    /// The request that it cancels.
    pub fn cancelled_id(&self) -> Option<&RequestId> {
        let JsonRpcMessage::Notification(notification) = &self.message else { return None };
        let ClientNotification::CancelledNotification(cancelled) = &notification.notification else { return None };
        cancelled.params.request_id.as_ref()
    }
}

/// What one line or one body holds.
#[derive(Default)]
pub struct Received {
    pub is_batch: bool,
    pub messages: Vec<Incoming>,
    /// The answers to the requests that cannot be read.
    pub refusals: Vec<Vec<u8>>,
}

impl Received {
    pub fn read(bytes: &Bytes) -> Self {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
        let mut received = Self::default();
        if !text.starts_with(b"[") {
            received.add(bytes.slice_ref(text));
            return received;
        }
        let batch = (text.len() <= MAX_REST).then(|| serde_json::from_slice::<Vec<&RawValue>>(text));
        match batch {
            Some(Ok(batch)) if (1..=MAX_BATCH).contains(&batch.len()) => {
                received.is_batch = true;
                batch.iter().for_each(|message| received.add(bytes.slice_ref(message.get().as_bytes())));
            }
            Some(Err(cause)) => received.refuse(None, -32700, &format!("this is no JSON: {cause}")),
            _ => {
                let problem = format!("a batch has 1 to {MAX_BATCH} messages, and at most {MAX_REST} bytes");
                received.refuse(None, -32600, &problem);
            }
        }
        received
    }

    fn add(&mut self, bytes: Bytes) {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(borrow)]
            id: Option<&'a RawValue>,
        }
        let problem = match split(&bytes) {
            Ok(message) => return self.messages.push(message),
            Err(problem) => problem,
        };
        match serde_json::from_slice(&bytes) {
            // A notification gets no answer.
            Ok(Head { id: None }) => {}
            Ok(Head { id }) => self.refuse(id.filter(|id| id.get().len() <= MAX_REST), -32600, &problem),
            Err(cause) => self.refuse(None, if cause.is_data() { -32600 } else { -32700 }, &problem),
        }
    }

    fn refuse(&mut self, id: Option<&RawValue>, code: i32, problem: &str) {
        let (id, error) = (id.map_or("null", RawValue::get), json!({ "code": code, "message": problem }));
        self.refusals.push(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into());
    }
}

fn split(bytes: &Bytes) -> Result<Incoming, String> {
    #[derive(Deserialize)]
    struct Message<'a> {
        #[serde(borrow)]
        params: Option<Params<'a>>,
    }
    #[derive(Deserialize)]
    struct Params<'a> {
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }
    if bytes.len() > Bridge::MAX_FRAME {
        return Err(format!("a message has at most {} bytes", Bridge::MAX_FRAME));
    }
    let malformed = |cause: serde_json::Error| format!("this is no MCP message: {:.200}", cause.to_string());
    let found = serde_json::from_slice::<Message<'_>>(bytes).map_err(malformed)?.params.and_then(|it| it.arguments);
    let arguments = found.map(|it| it.get().as_bytes()).filter(|it| it.starts_with(b"{")).unwrap_or_default();
    if bytes.len() - arguments.len() > MAX_REST {
        return Err(format!("a message has at most {MAX_REST} bytes besides its arguments"));
    }
    let rest = match arguments.first().and_then(|first| bytes.element_offset(first)) {
        Some(start) => [&bytes[..start], b"{}", &bytes[start + arguments.len()..]].concat(),
        None => bytes.to_vec(),
    };
    let mut message: Value = serde_json::from_slice(&rest).map_err(malformed)?;
    // Some clients send `null` for a tool without parameters, which `rmcp` refuses.
    if let Some(arguments @ Value::Null) = message.pointer_mut("/params/arguments") {
        *arguments = json!({});
    }
    let exchange = Arc::new(Exchange { arguments: bytes.slice_ref(arguments), ..Exchange::default() });
    Ok(Incoming { message: serde_json::from_value(message).map_err(malformed)?, exchange })
}

/// The answers to a batch as one message.
pub fn batch(answers: &[Vec<u8>]) -> Vec<u8> {
    [&b"["[..], &answers.join(&b','), b"]"].concat()
}
