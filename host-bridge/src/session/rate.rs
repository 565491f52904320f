//! A rate limit with a burst of twice the rate.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use crate::{Error, ErrorCode, Result};

const BURST: Duration = Duration::from_secs(2);

pub(super) struct Bucket {
    per_second: u32,
    /// When the requests so far will have been paid for.
    paid_at: Mutex<Instant>,
}

impl Bucket {
    pub fn new(per_second: u32) -> Self {
        Self { per_second: per_second.max(1), paid_at: Mutex::new(Instant::now()) }
    }

    pub fn take(&self) -> Result<()> {
        let (now, mut paid_at) = (Instant::now(), self.paid_at.lock());
        let next = now.max(*paid_at) + Duration::from_secs(1) / self.per_second;
        let wait = next - (now + BURST);
        if wait.is_zero() {
            *paid_at = next;
            return Ok(());
        }
        let message = format!("the session makes more than {} requests a second", self.per_second);
        Err(Error::new(ErrorCode::RateLimited, message)
            .with_details(json!({ "retry_after_ms": wait.as_micros().div_ceil(1000) })))
    }
}
