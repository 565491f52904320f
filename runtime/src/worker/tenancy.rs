//! What one tenant's workers hold together, and the caps on that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Crew, Pool};
use crate::{Bounds, Error, ErrorCode, Result};

/// Workers that share one share the bounds of a tenant.
#[derive(Clone, Default)]
pub struct Tenancy(pub(super) Arc<Totals>);

#[derive(Default)]
pub(super) struct Totals {
    pub waiting_bytes: AtomicU64,
    slots: AtomicU64,
    memory: AtomicU64,
    /// Only calls that have yielded or waited. Others are over in a moment, and would make cores contend for this.
    running: AtomicU64,
}

/// One instance's part of its tenant's totals.
pub(crate) struct Share {
    tenancy: Tenancy,
    pool: Arc<Pool>,
    slots: u64,
    memory: u64,
}

pub(crate) struct Running<'a>(&'a AtomicU64);

impl Tenancy {
    #[inline]
    pub(super) fn check_running(&self, bounds: &Bounds) -> Result<()> {
        if self.0.running.load(Relaxed) < bounds.tenant_calls.into() {
            return Ok(());
        }
        Err(Error::new(ErrorCode::Busy, format!("the tenant has {} calls running already", bounds.tenant_calls)))
    }

    pub(crate) fn running(&self) -> Running<'_> {
        self.0.running.fetch_add(1, Relaxed);
        Running(&self.0.running)
    }

    /// Adds to `total` if that keeps it within `cap`, at the cost of the tenant's own idle instances if need be.
    fn add(&self, pool: &Pool, total: &AtomicU64, more: u64, cap: u64) -> bool {
        while total.fetch_update(Relaxed, Relaxed, |held| held.checked_add(more).filter(|sum| *sum <= cap)).is_err() {
            if more > cap || pool.evict_longest_idle(|crew| Arc::ptr_eq(&crew.tenancy.0, &self.0)).is_none() {
                return false;
            }
        }
        true
    }
}

impl Share {
    pub(super) fn take(crew: &Crew) -> Result<Self> {
        let (runtime, tenancy, slots) = (&crew.component.runtime, &crew.tenancy, crew.component.slots.into());
        let cap = runtime.bounds.tenant_instances;
        if !tenancy.add(&runtime.pool, &tenancy.0.slots, slots, cap.into()) {
            return Err(Error::new(ErrorCode::Busy, format!("the tenant's {cap} instance slots are all in use")));
        }
        Ok(Self { tenancy: tenancy.clone(), pool: runtime.pool.clone(), slots, memory: 0 })
    }

    pub fn grow(&mut self, bytes: u64, cap: u64) -> bool {
        let fits = self.tenancy.add(&self.pool, &self.tenancy.0.memory, bytes, cap);
        self.memory += if fits { bytes } else { 0 };
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.tenancy.0.slots.fetch_sub(self.slots, Relaxed);
        self.tenancy.0.memory.fetch_sub(self.memory, Relaxed);
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
