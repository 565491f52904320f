//! Counts a session's queued frames against its tenant's memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::host::Tenant;
use crate::{Reservation, Result};

/// What one queue holds uncounted, so that the sessions of a tenant at its cap still work and can hear of it.
const UNCOUNTED: usize = 1 << 20;

pub(super) struct Backlog {
    pub tenant: Tenant,
    uncounted: Arc<AtomicUsize>,
}

/// One frame's part of a backlog.
pub(super) enum Entry {
    Uncounted(Arc<AtomicUsize>, usize),
    Counted(#[expect(dead_code, reason = "it is only held")] Reservation),
}

impl Backlog {
    pub fn new(tenant: Tenant) -> Self {
        Self { tenant, uncounted: Arc::default() }
    }

    pub fn add(&self, bytes: usize) -> Result<Entry> {
        let add = |held: usize| Some(held + bytes).filter(|sum| *sum <= UNCOUNTED && bytes <= Reservation::FREE);
        match self.uncounted.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(Entry::Uncounted(self.uncounted.clone(), bytes)),
            // In full, since there may be thousands of them.
            Err(_) => self.tenant.reserve(bytes + Reservation::FREE).map(Entry::Counted),
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Self::Uncounted(total, bytes) = self {
            total.fetch_sub(*bytes, Relaxed);
        }
    }
}
