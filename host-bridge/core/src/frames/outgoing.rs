//! The frames that a client has yet to read.

use std::sync::Arc;

use tokio::sync::mpsc;

use crate::session::Session;
use crate::state::backlog::BacklogEntry;
use crate::state::client::{Client, QueuedFrame};

/// The sending half of a session that is served as frames. Dropping it closes the session.
pub struct Outgoing {
    frames: mpsc::UnboundedReceiver<QueuedFrame>,
    client: Arc<Client>,
    session: Session,
    ended: bool,
    /// Counts the frame that was taken last, while its reader passes it on.
    in_flight: Option<BacklogEntry>,
}

impl Outgoing {
    pub(crate) fn new(frames: mpsc::UnboundedReceiver<QueuedFrame>, client: Arc<Client>, session: Session) -> Self {
        Self { frames, client, session, ended: false, in_flight: None }
    }

    /// Whether the stream ends early, because too much of it was left unread.
    pub fn has_overflowed(&self) -> bool {
        self.client.has_overflowed()
    }

    /// The next answer or event, or `None` once the [`Bridge`](crate::Bridge) is dropped and
    /// all is answered. A JSON frame has no line break in it. A frame counts against the tenant's memory until
    /// you ask for the next one.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        self.in_flight = None;
        let frame;
        (frame, self.in_flight) = if self.ended { None } else { self.frames.recv().await.flatten() }.unzip();
        match &frame {
            Some(frame) => self.client.mark_read(frame),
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
