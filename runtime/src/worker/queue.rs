//! The bounds on waiting calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Crew;
use crate::{Error, ErrorCode, Result};

/// The bytes held by waiting calls. Workers that share one share its limit.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

/// A call's place in the queue.
pub(super) struct Place<'a> {
    crew: &'a Crew,
    bytes: usize,
}

impl<'a> Place<'a> {
    pub fn take(crew: &'a Crew, bytes: usize) -> Result<Self> {
        let bounds = &crew.component.runtime.bounds;
        let ahead = crew.waiting.fetch_add(1, Relaxed);
        let held = crew.backlog.0.fetch_add(bytes, Relaxed) + bytes;
        let place = Self { crew, bytes };
        let message = if ahead >= bounds.waiting_calls {
            format!("{} calls are already waiting for this worker", bounds.waiting_calls)
        } else if held > bounds.waiting_bytes {
            format!("the inputs of waiting calls would hold more than {} bytes", bounds.waiting_bytes)
        } else {
            return Ok(place);
        };
        Err(Error::new(ErrorCode::Busy, message))
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.crew.waiting.fetch_sub(1, Relaxed);
        self.crew.backlog.0.fetch_sub(self.bytes, Relaxed);
    }
}
