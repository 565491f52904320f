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
    /// Waits for the handler, and fails with its code if it broke off or was refused. One that
    /// still runs at the `deadline` is left to end by itself; one that has not begun never does.
    pub async fn finish(self, deadline: Instant) -> Result<(), ErrorCode> {
        let ended = timeout_at(deadline, self.ended).await;
        // The handler has usually ended.
        let _ = self.release.send(());
        ended.ok().and_then(Result::ok).unwrap_or(Ok(()))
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
