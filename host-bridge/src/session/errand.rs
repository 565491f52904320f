//! An event whose sender waits for the worker's handler.

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use crate::ErrorCode;

/// The sender's end. Dropping it before [`Errand::finish`] returns cancels the handler.
pub(crate) struct Errand {
    ended: oneshot::Receiver<Result<(), ErrorCode>>,
    release: oneshot::Sender<()>,
}

/// The handler's end.
pub(super) struct Duty {
    ended: oneshot::Sender<Result<(), ErrorCode>>,
    released: oneshot::Receiver<()>,
}

pub(super) fn new() -> (Errand, Duty) {
    let ((report, ended), (release, released)) = (oneshot::channel(), oneshot::channel());
    (Errand { ended, release }, Duty { ended: report, released })
}

impl Errand {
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

impl Duty {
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
