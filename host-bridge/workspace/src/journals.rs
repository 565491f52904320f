//! The calls that are noted in memory, and not yet written to the journal.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use witcell_core::ids::TenantId;

use crate::store::Activity;

/// One plugin's calls since the last write.
pub(crate) struct Journal {
    pub tenant: TenantId,
    pub calls: AtomicU64,
    pub rows: Mutex<Vec<Activity>>,
}

#[derive(Default)]
pub(crate) struct Journals {
    pub unwritten: Mutex<Vec<Arc<Journal>>>,
    /// Held while they are written, so that a reader finds each call in one place or the other.
    pub writing: tokio::sync::Mutex<()>,
}
