//! Time. On `wasm32-unknown-unknown`, the clocks of `std::time` panic; these work on both targets.

use std::time::{Duration, SystemTime};

use crate::host::clock;

/// The time of day.
pub fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(clock::now())
}

/// The time since a fixed moment, for measuring intervals.
pub fn monotonic() -> Duration {
    Duration::from_nanos(clock::monotonic())
}

/// Waits without spending fuel. The call's deadline keeps running.
pub fn sleep(duration: Duration) {
    clock::sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX));
}
