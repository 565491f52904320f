//! A call's hold on an instance, from the queue to giving it back.

use std::sync::Arc;

use parking_lot::MutexGuard;
use tokio::time::Instant;

use super::backoff::Backoff;
use super::queue::Place;
use super::turns::Waiter;
use super::{Claim, Crew, Lifecycle, Mode, Share, Slots, State, StopReason};
use crate::instance::Instance;
use crate::invoke::Invoke;
use crate::watch::Watch;
use crate::{CallState, Error, ErrorCode, Limits, Receipt, Result};

/// One of a worker's turns. However the call ends, dropping this frees what it held.
pub(crate) struct Lease {
    crew: Arc<Crew>,
    seat: Seat,
    has_turn: bool,
}

enum Seat {
    None,
    /// The tenant may have a new instance, and the pool has no room yet.
    Wanted(Box<Share>),
    /// Room for a new instance.
    Empty(Box<(Slots, Share)>),
    /// An instance that the call has not touched, unless it is marked unsound.
    Taken(Box<Instance>),
}

impl Lease {
    /// Gets an instance or room for one, waiting in the queue if need be.
    pub async fn acquire(
        crew: &Arc<Crew>,
        limits: &Limits,
        input: usize,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<Self> {
        let progress = {
            let mut state = crew.state.lock();
            match state.turns.take(crew) {
                Ok(()) => Ok(Self::with_turn(crew, state, limits)?),
                Err(waiter) => Err(waiter),
            }
        };
        let progress = match progress {
            Ok(lease) if !matches!(lease.seat, Seat::Wanted(_)) => return Ok(lease),
            unfinished => unfinished,
        };
        let _place = Place::take(crew, input)?;
        let queued = Instant::now();
        let waited = watch.guard(Box::pin(Self::wait(crew, progress, limits, watch)).as_mut(), || None).await;
        receipt.queue_us = queued.elapsed().as_micros() as u64;
        waited?
    }

    async fn wait(
        crew: &Arc<Crew>,
        progress: Result<Self, Waiter<'_>>,
        limits: &Limits,
        watch: &Watch,
    ) -> Result<Self> {
        let pool = &crew.component.runtime.pool;
        let mut lease = match progress {
            Ok(lease) => lease,
            Err(waiter) => {
                let _blocked = pool.block(crew, watch)?;
                waiter.wait().await;
                Self::with_turn(crew, crew.state.lock(), limits)?
            }
        };
        lease.seat = match std::mem::replace(&mut lease.seat, Seat::None) {
            Seat::Wanted(share) => {
                let _blocked = pool.block(crew, watch)?;
                Seat::Empty(Box::new((pool.take(crew).await, *share)))
            }
            seat => seat,
        };
        Ok(lease)
    }

    /// Takes over a turn that was just acquired, with whatever seat needs no waiting.
    #[inline]
    fn with_turn(crew: &Arc<Crew>, mut state: MutexGuard<'_, State>, limits: &Limits) -> Result<Self> {
        let idle = state.backoff.check().map(|()| state.idle.pop());
        drop(state);
        let mut lease = Self { crew: crew.clone(), seat: Seat::None, has_turn: true };
        match idle? {
            Some((_, instance)) if instance.memory() <= limits.memory => {
                lease.seat = Seat::Taken(instance);
                return Ok(lease);
            }
            // Memory never shrinks, so only a new instance can keep to this call's limit.
            Some((_, instance)) => crew.retire(instance, StopReason::Evicted),
            None => {}
        }
        let share = Share::take(crew)?;
        lease.seat = match crew.component.runtime.pool.try_take(crew) {
            Some(slots) => Seat::Empty(Box::new((slots, share))),
            None => Seat::Wanted(Box::new(share)),
        };
        Ok(lease)
    }

    /// Runs the call and gives the instance back.
    pub async fn run<I: Invoke>(
        mut self,
        operation: usize,
        invoke: I,
        limits: &Limits,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<I::Output> {
        let component = &*self.crew.component;
        self.crew.tenancy.check_running(&component.runtime.bounds)?;
        if let Some(request) = &watch.request
            && request.advance(CallState::Running) == CallState::Cancelled
        {
            return Err(crate::watch::cancelled());
        }
        self.seat = match std::mem::replace(&mut self.seat, Seat::None) {
            Seat::Empty(room) => {
                (self.crew.listener)(Lifecycle::Started);
                Seat::Taken(Instance::new(component, *room, Claim::of(&self.crew), watch))
            }
            seat => seat,
        };
        let Seat::Taken(instance) = &mut self.seat else { unreachable!("`acquire` waits for a seat") };
        let operation = &component.operations.callable[operation];
        let result = instance.serve((component, &self.crew.tenancy), operation, invoke, limits, watch, receipt).await;
        self.release(Some(result.as_ref().map(drop)), watch.started);
        result
    }

    /// `result` is `None` when the call was dropped or never ran.
    fn release(&mut self, result: Option<Result<(), &Error>>, used: Instant) {
        let Seat::Taken(instance) = std::mem::replace(&mut self.seat, Seat::None) else { return };
        let crew = &*self.crew;
        let code = result.map(|result| result.map_err(Error::code));
        if instance.sound {
            let mut state = crew.state.lock();
            if matches!(code, Some(Ok(()) | Err(ErrorCode::WorkerRequestFailed))) {
                state.backoff = Backoff::default();
            }
            if let Mode::Fresh(_) = crew.mode {
                drop(state);
                return crew.retire(instance, StopReason::Finished);
            }
            let is_due = |most: Option<u64>, now: u64| most.is_some_and(|most| now >= most);
            if is_due(crew.recycle.calls, instance.calls) || is_due(crew.recycle.memory, instance.memory()) {
                drop(state);
                return crew.retire(instance, StopReason::Recycled);
            }
            state.idle.push((used, instance));
            // With calls in line it waits until after the eviction below, or they could starve the pool's.
            if !state.turns.is_wanted() {
                state.turns.give_back(crew);
                self.has_turn = false;
            }
            drop(state);
            if crew.component.runtime.pool.is_wanted() {
                crew.evict_one();
            }
            return;
        }
        match code {
            None | Some(Err(ErrorCode::Cancelled)) => crew.retire(instance, StopReason::Cancelled),
            Some(Err(ErrorCode::Crashed)) => {
                let pause = crew.state.lock().backoff.crashed();
                crew.retire(instance, StopReason::Crashed);
                if let Some(pause) = pause {
                    (crew.listener)(Lifecycle::BackingOff { retry_after_ms: pause.as_millis() as u64 });
                }
            }
            Some(_) => crew.retire(instance, StopReason::Limit),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Seat::Taken(_) = self.seat {
            self.release(None, Instant::now());
        }
        if self.has_turn {
            self.crew.state.lock().turns.give_back(&self.crew);
        }
    }
}
