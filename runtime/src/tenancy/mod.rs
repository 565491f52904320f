//! What one tenant's workers hold together, the caps on that, and the pool that all tenants share.

mod deadlock;
mod pool;
mod reservation;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Semaphore;

pub(crate) use self::deadlock::Claim;
pub(crate) use self::pool::{InstanceOwner, Pool, Slots};
pub use self::reservation::Reservation;
pub(crate) use self::reservation::out_of_memory;
use crate::{Bounds, Error, ErrorCode, Result, blocking};

/// Giving this much memory back to the system takes about a millisecond.
const LARGE_INSTANCE: u64 = 16 << 20;

/// Workers that share one share the bounds of a tenant, and its part of the processor.
#[derive(Clone, Default)]
pub struct Tenancy(pub(crate) Arc<Totals>);

#[derive(Default)]
pub(crate) struct Totals {
    /// Whether `bounds` stand in place of the runtime's. A tenant with none of its own then takes no lock.
    has_bounds: AtomicBool,
    bounds: RwLock<Bounds>,
    /// The bytes that each of its instances may record, or 0.
    recording: AtomicUsize,
    pub waiting_bytes: AtomicU64,
    slots: AtomicU64,
    /// Its instances and its reservations.
    memory: AtomicU64,
    /// Only calls that have yielded or waited. Others are over in a moment, and would make cores contend for this.
    running: AtomicU64,
    /// The calls on callers' tasks that are ready to go on. See `executor/pacer.rs`.
    pub ready_calls: AtomicU64,
    /// Nanoseconds that such calls took beyond their share before they ended.
    pub debt: AtomicU64,
    /// Nanoseconds on the dedicated threads, on a scale shared by all tenants. See `executor/queue.rs`.
    pub virtual_time: AtomicU64,
    offloads: Offloads,
    /// Large instances that a blocking thread is about to drop.
    retired: Mutex<Vec<Box<dyn Send>>>,
    /// Held while they are dropped.
    dropping: Mutex<()>,
}

/// Permits for [`Tenancy::offload`]. With half of the cores, a tenant leaves room for the others' guests.
struct Offloads(Arc<Semaphore>);

impl Default for Offloads {
    fn default() -> Self {
        static CORES: std::sync::LazyLock<usize> =
            std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self(Arc::new(Semaphore::new(CORES.div_ceil(2))))
    }
}

/// A tenant's totals, with what it takes to add memory to them.
#[derive(Clone)]
pub(crate) struct Account {
    pub tenancy: Tenancy,
    pool: Arc<Pool>,
    /// Unless the tenant has bounds of its own.
    memory_cap: u64,
}

/// One instance's part of its tenant's totals.
pub(crate) struct Share {
    pub account: Account,
    slots: u64,
    memory: u64,
}

pub(crate) struct Running<'a>(&'a AtomicU64);

impl Tenancy {
    /// Puts these in place of the runtime's bounds, from its next call on. [`Bounds::instances`] stays the runtime's.
    pub fn set_bounds(&self, bounds: Bounds) {
        *self.0.bounds.write() = bounds;
        self.0.has_bounds.store(true, Relaxed);
    }

    /// Has its calls recorded without their component, or with `None` no longer. An instance is replaced once it has
    /// recorded half of `max_bytes`, so that a long-lived one does not outgrow its recording.
    pub fn set_recording(&self, max_bytes: Option<usize>) {
        self.0.recording.store(max_bytes.unwrap_or(0), Relaxed);
    }

    #[inline]
    pub(crate) fn recording(&self) -> Option<usize> {
        Some(self.0.recording.load(Relaxed)).filter(|bytes| *bytes > 0)
    }

    #[inline]
    pub(crate) fn own_bounds(&self) -> Option<Bounds> {
        self.0.has_bounds.load(Relaxed).then(|| *self.0.bounds.read())
    }

    /// Reads from its own bounds, or else from the runtime's.
    #[inline]
    pub(crate) fn bound<T>(&self, usual: &Bounds, read: impl Fn(&Bounds) -> T) -> T {
        if self.0.has_bounds.load(Relaxed) { read(&self.0.bounds.read()) } else { read(usual) }
    }

