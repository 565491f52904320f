//! A rate limit with a burst of twice the rate.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;
use witcell_runtime::{Error, ErrorCode, Result};

/// Lets requests pass at a steady rate, and twice as many in a burst.
pub struct RateLimit {
    rate: u32,
    period: Duration,
    /// Such as "requests a second".
    unit: &'static str,
    /// When the requests so far will have been paid for.
    paid_at: Mutex<Instant>,
}

impl RateLimit {
    /// Allows `rate` requests in each `period`. `unit` is for the message, such as "requests a second".
    pub fn new(rate: u32, period: Duration, unit: &'static str) -> Self {
        Self { rate: rate.max(1), period, unit, paid_at: Mutex::new(Instant::now()) }
    }

    /// Whether it is as good as new, and so can be forgotten.
    pub fn is_unused(&self) -> bool {
        *self.paid_at.lock() < Instant::now()
    }

    /// Counts one request, or fails with the time to wait.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_twice_the_rate_and_then_the_rate_holds() {
        let limit = RateLimit::new(10, Duration::from_secs(1), "requests a second");
        let passing = || (0..100).take_while(|_| limit.take().is_ok()).count();
        assert_eq!(passing(), 20);
        assert_eq!(limit.take().unwrap_err().details().unwrap().as_str(), r#"{"retry_after_ms":100}"#);
        tokio::time::advance(Duration::from_millis(500)).await;
        assert_eq!(passing(), 5);
    }
}
