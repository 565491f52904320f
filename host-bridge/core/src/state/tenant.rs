//! What the plugins of one tenant share in this process.

use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use witcell_runtime::{Bounds, Error, ErrorCode, Reservation, Result, Tenancy};

use crate::state::extensions::Extensions;
use crate::state::host::Tenant;
use crate::state::plan::Plan;
use crate::state::plugin::PluginState;

pub(crate) struct TenantState {
    pub(super) plan: RwLock<Arc<Plan>>,
    /// Those that are loaded, whose limits follow the plan.
    pub(super) plugins: Mutex<Vec<Weak<PluginState>>>,
    /// What its calls are refused with. The flag spares each call the lock.
    refusal: Mutex<Option<Error>>,
    is_refused: AtomicBool,
    extensions: Extensions,
    pub(crate) tenancy: Tenancy,
    /// Held while one of its installations is read and compiled, which takes several times the package's size.
    pub(crate) loading: tokio::sync::Mutex<()>,
    /// Fires after one of its installations may have changed.
    pub(crate) changes: tokio::sync::watch::Sender<()>,
    /// The bytes of all its [`Loaded`].
    loaded_bytes: Arc<AtomicU64>,
    /// By the address of the code, so that a part which several plugins have counts once.
    loaded_code: Mutex<HashMap<usize, Weak<Loaded>>>,
}

impl TenantState {
    pub(super) fn new(plan: Arc<Plan>, usual: &Bounds) -> Self {
        let (plugins, refusal, is_refused, extensions, tenancy, loading, changes, loaded_bytes, loaded_code) =
            Default::default();
        let state = Self {
            plan: RwLock::new(plan.clone()),
            plugins,
            refusal,
            is_refused,
            extensions,
            tenancy,
            loading,
            changes,
            loaded_bytes,
            loaded_code,
        };
        state.set_plan(plan, usual);
        state
    }
}

/// Compiled code or a page's files, counted against the quota `loaded_total` until it is dropped.
pub(crate) struct Loaded {
    total: Arc<AtomicU64>,
    bytes: u64,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl Tenant {
    /// A capability's state in this tenant, made on first use.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        self.shared().extensions.get_or_insert_with(T::default)
    }

    /// Has its new calls fail with this error, or with `None` no longer. Running calls go on, and may make others.
    pub fn refuse_calls(&self, refusal: Option<Error>) {
        let (state, mut current) = (self.shared(), self.shared().refusal.lock());
        state.is_refused.store(refusal.is_some(), Relaxed);
        *current = refusal;
    }

    /// Fails while its calls are refused.
    #[inline]
    pub fn check_calls(&self) -> Result<()> {
        let state = self.shared();
        if state.is_refused.load(Relaxed) { state.refusal.lock().clone().map_or(Ok(()), Err) } else { Ok(()) }
    }

    pub(crate) async fn before_load(&self) -> Result<()> {
        for capability in &self.host.capabilities {
            capability.before_load(self).await?;
        }
        Ok(())
    }

    pub(crate) fn tenancy(&self) -> Tenancy {
        self.shared().tenancy.clone()
    }

    /// Counts memory that the host is about to hold for the tenant against its cap.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.host.runtime.reserve(&self.tenancy(), bytes)
    }

    /// Runs work that a plugin can make heavy, and that costs it no fuel, on the few threads that its tenant may take.
    pub async fn offload<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.tenancy().offload(work).await
    }

    /// Takes one of a component's parts.
    pub(crate) fn count_code(&self, code: Range<usize>) -> Result<Arc<Loaded>> {
        let state = self.shared();
        if let Some(counted) = state.loaded_code.lock().get(&code.start).and_then(Weak::upgrade) {
            return Ok(counted);
        }
        let counted = self.count_loaded(code.len() as u64)?;
        let mut known = state.loaded_code.lock();
        known.retain(|_, other| other.strong_count() > 0);
        known.insert(code.start, Arc::downgrade(&counted));
        Ok(counted)
    }

    /// The tenant's installations that nobody is using make way if need be.
    pub(crate) fn count_loaded(&self, bytes: u64) -> Result<Arc<Loaded>> {
        let (total, quota) = (self.shared().loaded_bytes.clone(), self.plan().quotas.loaded_total);
        let add = |held: u64| held.checked_add(bytes).filter(|sum| *sum <= quota);
        while total.fetch_update(Relaxed, Relaxed, add).is_err() {
            if bytes > quota || !self.host.live.unload_one(&self.id) {
                let message = format!(
                    "there is no room for {bytes} bytes: the code and pages of the tenant's loaded plugins may take {quota}"
                );
                return Err(Error::new(ErrorCode::Busy, message));
            }
        }
        Ok(Arc::new(Loaded { total, bytes }))
    }
}
