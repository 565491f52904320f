//! A rate limit with a burst of twice the rate.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use crate::{Error, ErrorCode, Result};

pub(crate) struct Bucket {
    rate: u32,
    period: Duration,
    /// Such as "requests a second".
    unit: &'static str,
    /// When the requests so far will have been paid for.
    paid_at: Mutex<Instant>,
}

impl Bucket {
    pub fn new(rate: u32, period: Duration, unit: &'static str) -> Self {
        Self { rate: rate.max(1), period, unit, paid_at: Mutex::new(Instant::now()) }
    }

    pub fn is_unused(&self) -> bool {
        *self.paid_at.lock() < Instant::now()
    }

    pub fn take(&self) -> Result<()> {
        let (now, mut paid_at) = (Instant::now(), self.paid_at.lock());
        let next = now.max(*paid_at) + self.period / self.rate;
        let wait = next - (now + 2 * self.period);
        if wait.is_zero() {
            *paid_at = next;
            return Ok(());
        }
        Err(Error::new(ErrorCode::RateLimited, format!("the session sends more than {} {}", self.rate, self.unit))
            .with_details(json!({ "retry_after_ms": wait.as_micros().div_ceil(1000) })))
    }
}
