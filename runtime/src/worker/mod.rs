//! A worker: the instances of one component for one owner, and the queue before them.

mod backoff;
mod handles;
mod lease;
mod lifecycle;
mod permits;
mod queue;

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(crate) use lease::Lease;
pub use lifecycle::{Lifecycle, StopReason};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio::time::Instant;

use self::backoff::Backoff;
use self::handles::Awaited;
use self::permits::CallPermits;
use crate::component::Linked;
use crate::instance::{Instance, Keeper};
use crate::tenancy::{Claim, InstanceOwner};
use crate::{Component, Environment, Error, HostCall, Receipt, Scope, Tag, Tenancy};

/// An instance with resources that somebody holds counts as used this much later, so that it is evicted last.
const HELD: Duration = Duration::from_secs(365 * 24 * 3600);

/// How a worker uses instances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// One instance serves the calls in order, and keeps its memory between them.
    #[default]
    Resident,
    /// Up to this many instances, which are reused.
    Pooled(NonZeroU32),
    /// A new instance for every call, and up to this many at once.
    Fresh(NonZeroU32),
}

/// When an instance is replaced between two calls, because it may have leaked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recycle {
    /// Once it has served this many calls.
    pub calls: Option<u64>,
    /// Once it holds this many bytes.
    pub memory: Option<u64>,
}

/// A call that has ended, for a worker's observer.
#[non_exhaustive]
#[expect(missing_docs, reason = "the types are the meaning")]
pub struct Ended<'a> {
    pub scope: &'a Scope,
    /// As the caller has named it.
    pub operation: &'a str,
    /// Whether the worker has such an operation. If not, the name is any text that the caller chose.
    pub is_known: bool,
    pub request_id: Option<&'a str>,
    pub tag: Option<&'a Tag>,
    /// Whether another call has made it. That one's receipt includes its fuel.
    pub is_nested: bool,
    /// Whether its future was dropped, so that nobody else gets its receipt.
    pub was_dropped: bool,
    pub error: Option<&'a Error>,
    pub receipt: &'a Receipt,
}

/// Runs calls on instances that no other worker ever gets.
pub struct Worker(pub(crate) Arc<WorkerInner>);

pub(crate) struct WorkerInner {
    pub component: Arc<Linked>,
    mode: Mode,
    recycle: Recycle,
    environment: OnceLock<Arc<Environment>>,
    /// Where calls wait for a permit.
    queue: Semaphore,
    /// Fires when an instance that a call awaits has become idle, or has ended.
    returned: Notify,
    /// How many calls may run at once.
    capacity: u32,
    waiting: AtomicUsize,
    pub tenancy: Tenancy,
    state: Mutex<State>,
    listener: Box<dyn Fn(Lifecycle) + Send + Sync>,
    pub observer: Box<dyn Fn(&Ended<'_>) + Send + Sync>,
}

struct State {
    permits: CallPermits,
    /// Each with the time of its last call, the most recent last.
    idle: Vec<(Instant, Box<Instance>)>,
    /// The calls that hold a permit and need one instance, in their order.
    awaited: Vec<Arc<Awaited>>,
    backoff: Backoff,
}

impl State {
    #[inline]
    fn pop_idle(&mut self) -> Option<Box<Instance>> {
        let position = self.idle.iter().rposition(|(_, instance)| !self.is_awaited(instance))?;
        Some(self.idle.remove(position).1)
    }

    #[inline]
    fn is_awaited(&self, instance: &Instance) -> bool {
        instance.residence.as_ref().is_some_and(|own| self.awaited.iter().any(|it| Arc::ptr_eq(&it.residence, own)))
    }

