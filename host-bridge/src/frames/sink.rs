//! Frames on their way to a client.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::mpsc;

use crate::{Format, Session, wire};

/// What a queued frame takes besides its bytes.
const OVERHEAD: usize = 64;

/// `None` ends the stream.
type Frame = Option<Vec<u8>>;

pub(crate) struct Sink {
    format: Format,
    frames: mpsc::UnboundedSender<Frame>,
    unread: AtomicUsize,
    most_unread: usize,
    overflowed: AtomicBool,
    /// Until `bridge.ready`: the events that its answer would not make up for.
    held: Mutex<Option<Vec<Vec<u8>>>>,
}

impl Sink {
    pub(super) fn new(format: Format, most_unread: usize) -> (Arc<Self>, mpsc::UnboundedReceiver<Frame>) {
        let (frames, receiver) = mpsc::unbounded_channel();
        (
            Arc::new(Self {
                format,
                frames,
                unread: 0.into(),
                most_unread,
                overflowed: false.into(),
                held: Mutex::new(Some(Vec::new())),
            }),
            receiver,
        )
    }

    pub(super) fn send(&self, frame: Vec<u8>) {
        match self.unread.fetch_add(frame.len() + OVERHEAD, Relaxed) {
            // Nobody may be left to read it.
            unread if unread < self.most_unread => drop(self.frames.send(Some(frame))),
            _ => self.overflow(),
        }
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
        match &mut *self.held.lock() {
            None => self.control_event(name, payload),
            Some(held) if name == "host.files_dropped" => held.extend(self.encode(name, payload)),
            Some(_) => {}
        }
    }

    /// An event for the trusted side, which need not wait for `bridge.ready`.
    pub(super) fn control_event(&self, name: &str, payload: &impl Serialize) {
        self.encode(name, payload).into_iter().for_each(|frame| self.send(frame));
    }

    pub(super) fn release_events(&self) {
        self.held.lock().take().into_iter().flatten().for_each(|frame| self.send(frame));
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
}

impl Outgoing {
    pub(super) fn new(frames: mpsc::UnboundedReceiver<Frame>, sink: Arc<Sink>, session: Session) -> Self {
        Self { frames, sink, session, ended: false }
    }

    /// Whether the stream ends early, because too much of it was left unread.
    pub fn has_overflowed(&self) -> bool {
        self.sink.overflowed.load(Relaxed)
    }

    /// The next answer or event, or `None` once the [`Bridge`](crate::Bridge) is dropped and
    /// all is answered. A JSON frame has no line break in it.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        let frame = if self.ended { None } else { self.frames.recv().await.flatten() };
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
