//! The bounds on waiting calls.

use std::sync::atomic::Ordering::Relaxed;

use super::WorkerInner;
use crate::{Bounds, Error, ErrorCode, Result};

/// A call's place in the queue.
pub(super) struct QueueEntry<'a> {
    worker: &'a WorkerInner,
    bytes: u64,
}

impl<'a> QueueEntry<'a> {
    pub fn take(worker: &'a WorkerInner, bytes: usize) -> Result<Self> {
        let (bounds, bytes) = (worker.tenancy.bound(&worker.component.runtime.bounds, Bounds::clone), bytes as u64);
        let ahead = worker.waiting.fetch_add(1, Relaxed);
        let held = worker.tenancy.0.waiting_bytes.fetch_add(bytes, Relaxed) + bytes;
        let entry = Self { worker, bytes };
        let message = if ahead >= bounds.waiting_calls {
            format!("{} calls are already waiting for this worker", bounds.waiting_calls)
        } else if held > bounds.waiting_bytes as u64 {
            format!("the inputs of waiting calls would hold more than {} bytes", bounds.waiting_bytes)
        } else {
            return Ok(entry);
        };
        Err(Error::new(ErrorCode::Busy, message))
    }
}

impl Drop for QueueEntry<'_> {
    fn drop(&mut self) {
        self.worker.waiting.fetch_sub(1, Relaxed);
        self.worker.tenancy.0.waiting_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
