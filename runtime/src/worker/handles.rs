//! Leads a call with handles to the instance that has their resources, and drops those that a caller has left.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tokio::time::Instant;

use super::lease::{InstanceSlot, Lease};
use super::queue::QueueEntry;
use super::{State, Worker, WorkerInner};
use crate::handles::{Residence, SharedTable};
use crate::instance::Instance;
use crate::watch::Watch;
use crate::{Error, ErrorCode, Format, Limits, Receipt, Reservation, Result, Scope};

/// A worker with a short time-out still gets this long for all the destructors that run when a session ends.
const LEAST_TIME_TO_DROP: Duration = Duration::from_secs(10);

/// A call's place among those that need one instance.
pub(super) struct Awaited {
    pub residence: Arc<Residence>,
}

/// Leaves that place when it is dropped.
struct Waiting<'a>(&'a WorkerInner, Arc<Awaited>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.state.lock().awaited.retain(|other| !Arc::ptr_eq(other, &self.1));
        self.0.returned.notify_waiters();
    }
}

impl State {
    /// Takes the instance if it is idle and nobody has waited for it longer.
    fn take_awaited(&mut self, own: &Arc<Awaited>) -> Option<Box<Instance>> {
        let is_wanted = |residence: &Arc<Residence>| Arc::ptr_eq(residence, &own.residence);
        self.awaited.iter().find(|other| is_wanted(&other.residence)).filter(|first| Arc::ptr_eq(first, own))?;
        let position = self.idle.iter().position(|(_, instance)| instance.residence.as_ref().is_some_and(is_wanted))?;
        Some(self.idle.remove(position).1)
    }

    /// For a caller's first handle: an instance in which nobody has one, or a new one while the pool has room. So the
    /// callers of a pooled worker run side by side.
    fn pop_least_held(&mut self) -> Option<Box<Instance>> {
        let free = self.idle.iter().rposition(|(_, instance)| !instance.is_held() && !self.is_awaited(instance));
        let is_full = self.idle.len() > self.permits.spare() as usize;
        let oldest = || self.idle.iter().position(|(_, instance)| is_full && !self.is_awaited(instance));
        free.or_else(oldest).map(|position| self.idle.remove(position).1)
    }
}

impl Lease {
    /// Like [`Lease::acquire`], for a call that takes or returns handles.
    pub async fn acquire_for_handles(
        worker: &Arc<WorkerInner>,
        limits: &Limits,
        input: usize,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<Self> {
        let (mut work, queued) = (pin!(Self::lock_and_wait(worker, limits, watch)), Instant::now());
        if let Some(lease) = futures_util::FutureExt::now_or_never(work.as_mut()) {
            return lease;
        }
        let _place = QueueEntry::take(worker, input)?;
        let waited = watch.guard(work).await;
        receipt.queue_us = queued.elapsed().as_micros() as u64;
        waited?
    }

    async fn lock_and_wait(worker: &Arc<WorkerInner>, limits: &Limits, watch: &Watch) -> Result<Self> {
        // One of the calls that wait for this one may hold the table or the instance.
        let is_nested = watch.ancestors.iter().flat_map(|claims| claims.iter()).any(|claim| claim.is_on(worker));
        let table = worker.table(&watch.scope);
        let mut table =
            if is_nested { table.try_lock_owned().map_err(|_| in_use())? } else { table.lock_owned().await };
        let permit = worker.state.lock().permits.take(worker);
        if let Err(waiter) = permit {
            let _blocked = worker.component.runtime.pool.block(worker.claim(), watch.ancestors.as_ref())?;
            waiter.wait().await;
        }
        let mut lease = Self { worker: worker.clone(), slot: InstanceSlot::None, has_turn: true, table: None };
        while let Some(residence) = table.residence() {
            if let Some(instance) = worker.wait_for(residence, is_nested).await? {
                let (held, limit) = (instance.memory(), limits.memory);
                (lease.slot, lease.table) = (InstanceSlot::Taken(instance), Some(table));
                if held > limit {
                    let message = format!(
                        "the instance with the session's resources holds {held} bytes, and the limit is {limit}"
                    );
                    return Err(Error::new(ErrorCode::MemoryExceeded, message));
                }
                return Ok(lease);
            }
        }
        // The next lease takes the permit over.
        lease.has_turn = false;
        let next = Self::with_turn(worker, worker.state.lock(), limits, State::pop_least_held)?;
        let mut lease = Self::wait(worker, Ok(next), limits, watch).await?;
        lease.table = Some(table);
        Ok(lease)
    }
}

fn in_use() -> Error {
    Error::new(
        ErrorCode::Busy,
        "the instance with the session's resources is in use by a call that may wait for this one",
    )
}

impl WorkerInner {
    fn table(self: &Arc<Self>, scope: &Scope) -> SharedTable {
        scope.handles().table(self, || Reservation::empty(self.component.runtime.account(&self.tenancy)))
    }

    /// `None` if the instance has ended.
    async fn wait_for(&self, residence: Arc<Residence>, is_nested: bool) -> Result<Option<Box<Instance>>> {
        let waiting = Waiting(self, Arc::new(Awaited { residence }));
        self.state.lock().awaited.push(waiting.1.clone());
        loop {
            let returned = self.returned.notified();
            let instance = self.state.lock().take_awaited(&waiting.1);
            if instance.is_some() || waiting.1.residence.has_ended.load(SeqCst) {
                return Ok(instance);
            }
            if is_nested {
                return Err(in_use());
            }
            returned.await;
        }
    }
}

impl Worker {
    /// Drops the handles of `scope` that no call has used for so long, each by a call of its own. Together those get
    /// the fuel of one call. The destructors that cannot be run are left out.
    pub async fn drop_handles(&self, scope: &Arc<Scope>, limits: Limits, unused_for: Duration) {
        let (operations, table, began) = (&self.0.component.operations, self.0.table(scope), Instant::now());
        let unused = {
            let mut table = table.lock().await;
            table.residence();
            table.unused_for(unused_for)
        };
        let (mut fuel, mut has_failed) = (0, false);
        for (handle, resource) in unused {
            if !has_failed && fuel < limits.fuel && began.elapsed() < limits.timeout.max(LEAST_TIME_TO_DROP) {
                let input = serde_json::json!({ "self": handle }).to_string();
                let call = self.call(scope, operations.callable[operations.drops[&resource]].name(), limits);
                let outcome = call.encoded(Format::Json, input.as_bytes()).await;
                fuel = fuel.saturating_add(outcome.receipt.fuel);
                has_failed = outcome.result.is_err_and(|error| error.code() != ErrorCode::HandleInvalid);
            }
            table.lock().await.forget(&handle);
        }
    }
}
