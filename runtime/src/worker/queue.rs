//! The bounds on waiting calls.

use std::sync::atomic::Ordering::Relaxed;

use super::Crew;
use crate::{Error, ErrorCode, Result};

/// A call's place in the queue.
pub(super) struct Place<'a> {
    crew: &'a Crew,
    bytes: u64,
}

impl<'a> Place<'a> {
    pub fn take(crew: &'a Crew, bytes: usize) -> Result<Self> {
        let (bounds, bytes) = (&crew.component.runtime.bounds, bytes as u64);
        let ahead = crew.waiting.fetch_add(1, Relaxed);
        let held = crew.tenancy.0.waiting_bytes.fetch_add(bytes, Relaxed) + bytes;
        let place = Self { crew, bytes };
        let message = if ahead >= bounds.waiting_calls {
            format!("{} calls are already waiting for this worker", bounds.waiting_calls)
        } else if held > bounds.waiting_bytes as u64 {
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
        self.crew.tenancy.0.waiting_bytes.fetch_sub(self.bytes, Relaxed);
    }
}
