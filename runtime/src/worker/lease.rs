//! A call's hold on an instance, from the queue to giving it back.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::MutexGuard;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::backoff::Backoff;
use super::permits::Waiter;
use super::queue::QueueEntry;
use super::{Lifecycle, Mode, State, StopReason, WorkerInner};
use crate::handles::Table;
use crate::instance::{Instance, Invoke};
use crate::tenancy::{InstanceOwner, Share, Slots};
use crate::watch::Watch;
use crate::{CallState, Error, ErrorCode, Limits, Receipt, Result};

/// One of a worker's permits. However the call ends, dropping this frees what it held.
pub(crate) struct Lease {
    pub(super) worker: Arc<WorkerInner>,
    pub(super) slot: InstanceSlot,
    pub(super) has_turn: bool,
    /// The caller's handles, if the call takes or returns any.
    pub(super) table: Option<OwnedMutexGuard<Table>>,
}

pub(super) enum InstanceSlot {
    None,
    /// The tenant may have a new instance, and the pool has no room yet.
    Wanted(Box<Share>),
    /// Room for a new instance.
    Empty(Box<(Slots, Share)>),
    /// An instance that the call has not touched, unless it is marked unsound.
    Taken(Box<Instance>),
}

impl Lease {
    /// The usual case of [`Lease::acquire`]: an instance is idle, and nothing stands in the way.
    #[inline]
    pub fn of_idle(worker: &Arc<WorkerInner>, limits: &Limits) -> Option<Self> {
        let slot = InstanceSlot::Taken(worker.take_idle(limits.memory)?);
        Some(Self { worker: worker.clone(), slot, has_turn: true, table: None })
    }

