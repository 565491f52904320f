//! The installations that are running in this process, and until when their grants can be trusted.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, watch};
use witcell_runtime::{Error, ErrorCode, Result};

use crate::ids::{PluginId, TenantId};
use crate::state::plugin::PluginState;

/// How long a node goes by grants that it cannot confirm.
pub(crate) const TRUST: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Live {
    /// By tenant, then by id.
    pub plugins: Mutex<HashMap<TenantId, HashMap<PluginId, LiveEntry>>>,
    /// Those that an upgrade has replaced. A revoke must reach them for as long as they may have calls.
    pub replaced: Mutex<Vec<Weak<PluginState>>>,
    /// Makes refreshes take turns, so that an older reading never lands on a newer one.
    pub turn: tokio::sync::Mutex<()>,
    pub watch: GrantWatcher,
}

#[derive(Clone)]
pub(crate) struct LiveEntry {
    pub plugin: Arc<PluginState>,
    /// Set once the store has another version.
    pub successor: Option<Successor>,
    /// The plugins that its services are bound to, whether they can be called or not.
    pub providers: BTreeSet<String>,
}

/// A version that is being loaded to take another's place.
#[derive(Clone)]
pub(crate) struct Successor {
    /// New calls wait for it until then. After that the old version serves them until it is ready.
    pub expected_by: Instant,
    /// Closes when the loading has ended.
    pub loading: watch::Receiver<()>,
}

impl Live {
    /// Tenants and ids.
    pub(crate) fn all(&self) -> Vec<(TenantId, PluginId)> {
        let replaced =
            self.replaced().into_iter().map(|plugin| (plugin.tenant.id.clone(), plugin.manifest.plugin_id()));
        let mut all = Vec::from_iter(replaced);
        let plugins = self.plugins.lock();
        all.extend(plugins.iter().flat_map(|(tenant, own)| own.keys().map(|id| (tenant.clone(), id.clone()))));
        all
    }

    pub fn replaced(&self) -> Vec<Arc<PluginState>> {
        let mut replaced = self.replaced.lock();
        replaced.retain(|plugin| plugin.strong_count() > 0);
        replaced.iter().filter_map(Weak::upgrade).collect()
    }

    /// Lets go of one of the tenant's installations that has no session and no handle, and returns whether there was one.
    pub fn unload_one(&self, tenant: &TenantId) -> bool {
        let mut plugins = self.plugins.lock();
        let unused = |_: &PluginId, entry: &mut LiveEntry| Arc::strong_count(&entry.plugin) == 1;
        let unloaded = plugins.get_mut(tenant).and_then(|own| own.extract_if(unused).next());
        drop(plugins);
        unloaded.is_some()
    }

    pub fn clear(&self) {
        let plugins = std::mem::take(&mut *self.plugins.lock());
        drop(plugins);
    }
}

pub(crate) struct GrantWatcher {
    pub started: OnceCell<()>,
    pub origin: Instant,
    /// In milliseconds since `origin`. It stays at its highest with a store on this machine.
    pub trusted_until: AtomicU64,
}

impl Default for GrantWatcher {
    fn default() -> Self {
        Self { started: OnceCell::new(), origin: Instant::now(), trusted_until: u64::MAX.into() }
    }
}

impl GrantWatcher {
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
