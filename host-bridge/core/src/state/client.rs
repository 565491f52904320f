//! Frames on their way to a client.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{Notify, mpsc, watch};
use witcell_runtime::{Error, Format, Result};

use crate::state::backlog::{Backlog, BacklogEntry};
use crate::state::host::Tenant;
use crate::wire;

/// What a queued frame takes besides its bytes.
const OVERHEAD: usize = 64;
/// On a slow link, a frame of this size may keep a pong waiting for seconds.
const LARGE: usize = 128 << 10;
/// The unread bytes at which a stream's items wait.
const MAX_AHEAD: usize = 512 << 10;

/// `None` ends the stream.
pub(crate) type QueuedFrame = Option<(Vec<u8>, BacklogEntry)>;

/// A session's frame client.
pub struct Client {
    format: Format,
    is_trusted: bool,
    address: Option<String>,
    /// Whether the client can send no more.
    input_ended: watch::Sender<bool>,
    frames: mpsc::UnboundedSender<QueuedFrame>,
    pub(crate) backlog: Backlog,
    unread: AtomicUsize,
    was_read: Notify,
    most_unread: usize,
    overflowed: AtomicBool,
    /// Whether the client has sent `control.ping`, and so takes a long silence for a lost connection.
    pub(crate) has_heartbeat: AtomicBool,
    /// Each request for a call has a clone until it is answered.
    pub(crate) awaited_calls: Arc<()>,
    /// Until `bridge.ready`: the events that its answer would not make up for.
    held: Mutex<Option<Vec<Vec<u8>>>>,
}

impl Client {
    pub(crate) fn new(
        format: Format,
        tenant: &Tenant,
        is_trusted: bool,
        address: Option<String>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<QueuedFrame>) {
        let (frames, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                format,
                is_trusted,
                address,
                input_ended: Default::default(),
                frames,
                unread: 0.into(),
                was_read: Notify::new(),
                most_unread: tenant.plan().quotas.unread_frames,
                backlog: Backlog::new(tenant.clone()),
                overflowed: false.into(),
                has_heartbeat: false.into(),
                awaited_calls: Arc::default(),
                held: Mutex::new(Some(Vec::new())),
            }),
            receiver,
        )
    }

    /// A frame that cannot be queued ends the stream.
    pub(crate) fn send(&self, frame: Vec<u8>) {
        if self.try_send(frame).is_err() {
            self.overflow();
        }
    }

    /// Fails if the tenant has no room for the frame.
    pub(crate) fn try_send(&self, frame: Vec<u8>) -> Result<()> {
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

    pub(crate) fn end(&self) {
        let _ = self.frames.send(None);
    }

    /// An event for the plugin's side. Before `bridge.ready` it is dropped, since that answer makes up for it.
    pub(crate) fn event(&self, name: &str, payload: &impl Serialize) {
        // Sent without the lock, since making room for it may evict an instance, which is an event too.
        let is_ready = self.held.lock().is_none();
        if is_ready {
            self.control_event(name, payload);
        }
    }

    /// The same for one that waits for `bridge.ready`.
    pub(crate) fn kept_event(&self, name: &str, payload: &impl Serialize) {
        if let Some(held) = &mut *self.held.lock() {
            return held.extend(self.encode(name, payload));
        }
        self.control_event(name, payload);
    }

    /// Whether it is also the host's own side, and may use the `control.` methods.
    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// Where a web server has the session's files, if the client is a browser. It ends with `/`.
    pub fn address(&self) -> Option<&str> {
        self.address.as_deref()
    }

    /// Waits until the client can send no more frames.
    pub async fn input_ended(&self) {
        // It fails only without a sender, and this is the sender.
        let _ = self.input_ended.subscribe().wait_for(|has_ended| *has_ended).await;
    }

    pub(crate) fn end_input(&self) {
        self.input_ended.send_replace(true);
    }

    pub(crate) fn awaits_calls(&self) -> bool {
        Arc::strong_count(&self.awaited_calls) > 1
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.overflowed.load(Relaxed)
    }

    pub(crate) fn mark_read(&self, frame: &[u8]) {
        self.unread.fetch_sub(frame.len() + OVERHEAD, Relaxed);
        self.was_read.notify_waiters();
    }

    /// Waits until the client has read most of its frames.
    pub(crate) async fn room(&self) {
        loop {
            let was_read = self.was_read.notified();
            if self.unread.load(Relaxed) <= MAX_AHEAD.min(self.most_unread / 2) {
                return;
            }
            was_read.await;
        }
    }

    /// An event for the trusted side, which need not wait for `bridge.ready`.
    pub fn control_event(&self, name: &str, payload: &impl Serialize) {
        self.encode(name, payload).into_iter().for_each(|frame| self.send(frame));
    }

    pub(crate) fn closed(&self, why: &Error) {
        if self.is_trusted {
            self.control_event("control.closed", why);
        }
    }

    pub(crate) fn release_events(&self) {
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
