//! Pauses a worker that keeps crashing.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::{Error, ErrorCode, Result};

const CRASHES_BEFORE_PAUSE: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Backoff {
    /// Crashes since the last call that returned.
    crashes: u32,
    until: Option<Instant>,
}

impl Backoff {
    pub fn may_pause(&self) -> bool {
        self.until.is_some()
    }

    pub fn check(&self) -> Result<()> {
        let Some(left) = self.until.map(|until| until - Instant::now()).filter(|left| !left.is_zero()) else {
            return Ok(());
        };
        let left = left.as_micros().div_ceil(1000) as u64;
        let message = format!("the worker crashed {} times in a row; try again in {left} ms", self.crashes);
        Err(Error::new(ErrorCode::Unavailable, message).with_details(json!({ "retry_after_ms": left })))
    }

    /// Returns the pause that this crash starts, if any.
    pub fn crashed(&mut self) -> Option<Duration> {
        self.crashes = self.crashes.saturating_add(1);
        let doublings = self.crashes.checked_sub(CRASHES_BEFORE_PAUSE)?;
        let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_PAUSE);
        self.until = Some(Instant::now() + pause);
        Some(pause)
    }
}