    #[inline]
    pub(crate) fn check_running(&self, usual: &Bounds) -> Result<()> {
        let most = self.bound(usual, |bounds| bounds.tenant_calls);
        if self.0.running.load(Relaxed) < most.into() {
            return Ok(());
        }
        Err(Error::new(ErrorCode::Busy, format!("the tenant has {most} calls running already")))
    }

    pub(crate) fn running(&self) -> Running<'_> {
        self.0.running.fetch_add(1, Relaxed);
        Running(&self.0.running)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Runs heavy work of the tenant's, such as converting a large value, on a blocking thread. A tenant has at most
    /// half as many of those at once as there are cores.
    pub async fn offload<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let permit = self.0.offloads.0.clone().acquire_owned().await.expect("never closed");
        blocking(move || {
            // The thread keeps the permit, since it goes on for a moment after its caller has given up.
            let _permit = permit;
            work()
        })
        .await
    }

    /// Drops an instance, and a large one on a blocking thread. It counts against the tenant until it is gone.
    pub(crate) fn dispose(&self, instance: Box<dyn Send>, memory: u64) {
        /// A runtime that is shutting down drops a task without running it.
        struct Disposal(Tenancy);
        impl Drop for Disposal {
            fn drop(&mut self) {
                self.0.drop_retired();
            }
        }
        if memory >= LARGE_INSTANCE
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            self.0.retired.lock().push(instance);
            let disposal = Disposal(self.clone());
            runtime.spawn_blocking(move || drop(disposal));
        }
    }

    /// Returns once every instance that was retired before is gone.
    fn drop_retired(&self) {
        let _dropping = self.0.dropping.lock();
        let retired = std::mem::take(&mut *self.0.retired.lock());
        drop(retired);
    }
}

impl Account {
    pub fn new(tenancy: Tenancy, pool: Arc<Pool>, memory_cap: u64) -> Self {
        Self { tenancy, pool, memory_cap }
    }

    pub fn memory_cap(&self) -> u64 {
        self.tenancy.own_bounds().map_or(self.memory_cap, |bounds| bounds.tenant_memory)
    }

    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let mut reservation = Reservation::empty(self.clone());
        reservation.resize(bytes).map(|()| reservation)
    }

    pub fn take_memory(&self, bytes: u64) -> bool {
        self.add(&self.tenancy.0.memory, bytes, self.memory_cap())
    }

    pub fn give_memory(&self, bytes: u64) {
        self.tenancy.0.memory.fetch_sub(bytes, Relaxed);
    }

    /// Adds to `total` if that keeps it within `cap`, at the cost of the tenant's own idle instances if need be.
    fn add(&self, total: &AtomicU64, more: u64, cap: u64) -> bool {
        let try_add =
            || total.fetch_update(Relaxed, Relaxed, |held| held.checked_add(more).filter(|sum| *sum <= cap)).is_ok();
        if try_add() {
            return true;
        }
        self.tenancy.drop_retired();
        while !try_add() {
            if more > cap || self.pool.evict_longest_idle(|worker| worker.tenancy().is(&self.tenancy)).is_none() {
                return false;
            }
        }
        true
    }
}

impl Share {
    /// Takes `slots` of the `cap` that the tenant may have.
    pub fn take(account: Account, slots: u32, cap: u32) -> Result<Self> {
        let slots = slots.into();
        if !account.add(&account.tenancy.0.slots, slots, cap.into()) {
            return Err(Error::new(ErrorCode::Busy, format!("the tenant's {cap} instance slots are all in use")));
        }
        Ok(Self { account, slots, memory: 0 })
    }

    pub fn grow(&mut self, bytes: u64) -> bool {
        let fits = self.account.take_memory(bytes);
        self.memory += if fits { bytes } else { 0 };
        fits
    }

    pub fn shrink(&mut self, bytes: u64) {
        self.memory -= bytes;
        self.account.give_memory(bytes);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.account.tenancy.0.slots.fetch_sub(self.slots, Relaxed);
        self.account.give_memory(self.memory);
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
