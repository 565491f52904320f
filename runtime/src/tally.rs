//! What a running call has spent so far, for those who cannot wait for its receipt.
//!
//! A call keeps one if it runs on the dedicated threads, where its caller may leave it behind in an overdue step,
//! or if it takes part in a call between workers, where a child that is dropped must still be paid for.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::Receipt;

#[derive(Default)]
pub(crate) struct Tally {
    /// As of the last time that the guest left its own code.
    pub fuel: AtomicU64,
    pub start_fuel: AtomicU64,
    pub memory: AtomicU64,
    pub is_cold: AtomicBool,
    /// Fuel of the calls that it has made, which its own meter has not seen yet.
    pub children_fuel: AtomicU64,
    /// Fuel of the starts that those calls have caused.
    pub children_start_fuel: AtomicU64,
}

impl Tally {
    pub fn pay_for_child(&self, child: &Receipt) {
        self.children_fuel.fetch_add(child.fuel, Relaxed);
        self.children_start_fuel.fetch_add(child.start_fuel, Relaxed);
    }

    /// For a call that has not ended by itself. Its logs and its count of host calls stay behind in the instance.
    pub fn fill(&self, receipt: &mut Receipt) {
        receipt.fuel = self.fuel.load(Relaxed) + self.children_fuel.load(Relaxed);
        receipt.start_fuel = self.start_fuel.load(Relaxed) + self.children_start_fuel.load(Relaxed);
        (receipt.peak_memory, receipt.cold) = (self.memory.load(Relaxed), self.is_cold.load(Relaxed));
        receipt.logs_cut = true;
    }
}
