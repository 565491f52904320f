//! A row of the usage.

use serde::{Deserialize, Serialize};

/// The sum of the receipts of one plugin's calls on one day. A call that another has made is part of that one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The tenant's id.
    pub tenant: String,
    /// The plugin's id.
    pub plugin_id: String,
    /// In UTC, such as `2026-03-01`.
    pub day: String,
    /// The calls that have ended.
    pub calls: u64,
    /// Those of them that have failed or were cancelled.
    pub failed: u64,
    /// Their fuel.
    pub fuel: u64,
    /// The fuel of the starts of instances that they have caused.
    pub start_fuel: u64,
    /// Their wall time in microseconds.
    pub wall_us: u64,
}

impl Usage {
    /// Adds the counts of `more`.
    pub fn add(&mut self, more: &Self) {
        self.calls += more.calls;
        self.failed += more.failed;
        self.fuel += more.fuel;
        self.start_fuel += more.start_fuel;
        self.wall_us += more.wall_us;
    }
}
