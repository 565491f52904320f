//! Hearing of the changes that other processes and nodes make to installations.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use crate::host::{Shared, Tenant};
use crate::store::Revision;
use crate::{Error, ErrorCode, Result};

/// How often to look in a store that cannot tell us.
const POLL: Duration = Duration::from_millis(50);
/// The same in one that can, in case that its word is lost.
const CONFIRM: Duration = Duration::from_millis(500);
/// How long a node goes by grants that it cannot confirm.
const TRUST: Duration = Duration::from_secs(3);

pub(crate) struct Watch {
    started: OnceCell<()>,
    origin: Instant,
    /// In milliseconds since `origin`. It stays at its highest with a store on this machine.
    trusted_until: AtomicU64,
}

impl Default for Watch {
    fn default() -> Self {
        Self { started: OnceCell::new(), origin: Instant::now(), trusted_until: u64::MAX.into() }
    }
}

impl Watch {
    /// By the clock and not by a timer's word, so that a node that wakes from a freeze refuses at once.
    #[inline]
    pub fn check_confirmed(&self) -> Result<()> {
        match self.trusted_until.load(Relaxed) {
            until if until == u64::MAX || self.origin.elapsed() < Duration::from_millis(until) => Ok(()),
            _ => Err(unconfirmed()),
        }
    }
}

#[cold]
fn unconfirmed() -> Error {
    let message = format!("the database is not available, and this node has not confirmed its grants for {TRUST:?}");
    Error::new(ErrorCode::RequestFailed, message).retryable()
}

impl Shared {
    pub async fn start_watching(self: &Arc<Self>) -> Result<()> {
        let start = async || {
            let began = Instant::now();
            let seen = Seen { reconnections: self.reconnections(), revision: self.store.latest_revision().await? };
            self.confirm(began);
            self.chores.spawn(watch(Arc::downgrade(self), seen));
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

async fn watch(host: Weak<Shared>, mut seen: Seen) {
    let bell = host.upgrade().and_then(|shared| shared.store.cluster().map(|cluster| cluster.bell()));
    let mut is_failing = false;
    loop {
        match &bell {
            Some(bell) => drop(tokio::time::timeout(CONFIRM, bell.notified()).await),
            None => tokio::time::sleep(POLL).await,
        }
        let Some(shared) = host.upgrade() else { return };
        let caught_up = catch_up(shared, &mut seen).await;
        if let (Err(cause), false) = (&caught_up, is_failing) {
            tracing::warn!("cannot look for changed grants: {cause}");
        }
        is_failing = caught_up.is_err();
    }
}

async fn catch_up(shared: Arc<Shared>, seen: &mut Seen) -> Result<()> {
    let reconnections = shared.reconnections();
    if reconnections != seen.reconnections {
        let revision = shared.store.latest_revision().await?;
        for (tenant, id) in shared.live.all() {
            Tenant { shared: shared.clone(), id: tenant }.refresh_around(&id).await?;
        }
        shared.tenants.lock().values().for_each(|tenant| tenant.changes.send_replace(()));
        *seen = Seen { reconnections, revision };
    }
    let began = Instant::now();
    for (revision, tenant, id) in shared.store.changes_after(seen.revision).await? {
        Tenant { shared: shared.clone(), id: tenant.into() }.refresh_around(&id).await?;
        seen.revision = revision;
    }
    shared.confirm(began);
    Ok(())
}
