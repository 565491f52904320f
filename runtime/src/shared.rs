//! What all the components of a runtime share.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::executor::Scheduler;
use crate::imports::ByName;
use crate::sandbox::Sender;
use crate::tenancy::{Account, Pool};
use crate::tiers::Tiers;
use crate::{Bounds, Tenancy};

pub(crate) struct Shared {
    pub tiers: Tiers,
    pub by_name: Option<Arc<ByName>>,
    pub bounds: Bounds,
    pub pool: Arc<Pool>,
    /// The dedicated threads, if guests run on those.
    pub scheduler: Option<Scheduler>,
    /// If they do not, the calls of all tenants that are ready to go on.
    pub ready_calls: AtomicU64,
    pub http_sender: Arc<Sender>,
    pub has_wasi_0_3: bool,
    pub reserved: Option<&'static str>,
    pub recording: Option<usize>,
    /// If calls are sampled, the fuel of the last one.
    pub sampling: Option<AtomicU64>,
}

impl Shared {
    pub fn account(&self, tenancy: &Tenancy) -> Account {
        Account::new(tenancy.clone(), self.pool.clone(), self.bounds.tenant_memory)
    }
}
