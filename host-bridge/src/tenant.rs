//! What the plugins of one tenant share in this process.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use witcell_runtime::{Component, Tenancy};

use crate::capability::net::LookupPermits;
use crate::host::Tenant;
use crate::{Error, ErrorCode, Reservation, Result};

pub(crate) struct TenantState {
    pub tenancy: Tenancy,
    pub lookups: LookupPermits,
    /// For work on its workspace that is done one piece at a time.
    workspace_turn: Arc<tokio::sync::Mutex<()>>,
    /// Held while one of its installations is read and compiled, which takes several times the package's size.
    pub loading: tokio::sync::Mutex<()>,
    /// The bytes of its deleted blobs that an export has kept from going.
    pub held_in_trash: AtomicU64,
    /// Fires after one of its installations may have changed.
    pub changes: tokio::sync::watch::Sender<()>,
    /// The bytes of all its [`Loaded`].
    loaded_bytes: Arc<AtomicU64>,
    /// By the address of the code, so that a component which several plugins have counts once.
    loaded_code: Mutex<HashMap<usize, Weak<Loaded>>>,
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

impl Default for TenantState {
    fn default() -> Self {
        let (tenancy, workspace_turn, loading, held_in_trash, loaded_bytes, loaded_code) = Default::default();
        Self {
            tenancy,
            lookups: LookupPermits::for_tenant(),
            workspace_turn,
            loading,
            held_in_trash,
            changes: Default::default(),
            loaded_bytes,
            loaded_code,
        }
    }
}

impl Tenant {
    pub fn state(&self) -> Arc<TenantState> {
        self.shared.tenants.lock().entry(self.id.clone()).or_default().clone()
    }

    pub fn tenancy(&self) -> Tenancy {
        self.state().tenancy.clone()
    }

    pub fn workspace_turn(&self) -> Arc<tokio::sync::Mutex<()>> {
        self.state().workspace_turn.clone()
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.shared.runtime.reserve(&self.tenancy(), bytes)
    }

    /// Runs work that a plugin can make heavy, and that costs it no fuel, on the few threads that its tenant may take.
    pub async fn offload<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.tenancy().offload(work).await
    }

    pub fn count_code(&self, component: &Component) -> Result<Arc<Loaded>> {
        let (state, code) = (self.state(), component.code());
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
    pub fn count_loaded(&self, bytes: u64) -> Result<Arc<Loaded>> {
        let (total, quota) = (self.state().loaded_bytes.clone(), self.shared.settings.quotas.loaded_total);
        let add = |held: u64| held.checked_add(bytes).filter(|sum| *sum <= quota);
        while total.fetch_update(Relaxed, Relaxed, add).is_err() {
            if bytes > quota || !self.shared.live.unload_one(&self.id) {
                let message = format!(
                    "there is no room for {bytes} bytes: the code and pages of the tenant's loaded plugins may take {quota}"
                );
                return Err(Error::new(ErrorCode::Busy, message));
            }
        }
        Ok(Arc::new(Loaded { total, bytes }))
    }
}
