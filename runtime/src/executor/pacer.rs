//! Shares callers' own threads between tenants, by deficit round robin.
//!
//! Tokio polls every ready task once in a round, so by itself it would share by call and by fuel. Here a call earns
//! a little time in each round, divided by the number of its tenant's ready calls, and runs only while it has some
//! left. A call that ends in debt leaves it to its tenant's next call. No call ever waits for another, so one whose
//! future is not polled holds up nobody.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::Tenancy;

/// Nanoseconds that a tenant earns in a round.
const QUANTUM: i64 = 100_000;
/// The same for the only ready call. A round costs a system call, which this makes less than a hundredth of its time.
const SOLE_QUANTUM: i64 = 3 * QUANTUM;

/// One call's account of time.
pub(crate) struct Pacer<'a> {
    tenancy: &'a Tenancy,
    /// The ready calls of all tenants.
    all: &'a AtomicU64,
    is_ready: bool,
    /// In nanoseconds. It is below zero after a step that took longer than was left.
    credit: i64,
}

impl<'a> Pacer<'a> {
    pub fn new(tenancy: &'a Tenancy, all: &'a AtomicU64) -> Self {
        Self { tenancy, all, is_ready: false, credit: -(tenancy.0.debt.swap(0, Relaxed) as i64) }
    }

    /// Whether the tenant's next call must wait for credit before its first step.
    #[inline]
    pub fn is_in_debt(tenancy: &Tenancy) -> bool {
        tenancy.0.debt.load(Relaxed) > 0
    }

    /// Leaves `time` for the tenant's next call to pay, unless one round would earn it.
    #[inline]
    pub fn leave_debt(tenancy: &Tenancy, time: Duration) {
        if time > Duration::from_nanos(QUANTUM as u64) {
            tenancy.0.debt.fetch_add(time.as_nanos() as u64, Relaxed);
        }
    }

    pub fn begin_round(&mut self) {
        if !std::mem::replace(&mut self.is_ready, true) {
            self.all.fetch_add(1, Relaxed);
            self.tenancy.0.ready_calls.fetch_add(1, Relaxed);
        }
        let own = self.tenancy.0.ready_calls.load(Relaxed);
        let is_alone = self.all.load(Relaxed) <= own;
        self.credit = match (is_alone, own) {
            (true, 1) => SOLE_QUANTUM,
            (true, _) => QUANTUM,
            (false, _) => self.credit.min(0) + (QUANTUM / own as i64).max(1),
        };
    }

    pub fn has_credit(&self) -> bool {
        self.credit > 0
    }

    pub fn spend(&mut self, time: Duration) {
        self.credit -= time.as_nanos() as i64;
    }

    /// The call waits for something. It keeps its debt.
    pub fn sleep(&mut self) {
        if std::mem::take(&mut self.is_ready) {
            self.tenancy.0.ready_calls.fetch_sub(1, Relaxed);
            self.all.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Pacer<'_> {
    fn drop(&mut self) {
        self.sleep();
        Self::leave_debt(self.tenancy, Duration::from_nanos(self.credit.min(0).unsigned_abs()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The microseconds that each tenant gets in 10,000 rounds, given its calls and how long their steps take.
    fn shares<const N: usize>(tenants: [(usize, u64); N]) -> [u64; N] {
        let (all, tenancies) = (AtomicU64::new(0), tenants.map(|_| Tenancy::default()));
        let mut calls = Vec::new();
        for (tenant, (count, step)) in tenants.into_iter().enumerate() {
            calls.extend((0..count).map(|_| (tenant, step, Pacer::new(&tenancies[tenant], &all))));
        }
        let mut used = [0; N];
        for _ in 0..10_000 {
            for (tenant, step, pacer) in &mut calls {
                pacer.begin_round();
                while pacer.has_credit() {
                    pacer.spend(Duration::from_micros(*step));
                    used[*tenant] += *step;
                }
            }
        }
        used
    }

    #[test]
    fn tenants_get_equal_time_whatever_their_calls_and_steps() {
        assert_eq!(shares([(1, 20), (8, 50), (4, 5000)]).map(|used| used / 100_000), [10, 10, 10]);
    }

    #[test]
    fn a_tenant_whose_calls_end_in_one_long_step_gets_no_more_time() {
        let (all, [hostile, other]) = (AtomicU64::new(0), <[Tenancy; 2]>::default());
        let (mut call, mut neighbour) = (Pacer::new(&hostile, &all), Pacer::new(&other, &all));
        let mut steps = 0;
        for _ in 0..10_000 {
            neighbour.begin_round();
            call.begin_round();
            if call.has_credit() {
                call.spend(Duration::from_millis(50));
                drop(call);
                assert!(Pacer::is_in_debt(&hostile));
                (call, steps) = (Pacer::new(&hostile, &all), steps + 1);
            }
        }
        // The rounds have earned it one second.
        assert_eq!(steps, 20);
    }

    #[test]
    fn a_tenant_that_is_alone_never_skips_a_round() {
        assert_eq!(shares([(8, 5000)]), [8 * 5000 * 10_000]);
    }
}
