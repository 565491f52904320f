//! The journal of workers' calls. A call must not wait for the database, so it is noted in
//! memory and written within a second. Past a few in that time, calls are only counted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use witcell_runtime::Ended;

use super::{UNKNOWN, row};
use crate::host::{Shared, Tenant};
use crate::plugin::PluginState;
use crate::session::SessionState;
use crate::store::activity::{Activity, OK, WORKER};
use crate::{Host, Result, Run};

const INTERVAL: Duration = Duration::from_secs(1);
/// Rows of one plugin between two writes: of plain successes, and with failures and runs.
const PLAIN_ROWS: u64 = 100;
const ROWS: usize = 1000;

/// One plugin's calls since the last write.
pub(crate) struct Journal {
    tenant: Arc<str>,
    calls: AtomicU64,
    rows: Mutex<Vec<Activity>>,
}

#[derive(Default)]
pub(crate) struct Journals {
    unwritten: Mutex<Vec<Arc<Journal>>>,
    /// Held while they are written, so that a reader finds each call in one place or the other.
    writing: tokio::sync::Mutex<()>,
    plugins: Mutex<Vec<Weak<PluginState>>>,
}

impl Journal {
    pub fn new(tenant: Arc<str>) -> Arc<Self> {
        Arc::new(Self { tenant, calls: 0.into(), rows: Mutex::default() })
    }

    #[inline]
    pub fn note(self: &Arc<Self>, worker: &str, call: &Ended<'_>) {
        let earlier = self.calls.fetch_add(1, Relaxed);
        if earlier < PLAIN_ROWS || call.error.is_some() || call.tag.is_some() {
            self.keep(worker, call, earlier == 0);
        }
    }

    #[cold]
    fn keep(self: &Arc<Self>, worker: &str, call: &Ended<'_>, is_first: bool) {
        let (session, receipt) = (SessionState::of(call.scope), call.receipt);
        let mut rows = self.rows.lock();
        if rows.len() < ROWS {
            let (run, took) = (Run::of(call.tag), Duration::from_micros(receipt.wall_us));
            let row = row(session, run.as_ref(), WORKER, if call.is_known { call.operation } else { UNKNOWN }, took);
            rows.push(Activity {
                class: if call.error.is_some() { "failed call" } else { "call" }.into(),
                // Never the message or the logs: other plugins may read this.
                outcome: call.error.map_or(OK, |error| error.code().as_str()).into(),
                details: json!({ "worker": worker, "fuel": receipt.fuel, "peak_memory": receipt.peak_memory })
                    .to_string(),
                ..row
            });
        }
        // A write may have come between counting this call and keeping it.
        let is_new = is_first || rows.len() == 1;
        drop(rows);
        if is_new {
            let shared = session.plugin.host();
            shared.journals.unwritten.lock().push(self.clone());
            let host = Arc::downgrade(shared);
            shared.chores.spawn(async move {
                tokio::time::sleep(INTERVAL).await;
                if let Some(shared) = host.upgrade() {
                    shared.write_journals_soon();
                }
            });
        }
    }
}

impl Journals {
    pub fn enrol(&self, plugin: &Arc<PluginState>) {
        let mut plugins = self.plugins.lock();
        if plugins.len() == plugins.capacity() {
            plugins.retain(|plugin| plugin.strong_count() > 0);
        }
        plugins.push(Arc::downgrade(plugin));
    }

    /// The tenant's plugins that are loaded in this process.
    pub fn plugins(&self, tenant: &str) -> Vec<Arc<PluginState>> {
        let all: Vec<_> = self.plugins.lock().iter().filter_map(Weak::upgrade).collect();
        all.into_iter().filter(|plugin| *plugin.tenant.id == *tenant).collect()
    }
}

impl Shared {
    /// On a task of its own, since what it has taken would be lost with a caller that gives up.
    pub fn write_journals_soon(self: &Arc<Self>) -> tokio::task::JoinHandle<()> {
        let shared = self.clone();
        self.chores.spawn(async move {
            if let Err(cause) = shared.write_journals().await {
                tracing::warn!("some calls are missing from the journal: {cause}");
            }
        })
    }

    async fn write_journals(&self) -> Result<()> {
        let _turn = self.journals.writing.lock().await;
        let unwritten = std::mem::take(&mut *self.journals.unwritten.lock());
        let writes = unwritten.iter().map(async |journal| {
            let (calls, rows) = (journal.calls.swap(0, Relaxed), std::mem::take(&mut *journal.rows.lock()));
            let logged = self.store.log(&journal.tenant, rows, self.settings.quotas.audit_rows);
            tokio::try_join!(logged, self.store.count_calls(&journal.tenant, calls)).map(drop)
        });
        futures_util::future::join_all(writes).await.into_iter().collect()
    }
}

impl Tenant {
    pub async fn flush(&self) {
        // It fails only if the host is going away.
        let _ = self.shared.write_journals_soon().await;
    }
}

impl Host {
    /// Waits until the calls so far are in the journal that the local workspace reports from.
    /// That takes up to a second by itself, so call this before the process exits.
    pub async fn flush(&self) {
        self.tenant.flush().await;
    }
}
