//! The host's housekeeping: writing what the meters have counted, and hearing what other hosts have changed and spent.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use witcell_core::{HostState, Result};

use super::control::{Control, Writer};
use crate::store::Batch;
use crate::store::Usage;
use crate::time;

const TICK: Duration = Duration::from_millis(100);
/// A kill loses the calls of this many ticks.
const TICKS_TO_WRITE: u32 = 3;
/// Between two looks at the accounts in a database server, which many nodes may ask.
const TICKS_TO_ASK: u32 = 5;
const TICKS_TO_TIDY: u32 = 6000;
/// The spending of tenants that have made no call here is read again after this long, and of so many at each write.
const IDLE_READING: Duration = Duration::from_millis(500);
const IDLE_READINGS: usize = 8;

pub(crate) async fn keep_house(host: Weak<HostState>) {
    let mut is_failing = false;
    for tick in (1..=TICKS_TO_TIDY).cycle() {
        tokio::time::sleep(TICK).await;
        let Some(host) = host.upgrade() else { return };
        let control = Control::of(&host);
        if host.store().cluster().is_none() || tick % TICKS_TO_ASK == 0 {
            // The watcher of installations reports a store that is away.
            let _ = control.refresh_accounts(&host).await;
        }
        if tick % TICKS_TO_WRITE == 0 {
            let written = control.write(&host).await;
            if let (Err(cause), false) = (&written, is_failing) {
                tracing::warn!("usage and logged calls stay in memory for now: {cause}");
            }
            is_failing = written.is_err();
        }
        if tick == TICKS_TO_TIDY {
            // Nobody is shown an expired call meanwhile.
            let _ = control.store.delete_expired(time::now()).await;
        }
    }
}

impl Control {
    pub(crate) async fn write(&self, host: &Arc<HostState>) -> Result<()> {
        let mut writer = self.writer.lock().await;
        self.confirm(&mut writer).await?;
        // Before the meters are emptied, so that the store has all of each count when it is read.
        let stale = self.stale_budgets();
        writer.unconfirmed = self.next_batch(&mut writer);
        self.confirm(&mut writer).await?;
        for (tenant, counted) in stale {
            self.read_spending(&host.tenant(tenant), counted).await?;
        }
        Ok(())
    }

    async fn confirm(&self, writer: &mut Writer) -> Result<()> {
        if let Some(batch) = &writer.unconfirmed {
            self.store.write_batch(batch).await?;
            // A short-lived host never gets to tidy otherwise.
            if batch.number == 1 && !batch.logs.is_empty() {
                let _ = self.store.delete_expired(batch.time).await;
            }
        }
        writer.unconfirmed = None;
        Ok(())
    }

    fn stale_budgets(&self) -> Vec<(witcell_core::ids::TenantId, u64)> {
        let (today, standings) = (time::day(time::now()), Vec::from_iter(self.standings.lock().clone()));
        let mut stale =
            Vec::from_iter(standings.into_iter().filter_map(|(id, it)| Some((it.read_at(today)?, id, it.counted()))));
        stale.retain(|(at, ..)| at.is_none_or(|at: Instant| at.elapsed() >= IDLE_READING));
        stale.sort();
        stale.truncate(stale.partition_point(|(at, ..)| at.is_none()) + IDLE_READINGS);
        stale.into_iter().map(|(_, id, counted)| (id, counted)).collect()
    }

    fn next_batch(&self, writer: &mut Writer) -> Option<Batch> {
        let meters = std::mem::take(&mut *self.unwritten.lock());
        // In one order on every node, so that their transactions cannot wait for each other.
        let (mut usage, mut logs) = (BTreeMap::<_, Usage>::new(), Vec::new());
        for meter in &meters {
            let (more, calls) = meter.take();
            logs.extend(calls);
            if more.calls + more.fuel + more.wall_us + more.start_fuel + more.failed > 0 {
                let key = [&more.tenant, &more.day, &more.plugin_id].map(String::clone);
                usage.entry(key).and_modify(|sum| sum.add(&more)).or_insert(more);
            }
        }
        logs.sort_by(|a, b| a.0.cmp(&b.0));
        (!meters.is_empty()).then(|| {
            writer.batches += 1;
            let usage = usage.into_values().collect();
            Batch { writer: writer.id.clone(), number: writer.batches, time: time::now(), usage, logs }
        })
    }
}

/// On a task of its own, which a caller that gives up does not stop.
pub(crate) fn write_soon(host: &Arc<HostState>) -> tokio::task::JoinHandle<()> {
    let kept = host.clone();
    host.spawn(async move {
        if let Err(cause) = Control::of(&kept).write(&kept).await {
            tracing::warn!("some calls are missing from the usage and the call log: {cause}");
        }
    })
}

/// Waits until the host's calls so far are in the usage and the call log.
pub async fn flush(host: &Arc<HostState>) {
    // It fails only if the host is going away.
    let _ = write_soon(host).await;
}
