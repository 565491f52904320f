//! Hearing of the changes that other processes and nodes make to installations.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use witcell_runtime::Result;

use crate::ids::{PluginId, TenantId};
use crate::state::host::{HostState, Tenant};
use crate::state::live::TRUST;
use crate::store::Revision;

/// How often to look in a store that cannot tell us.
const POLL: Duration = Duration::from_millis(50);
/// The same in one that can, in case that its word is lost.
const CONFIRM: Duration = Duration::from_millis(500);

impl HostState {
    pub(crate) async fn start_watching(self: &Arc<Self>) -> Result<()> {
        let start = async || {
            let began = Instant::now();
            let seen = Seen { reconnections: self.reconnections(), revision: self.store.latest_revision().await? };
            self.confirm(began);
            self.spawn(watch(Arc::downgrade(self), seen));
            Ok(())
        };
        self.live.watch.started.get_or_try_init(start).await.copied()
    }

    fn reconnections(&self) -> u64 {
        self.store.cluster().map_or(0, |cluster| cluster.reconnections())
    }

    fn confirm(&self, as_of: Instant) {
        let watch = &self.live.watch;
        if self.store.cluster().is_some() {
            watch.trusted_until.store((as_of - watch.origin + TRUST).as_millis() as u64, Relaxed);
        }
    }
}

struct Seen {
    reconnections: u64,
    revision: Revision,
}

async fn watch(weak: Weak<HostState>, mut seen: Seen) {
    let changed = weak.upgrade().and_then(|host| host.store.cluster().map(|cluster| cluster.changed()));
    let mut is_failing = false;
    loop {
        match &changed {
            Some(changed) => drop(tokio::time::timeout(CONFIRM, changed.notified()).await),
            None => tokio::time::sleep(POLL).await,
        }
        let Some(host) = weak.upgrade() else { return };
        let caught_up = catch_up(host, &mut seen).await;
        if let (Err(cause), false) = (&caught_up, is_failing) {
            tracing::warn!("cannot look for changed grants: {cause}");
        }
        is_failing = caught_up.is_err();
    }
}

async fn catch_up(host: Arc<HostState>, seen: &mut Seen) -> Result<()> {
    let reconnections = host.reconnections();
    if reconnections != seen.reconnections {
        let revision = host.store.latest_revision().await?;
        for (tenant, id) in host.live.all() {
            Tenant::new(host.clone(), tenant).refresh_around(&id).await?;
        }
        host.tenants.lock().values().for_each(|tenant| tenant.changes.send_replace(()));
        *seen = Seen { reconnections, revision };
    }
    let began = Instant::now();
    for (revision, tenant, id) in host.store.changes_after(seen.revision).await? {
        if let (Ok(tenant), Some(id)) = (TenantId::parse(&tenant), PluginId::parse(&id)) {
            Tenant::new(host.clone(), tenant).refresh_around(&id).await?;
        }
        seen.revision = revision;
    }
    host.confirm(began);
    Ok(())
}
