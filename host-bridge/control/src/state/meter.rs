//! Counts one plugin's calls in memory, and holds those that are to be logged, until the next write.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use witcell_core::{Ended, PluginState, SessionState};

use super::budget::Standing;
use super::control::Control;
use super::entry::{CallLog, entry_of};
use crate::store::Usage;
use crate::store::{CallRow, LogKey};
use crate::time;

#[derive(Default)]
pub(crate) struct Meter {
    standing: Arc<Standing>,
    calls: AtomicU64,
    failed: AtomicU64,
    fuel: AtomicU64,
    start_fuel: AtomicU64,
    wall_us: AtomicU64,
    /// That of its log of successes.
    key: OnceLock<LogKey>,
    pending: Mutex<Pending>,
}

#[derive(Default)]
struct Pending {
    /// When it was put among the unwritten meters, if it is there.
    since: Option<i64>,
    /// Successes, then failures.
    logs: [Log; 2],
}

#[derive(Default)]
struct Log {
    calls: VecDeque<CallRow>,
    bytes: u64,
    max_bytes: u64,
}

impl Meter {
    pub fn new(standing: Arc<Standing>) -> Arc<Self> {
        Arc::new(Self { standing, ..Self::default() })
    }

    #[inline]
    pub fn note(self: &Arc<Self>, worker: &str, call: &Ended<'_>) {
        let (receipt, plugin) = (call.receipt, || &*SessionState::of(call.scope).plugin);
        if !call.is_nested {
            self.standing.spend(receipt.fuel.saturating_add(receipt.start_fuel), || plugin().tenant.clone());
            self.fuel.fetch_add(receipt.fuel, Relaxed);
            self.wall_us.fetch_add(receipt.wall_us, Relaxed);
            if receipt.start_fuel > 0 || call.error.is_some() {
                self.start_fuel.fetch_add(receipt.start_fuel, Relaxed);
                self.failed.fetch_add(call.error.is_some().into(), Relaxed);
            }
            // Last here and first in `take`, so that whatever a write misses is announced for the next.
            if self.calls.fetch_add(1, AcqRel) == 0 {
                self.announce(plugin(), &mut self.pending.lock());
            }
        }
        if call.error.is_some() || self.standing.sampler.picks() {
            self.log(plugin(), worker, call);
        }
    }

    #[cold]
    fn announce(self: &Arc<Self>, plugin: &PluginState, pending: &mut Pending) {
        self.key.get_or_init(|| LogKey {
            tenant: plugin.tenant.id.to_string(),
            owner: plugin.space.owner.to_string(),
            plugin: plugin.manifest.id.clone(),
            has_failures: false,
        });
        if pending.since.is_none() {
            pending.since = Some(time::now());
            Control::of(plugin.host()).unwritten.lock().push(self.clone());
        }
    }

    #[cold]
    fn log(self: &Arc<Self>, plugin: &PluginState, worker: &str, call: &Ended<'_>) {
        let settings: CallLog = plugin.tenant.plan_part().unwrap_or_default();
        let row = entry_of(plugin, worker, call, &settings);
        // It would push out all others, and then itself.
        if row.size() > settings.size {
            return;
        }
        let mut pending = self.pending.lock();
        self.announce(plugin, &mut pending);
        let log = &mut pending.logs[usize::from(call.error.is_some())];
        (log.bytes, log.max_bytes) = (log.bytes + row.size(), settings.size);
        log.calls.push_back(row);
        while log.bytes > log.max_bytes {
            log.bytes -= log.calls.pop_front().map_or(log.bytes, |oldest| oldest.size());
        }
    }

    /// Empties it. The usage counts for the day on which its first call ended.
    pub fn take(&self) -> (Usage, impl Iterator<Item = (LogKey, Vec<CallRow>, u64)>) {
        let mut pending = self.pending.lock();
        let (Pending { since, logs }, key) = (std::mem::take(&mut *pending), self.key.get().expect("it was announced"));
        let counts = [&self.calls, &self.failed, &self.fuel, &self.start_fuel, &self.wall_us];
        let [calls, failed, fuel, start_fuel, wall_us] = counts.map(|count| count.swap(0, AcqRel));
        drop(pending);
        let (tenant, plugin_id, day) =
            (key.tenant.clone(), key.plugin.clone(), time::day(since.unwrap_or_else(time::now)).to_string());
        let logs = logs.into_iter().zip([false, true]).filter(|(log, _)| !log.calls.is_empty());
        let logs =
            logs.map(|(log, has_failures)| (LogKey { has_failures, ..key.clone() }, log.calls.into(), log.max_bytes));
        (Usage { tenant, plugin_id, day, calls, failed, fuel, start_fuel, wall_us }, logs)
    }
}
