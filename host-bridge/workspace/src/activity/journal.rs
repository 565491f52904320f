//! The journal of workers' calls. A call must not wait for the database, so it is noted in
//! memory and written within a second. Past a few in that time, calls are only counted.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use witcell_core::ids::TenantId;
use witcell_core::{Ended, HostState, PluginState, Result, Run, SessionState, Tenant};

use super::{UNKNOWN, row};
use crate::api::{HostExt, WorkspaceApi, WorkspaceQuotas};
use crate::journals::Journal;
use crate::store::{Activity, OK, WORKER};

const INTERVAL: Duration = Duration::from_secs(1);
/// Rows of one plugin between two writes: of plain successes, and with failures and runs.
const PLAIN_ROWS: u64 = 100;
const ROWS: usize = 1000;

impl Journal {
    pub fn new(tenant: TenantId) -> Arc<Self> {
        Arc::new(Self { tenant, calls: 0.into(), rows: Mutex::default() })
    }

    #[inline]
    pub fn note(self: &Arc<Self>, worker: &str, call: &Ended<'_>) {
        if call.was_dropped {
            return;
        }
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
            let host = session.plugin.host();
            host.workspace_api().journals.unwritten.lock().push(self.clone());
            let weak = Arc::downgrade(host);
            host.spawn(async move {
                tokio::time::sleep(INTERVAL).await;
                if let Some(host) = weak.upgrade() {
                    write_journals_soon(&host);
                }
            });
        }
    }
}

/// A tenant's plugins that are loaded in this process.
#[derive(Default)]
struct LoadedPlugins(Mutex<Vec<Weak<PluginState>>>);

pub(crate) fn note_loaded(plugin: &Arc<PluginState>) {
    let mut plugins = plugin.tenant.state::<LoadedPlugins>().0.lock();
    if plugins.len() == plugins.capacity() {
        plugins.retain(|plugin| plugin.strong_count() > 0);
    }
    plugins.push(Arc::downgrade(plugin));
}

pub(crate) fn loaded_plugins(tenant: &Tenant) -> Vec<Arc<PluginState>> {
    tenant.state::<LoadedPlugins>().0.lock().iter().filter_map(Weak::upgrade).collect()
}

/// On a task of its own, since what it has taken would be lost with a caller that gives up.
pub(crate) fn write_journals_soon(host: &Arc<HostState>) -> tokio::task::JoinHandle<()> {
    let kept = host.clone();
    host.spawn(async move {
        if let Ok(api) = kept.capability()
            && let Err(cause) = write_journals(&kept, api).await
        {
            tracing::warn!("some calls are missing from the journal: {cause}");
        }
    })
}

async fn write_journals(host: &Arc<HostState>, WorkspaceApi { journals, activity, .. }: &WorkspaceApi) -> Result<()> {
    let _turn = journals.writing.lock().await;
    let unwritten = std::mem::take(&mut *journals.unwritten.lock());
    let writes = unwritten.iter().map(async |journal| {
        let (calls, rows) = (journal.calls.swap(0, Relaxed), std::mem::take(&mut *journal.rows.lock()));
        let quotas = WorkspaceQuotas::of(&host.tenant(journal.tenant.clone()));
        let logged = activity.log(&journal.tenant, rows, quotas.audit_rows);
        tokio::try_join!(logged, activity.count_calls(&journal.tenant, calls)).map(drop)
    });
    futures_util::future::join_all(writes).await.into_iter().collect()
}

/// Waits until the host's calls so far are in the journal.
pub async fn flush(tenant: &Tenant) {
    // It fails only if the host is going away.
    let _ = write_journals_soon(&tenant.host).await;
}