    /// The idle instance to evict first, with the time that ranks it among those of other workers.
    fn least_wanted(&self) -> Option<(Instant, usize)> {
        let rank =
            |(since, instance): &(Instant, Box<Instance>)| if instance.is_held() { *since + HELD } else { *since };
        self.idle.iter().map(rank).zip(0..).min()
    }
}

impl Worker {
    /// A worker with no instance yet. `listener` hears its lifecycle and `observer` its calls. Neither may block.
    pub fn new(
        component: &Component,
        (mode, recycle): (Mode, Recycle),
        tenancy: Tenancy,
        listener: impl Fn(Lifecycle) + Send + Sync + 'static,
        observer: impl Fn(&Ended<'_>) + Send + Sync + 'static,
    ) -> Self {
        let permits = match mode {
            Mode::Resident => 1,
            Mode::Pooled(count) | Mode::Fresh(count) => {
                count.get().min(tenancy.bound(&component.0.runtime.bounds, |bounds| bounds.worker_instances).max(1))
            }
        };
        Self(Arc::new(WorkerInner {
            component: component.0.clone(),
            mode,
            recycle,
            environment: OnceLock::new(),
            queue: Semaphore::new(0),
            returned: Notify::new(),
            capacity: permits,
            waiting: AtomicUsize::new(0),
            tenancy,
            state: Mutex::new(State {
                permits: CallPermits::new(permits),
                idle: Vec::new(),
                awaited: Vec::new(),
                backoff: Backoff::default(),
            }),
            listener: Box::new(listener),
            observer: Box::new(observer),
        }))
    }

    /// Gives a new worker its folders and variables.
    #[must_use]
    pub fn with_environment(self, environment: Environment) -> Self {
        if !environment.mounts.is_empty() || !environment.variables.is_empty() {
            self.0.environment.get_or_init(|| Arc::new(environment));
        }
        self
    }

    /// How many of its calls are running, and how many wait.
    pub fn load(&self) -> (usize, usize) {
        let free = self.0.state.lock().permits.spare() as usize + self.0.queue.available_permits();
        ((self.0.capacity as usize).saturating_sub(free), self.0.waiting.load(Ordering::Relaxed))
    }
}

impl HostCall<'_> {
    /// Whether the caller is an instance of `worker`.
    pub fn runs_on(&self, worker: &Worker) -> bool {
        self.0.claim.is_on(&worker.0)
    }
}

impl InstanceOwner for WorkerInner {
    fn tenancy(&self) -> &Tenancy {
        &self.tenancy
    }

    fn slots(&self) -> u32 {
        self.component.slots
    }

    fn keeps_instances(&self) -> bool {
        !matches!(self.mode, Mode::Fresh(_))
    }

    fn idle_since(&self) -> Option<Instant> {
        self.state.lock().least_wanted().map(|(since, _)| since)
    }

    fn evict_one(&self) {
        let mut state = self.state.lock();
        if let Some((_, position)) = state.least_wanted() {
            let (_, instance) = state.idle.remove(position);
            drop(state);
            self.retire(instance, StopReason::Evicted);
        }
    }
}

impl WorkerInner {
    fn claim(self: &Arc<Self>) -> Claim {
        Claim::new(self, self.capacity, self.component.slots)
    }

    /// Takes a permit and the instance that was used last, if both are free and it holds at most `memory`.
    fn take_idle(&self, memory: u64) -> Option<Box<Instance>> {
        let State { permits, idle, awaited, backoff } = &mut *self.state.lock();
        let is_usual = awaited.is_empty() && !backoff.may_pause();
        Some(idle.pop_if(|(_, instance)| is_usual && instance.memory() <= memory && permits.take_spare())?.1)
    }

    fn retire(&self, instance: Box<Instance>, reason: StopReason) {
        if let Some(residence) = &instance.residence {
            residence.has_ended.store(true, Ordering::SeqCst);
            self.returned.notify_waiters();
        }
        match Keeper::keep_if_lent(instance) {
            // Whoever evicts an instance needs its room at once.
            Some(instance) if reason != StopReason::Evicted => {
                let memory = instance.memory();
                self.tenancy.dispose(instance, memory);
            }
            other => drop(other),
        }
        (self.listener)(Lifecycle::Stopped { reason });
    }
}
