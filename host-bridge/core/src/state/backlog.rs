//! Counts a session's queued frames against its tenant's memory.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use witcell_runtime::{Reservation, Result};

use crate::state::host::Tenant;

/// What one queue holds uncounted, so that the sessions of a tenant at its cap still work and can hear of it.
const UNCOUNTED: usize = 1 << 20;

pub(crate) struct Backlog {
    pub tenant: Tenant,
    uncounted: Arc<AtomicUsize>,
}

/// One frame's part of a backlog.
pub(crate) enum BacklogEntry {
    Uncounted(Arc<AtomicUsize>, usize),
    Counted(#[expect(dead_code, reason = "it is only held")] Reservation),
}

impl Backlog {
    pub fn new(tenant: Tenant) -> Self {
        Self { tenant, uncounted: Arc::default() }
    }

    pub fn add(&self, bytes: usize) -> Result<BacklogEntry> {
        let add = |held: usize| Some(held + bytes).filter(|sum| *sum <= UNCOUNTED && bytes <= Reservation::FREE);
        match self.uncounted.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(BacklogEntry::Uncounted(self.uncounted.clone(), bytes)),
            // In full, since there may be thousands of them.
            Err(_) => self.tenant.reserve(bytes + Reservation::FREE).map(BacklogEntry::Counted),
        }
    }
}

impl Drop for BacklogEntry {
    fn drop(&mut self) {
        if let Self::Uncounted(total, bytes) = self {
            total.fetch_sub(*bytes, Relaxed);
        }
    }
}
