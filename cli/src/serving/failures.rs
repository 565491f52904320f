//! One line of JSON on stderr for each failed call.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};

use serde_json::json;
use witcell::LoggedCall;

use crate::terminal;

/// Lines that wait for stderr. Past that they are only counted, since no call may wait for a log.
const BACKLOG: usize = 4096;

enum Message {
    Line(String),
    Flush(SyncSender<()>),
}

#[derive(Clone)]
pub struct FailureLog {
    messages: SyncSender<Message>,
    left_out: Arc<AtomicU64>,
}

impl FailureLog {
    pub fn start() -> Self {
        let ((messages, queue), left_out) = (sync_channel(BACKLOG), Arc::<AtomicU64>::default());
        let count = left_out.clone();
        std::thread::spawn(move || {
            for message in queue {
                match message {
                    Message::Line(line) => terminal::note(line),
                    Message::Flush(done) => drop(done),
                }
                if let count @ 1.. = count.swap(0, Relaxed) {
                    terminal::note(json!({ "event": "failures_left_out", "count": count }));
                }
            }
        });
        Self { messages, left_out }
    }

    /// The details and the logs stay in the call log, which is the tenant's own.
    pub fn write(&self, call: &LoggedCall) {
        let Some(error) = &call.error else { return };
        let line = json!({
            "event": "call_failed", "time": call.time, "tenant": call.tenant, "request_id": call.request_id,
            "plugin_id": call.plugin_id, "version": call.version, "operation": call.operation,
            "code": error["code"], "message": format!("{:.300}", error["message"].as_str().unwrap_or_default()),
            "fuel": call.receipt["fuel"], "wall_us": call.receipt["wall_us"],
        });
        // JSON leaves these controls as they are, and a terminal's escapes for them are no JSON.
        let escape = |c: char| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.into() };
        if self.messages.try_send(Message::Line(line.to_string().chars().map(escape).collect())).is_err() {
            self.left_out.fetch_add(1, Relaxed);
        }
    }

    /// Gives the lines so far a moment to be written. It blocks.
    pub fn flush(&self) {
        let (done, written) = sync_channel(0);
        if self.messages.try_send(Message::Flush(done)).is_ok() {
            let _ = written.recv_timeout(std::time::Duration::from_secs(1));
        }
    }
}
