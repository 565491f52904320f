//! The shell of a session that lasts for one call. It keeps the events that the call emits, to give them with its outcome.

use parking_lot::Mutex;
use serde::Serialize;
use witcell::{Error, ErrorCode, Host, JsonText, Notice, Reservation, Result, Shell};

/// Of all events of one call.
const MAX_BYTES: usize = 1 << 20;
/// What an event counts as besides its name and payload.
const OVERHEAD: usize = 64;

#[derive(Serialize)]
pub struct Event {
    name: String,
    payload: JsonText,
}

pub struct Emitted(Mutex<Kept>);

struct Kept {
    events: Vec<Event>,
    bytes: usize,
    memory: Reservation,
}

impl Emitted {
    /// The events count against the tenant of `host`.
    pub fn new(host: &Host) -> Result<Self> {
        Ok(Self(Mutex::new(Kept { events: Vec::new(), bytes: 0, memory: host.reserve(0)? })))
    }

    pub fn take(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().events)
    }
}

#[witcell::async_trait]
impl Shell for Emitted {
    async fn notify(&self, notice: Notice) -> Result<()> {
        let Notice::Event { name, payload } = notice else {
            return Err(Error::new(ErrorCode::RequestFailed, "this session's host has no window"));
        };
        let mut kept = self.0.lock();
        let bytes = kept.bytes + OVERHEAD + name.len() + payload.as_str().len();
        if bytes > MAX_BYTES {
            let message = format!("the events of this call may have {MAX_BYTES} bytes together");
            return Err(Error::new(ErrorCode::RequestFailed, message));
        }
        kept.memory.resize(bytes)?;
        kept.bytes = bytes;
        kept.events.push(Event { name, payload });
        Ok(())
    }
}