    /// Gets an instance or room for one, waiting in the queue if need be.
    pub async fn acquire(
        worker: &Arc<WorkerInner>,
        limits: &Limits,
        input: usize,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<Self> {
        let progress = {
            let mut state = worker.state.lock();
            match state.permits.take(worker) {
                Ok(()) => Ok(Self::with_turn(worker, state, limits, State::pop_idle)?),
                Err(waiter) => Err(waiter),
            }
        };
        let progress = match progress {
            Ok(lease) if !matches!(lease.slot, InstanceSlot::Wanted(_)) => return Ok(lease),
            unfinished => unfinished,
        };
        let _place = QueueEntry::take(worker, input)?;
        let queued = Instant::now();
        let waited = watch.guard(Box::pin(Self::wait(worker, progress, limits, watch)).as_mut()).await;
        receipt.queue_us = queued.elapsed().as_micros() as u64;
        waited?
    }

    pub(super) async fn wait(
        worker: &Arc<WorkerInner>,
        progress: Result<Self, Waiter<'_>>,
        limits: &Limits,
        watch: &Watch,
    ) -> Result<Self> {
        let pool = &worker.component.runtime.pool;
        let mut lease = match progress {
            Ok(lease) => lease,
            Err(waiter) => {
                let _blocked = pool.block(worker.claim(), watch.ancestors.as_ref())?;
                waiter.wait().await;
                Self::with_turn(worker, worker.state.lock(), limits, State::pop_idle)?
            }
        };
        lease.slot = match std::mem::replace(&mut lease.slot, InstanceSlot::None) {
            InstanceSlot::Wanted(share) => {
                let _blocked = pool.block(worker.claim(), watch.ancestors.as_ref())?;
                InstanceSlot::Empty(Box::new((pool.take(worker).await, *share)))
            }
            slot => slot,
        };
        Ok(lease)
    }

    /// Takes over a permit that was just acquired, with whatever slot needs no waiting.
    #[inline]
    pub(super) fn with_turn(
        worker: &Arc<WorkerInner>,
        mut state: MutexGuard<'_, State>,
        limits: &Limits,
        choose: impl FnOnce(&mut State) -> Option<Box<Instance>>,
    ) -> Result<Self> {
        let idle = state.backoff.check().map(|()| choose(&mut state));
        drop(state);
        let mut lease = Self { worker: worker.clone(), slot: InstanceSlot::None, has_turn: true, table: None };
        match idle? {
            Some(instance) if instance.memory() <= limits.memory => {
                lease.slot = InstanceSlot::Taken(instance);
                return Ok(lease);
            }
            // Memory never shrinks, so only a new instance can keep to this call's limit.
            Some(instance) => worker.retire(instance, StopReason::Evicted),
            None => {}
        }
        let runtime = &worker.component.runtime;
        let most = worker.tenancy.bound(&runtime.bounds, |bounds| bounds.tenant_instances);
        let share = Share::take(runtime.account(&worker.tenancy), worker.component.slots, most)?;
        lease.slot = match runtime.pool.try_take(worker) {
            Some(slots) => InstanceSlot::Empty(Box::new((slots, share))),
            None => InstanceSlot::Wanted(Box::new(share)),
        };
        Ok(lease)
    }

    /// Runs the call and gives the instance back.
    pub async fn run<I: Invoke>(
        &mut self,
        operation: usize,
        invoke: &mut I,
        limits: &Limits,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<I::Output> {
        self.worker.tenancy.check_running(&self.worker.component.runtime.bounds)?;
        if let Some(request) = &watch.request
            && request.advance(CallState::Running) == CallState::Cancelled
        {
            return Err(crate::watch::cancelled());
        }
        if let InstanceSlot::Empty(_) = self.slot {
            self.fill(watch);
        }
        let component = &*self.worker.component;
        let InstanceSlot::Taken(instance) = &mut self.slot else { unreachable!("`acquire` waits for a slot") };
        let operation = &component.operations.callable[operation];
        instance.table = self.table.take();
        let serving = Serving(instance, receipt);
        let result =
            serving.0.serve((component, &self.worker.tenancy), operation, invoke, limits, watch, &mut *serving.1).await;
        std::mem::forget(serving);
        self.release(Some(result.as_ref().map(drop)), watch.started);
        result
    }

    /// Makes a new instance in the room that it holds.
    fn fill(&mut self, watch: &Watch) {
        let InstanceSlot::Empty(room) = std::mem::replace(&mut self.slot, InstanceSlot::None) else { return };
        (self.worker.listener)(Lifecycle::Started);
        let mut instance = Instance::new(&self.worker.component, *room, self.worker.claim(), watch);
        instance.store.data_mut().environment = self.worker.environment.get().cloned();
        self.slot = InstanceSlot::Taken(instance);
    }

    /// `result` is `None` when the call was dropped or never ran.
    fn release(&mut self, result: Option<Result<(), &Error>>, used: Instant) {
        let InstanceSlot::Taken(mut instance) = std::mem::replace(&mut self.slot, InstanceSlot::None) else { return };
        instance.table = None;
        let worker = &*self.worker;
        let code = result.map(|result| result.map_err(Error::code));
        if instance.sound {
            let mut state = worker.state.lock();
            if matches!(code, Some(Ok(()) | Err(ErrorCode::WorkerRequestFailed))) {
                state.backoff = Backoff::default();
            }
            if let Mode::Fresh(_) = worker.mode {
                drop(state);
                return worker.retire(instance, StopReason::Finished);
            }
            let is_due = |most: Option<u64>, now: u64| most.is_some_and(|most| now >= most);
            let is_worn = is_due(worker.recycle.calls, instance.calls)
                || is_due(worker.recycle.memory, instance.memory())
                || instance.has_outgrown_its_recording(&worker.component);
            let has_leaks = instance.residence.as_ref().is_some_and(|residence| residence.has_leaks.load(SeqCst));
            if (is_worn || has_leaks || instance.store.data().is_cluttered()) && !instance.is_held() {
                drop(state);
                return worker.retire(instance, StopReason::Recycled);
            }
            state.idle.push((used, instance));
            if !state.awaited.is_empty() {
                worker.returned.notify_waiters();
            }
            // Keep the permit until after the eviction, so that queued calls cannot starve other workers.
            if !state.permits.is_wanted() {
                state.permits.give_back(&worker.queue);
                self.has_turn = false;
            }
            drop(state);
            if worker.component.runtime.pool.is_wanted() {
                worker.evict_one();
            }
            return;
        }
        match code {
            None | Some(Err(ErrorCode::Cancelled)) => worker.retire(instance, StopReason::Cancelled),
            Some(_) if instance.has_exited => {
                worker.state.lock().backoff = Backoff::default();
                worker.retire(instance, StopReason::Finished)
            }
            // An exception is how those languages refuse one input, and a stack fills on a deep one. Neither says anything
            // of the next.
            Some(Err(ErrorCode::Crashed)) if instance.store.data().blames_input => {
                worker.retire(instance, StopReason::Crashed)
            }
            Some(Err(ErrorCode::Crashed)) => {
                let pause = worker.state.lock().backoff.crashed();
                worker.retire(instance, StopReason::Crashed);
                if let Some(pause) = pause {
                    (worker.listener)(Lifecycle::BackingOff { retry_after_ms: pause.as_millis() as u64 });
                }
            }
            Some(_) => worker.retire(instance, StopReason::Limit),
        }
    }
}

/// Notes what a call has spent, if it is dropped while it runs.
struct Serving<'a>(&'a mut Instance, &'a mut Receipt);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        self.0.settle_fuel(self.1);
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if let InstanceSlot::Taken(_) = self.slot {
            self.release(None, Instant::now());
        }
        if self.has_turn {
            self.worker.state.lock().permits.give_back(&self.worker.queue);
        }
    }
}
