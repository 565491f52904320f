//! An event whose sender waits for the worker's handler.

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use witcell_runtime::{ErrorCode, Result};

/// Waits for an event to be handled. Dropping it before [`EventWaiter::finish`] returns cancels the handler.
pub struct EventWaiter {
    ended: oneshot::Receiver<Result<(), ErrorCode>>,
    release: oneshot::Sender<()>,
}

/// Reports to an [`EventWaiter`] how the handler has ended.
pub(crate) struct EventCompletion {
    ended: oneshot::Sender<Result<(), ErrorCode>>,
    released: oneshot::Receiver<()>,
}

pub(crate) fn event_channel() -> (EventWaiter, EventCompletion) {
    let ((report, ended), (release, released)) = (oneshot::channel(), oneshot::channel());
    (EventWaiter { ended, release }, EventCompletion { ended: report, released })
}

impl EventWaiter {
    /// How the handler ended, or `None` if it has not by the `deadline`. Then one that runs is
    /// left to end by itself, and one that has not begun never does.
    pub async fn finish(self, deadline: Instant) -> Option<Result<(), ErrorCode>> {
        let ended = timeout_at(deadline, self.ended).await;
        // The handler has usually ended.
        let _ = self.release.send(());
        // A frame client has no handler to wait for.
        Some(ended.ok()?.unwrap_or(Ok(())))
    }
}

impl EventCompletion {
    pub fn is_wanted(&self) -> bool {
        !self.ended.is_closed()
    }

    pub async fn cancelled(&mut self) {
        if (&mut self.released).await.is_ok() {
            std::future::pending().await
        }
    }

    pub fn end(self, result: Result<(), ErrorCode>) {
        // Its sender may have stopped waiting.
        let _ = self.ended.send(result);
    }
}
