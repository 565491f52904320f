//! Frames on their way to a client.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::backlog::{Backlog, Entry};
use crate::host::Tenant;
use crate::{Error, Format, Result, Session, wire};

/// What a queued frame takes besides its bytes.
const OVERHEAD: usize = 64;
/// On a slow link, a frame of this size may keep a pong waiting for seconds.
const LARGE: usize = 128 << 10;

/// `None` ends the stream.
type Frame = Option<(Vec<u8>, Entry)>;

pub(crate) struct Sink {
    format: Format,
    is_trusted: bool,
    frames: mpsc::UnboundedSender<Frame>,
    pub(super) backlog: Backlog,
    unread: AtomicUsize,
    most_unread: usize,
    overflowed: AtomicBool,
    /// Whether the client has sent `control.ping`, and so takes a long silence for a lost connection.
    pub(super) has_heartbeat: AtomicBool,
    /// Until `bridge.ready`: the events that its answer would not make up for.
    held: Mutex<Option<Vec<Vec<u8>>>>,
}

impl Sink {
    pub(super) fn new(
        format: Format,
        tenant: &Tenant,
        is_trusted: bool,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<Frame>) {
        let (frames, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                format,
                is_trusted,
                frames,
                unread: 0.into(),
                most_unread: tenant.shared.settings.quotas.unread_frames,
                backlog: Backlog::new(tenant.clone()),
                overflowed: false.into(),
                has_heartbeat: false.into(),
                held: Mutex::new(Some(Vec::new())),
            }),
            receiver,
        )
    }

    /// A frame that cannot be queued ends the stream.
    pub(super) fn send(&self, frame: Vec<u8>) {
        if self.try_send(frame).is_err() {
            self.overflow();
        }
    }

    /// Fails if the tenant has no room for the frame.
    pub(super) fn try_send(&self, frame: Vec<u8>) -> Result<()> {
        let entry = self.backlog.add(frame.len() + OVERHEAD)?;
        if frame.len() >= LARGE && self.has_heartbeat.load(Relaxed) {
            self.control_event("control.sending", &json!({ "bytes": frame.len() }));
        }
        match self.unread.fetch_add(frame.len() + OVERHEAD, Relaxed) {
            // Nobody may be left to read it.
            unread if unread < self.most_unread => drop(self.frames.send(Some((frame, entry)))),
            _ => self.overflow(),
        }
        Ok(())
    }

    fn overflow(&self) {
        if !self.overflowed.swap(true, Relaxed) {
            self.end();
        }
    }

    pub(super) fn end(&self) {
        let _ = self.frames.send(None);
    }

    /// An event for the plugin's side.
    pub fn event(&self, name: &str, payload: &impl Serialize) {
        if let Some(held) = &mut *self.held.lock() {
            if name == "host.files_dropped" {
                held.extend(self.encode(name, payload));
            }
            return;
        }
        // Without the lock, since making room for it may evict an instance, which is an event too.
        self.control_event(name, payload);
    }

    /// An event for the trusted side, which need not wait for `bridge.ready`.
    pub(super) fn control_event(&self, name: &str, payload: &impl Serialize) {
        self.encode(name, payload).into_iter().for_each(|frame| self.send(frame));
    }

    pub fn closed(&self, why: &Error) {
        if self.is_trusted {
            self.control_event("control.closed", why);
        }
    }

    pub(super) fn release_events(&self) {
        let held = self.held.lock().take();
        held.into_iter().flatten().for_each(|frame| self.send(frame));
    }

    fn encode(&self, event: &str, payload: &impl Serialize) -> Option<Vec<u8>> {
        #[derive(Serialize)]
        struct Event<'a, T> {
            event: &'a str,
            payload: T,
        }
        wire::encode(self.format, &Event { event, payload })
            .inspect_err(|cause| tracing::warn!("{event}: {cause}"))
            .ok()
    }
}

/// The sending half of a session that is served as frames. Dropping it closes the session.
pub struct Outgoing {
    frames: mpsc::UnboundedReceiver<Frame>,
    sink: Arc<Sink>,
    session: Session,
    ended: bool,
    /// Counts the frame that was taken last, while its reader passes it on.
    in_flight: Option<Entry>,
}

impl Outgoing {
    pub(super) fn new(frames: mpsc::UnboundedReceiver<Frame>, sink: Arc<Sink>, session: Session) -> Self {
        Self { frames, sink, session, ended: false, in_flight: None }
    }

    /// Whether the stream ends early, because too much of it was left unread.
    pub fn has_overflowed(&self) -> bool {
        self.sink.overflowed.load(Relaxed)
    }

    /// The next answer or event, or `None` once the [`Bridge`](crate::Bridge) is dropped and
    /// all is answered. A JSON frame has no line break in it. A frame counts against the tenant's memory until
    /// you ask for the next one.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        self.in_flight = None;
        let frame;
        (frame, self.in_flight) = if self.ended { None } else { self.frames.recv().await.flatten() }.unzip();
        match &frame {
            Some(frame) => drop(self.sink.unread.fetch_sub(frame.len() + OVERHEAD, Relaxed)),
            None => self.ended = true,
        }
        frame
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.session.close();
    }
}
