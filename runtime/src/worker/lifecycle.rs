//! What a worker tells its host about its instances.

use serde::Serialize;

/// A change in a worker. It serializes as `{"state": ..., ...}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lifecycle {
    /// An instance was created for a call.
    Started,
    /// An instance was dropped, and its memory with it.
    Stopped {
        /// Why.
        reason: StopReason,
    },
    /// The worker refuses calls for a while, after repeated crashes.
    BackingOff {
        /// For how long.
        retry_after_ms: u64,
    },
}

/// Why an instance was dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It had served its one call, in `fresh` mode, or its call has run a command or has succeeded by `exit(0)`.
    Finished,
    /// It was idle, and its slot was needed or it held more memory than the next call may.
    Evicted,
    /// It had reached the manifest's `recycle`, or its calls had left resources open that nobody can drop.
    Recycled,
    /// Its call was cancelled.
    Cancelled,
    /// Its call hit a limit.
    Limit,
    /// It crashed.
    Crashed,
}
