//! One instance of a component, and one call's life on it.

mod input;
mod keeper;
mod tasks;

use std::any::Any;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use wasmtime::component::{ComponentNamedList, Func, Lift, Lower, TypedFunc};
use wasmtime::{Store, Trap};

pub(crate) use self::input::Invoke;
pub(crate) use self::keeper::Keeper;
use crate::component::Linked;
use crate::executor::Pacer;
use crate::fault::Fault;
use crate::handles::{Residence, Table};
use crate::operation::Kind;
use crate::sandbox::{Concurrency, ConcurrentHook, Hook, MAX_RECORDS, SLICE, Sampler, SamplingHook, Sandbox};
use crate::tenancy::{Account, Claim, Share, Slots, Tenancy};
use crate::trace::Traces;
use crate::watch::{ProcessorShare, Watch};
use crate::{Error, ErrorCode, Follow, Limits, Operation, Receipt, Recording, Result};

pub(crate) struct Instance {
    pub store: Store<Sandbox>,
    /// `None` until its start functions have run.
    handle: Option<wasmtime::component::Instance>,
    /// For each operation, the `Func` or `TypedFunc` that it was last called through.
    funcs: Vec<Option<Box<dyn Any + Send>>>,
    /// Whether it can serve another call. A call that is dropped leaves this false.
    pub sound: bool,
    /// Whether its last call has run a command, has succeeded by `exit(0)` or has left tasks, after which it serves no other.
    pub has_exited: bool,
    pub calls: u64,
    pub account: Account,
    /// Set while another thread reads its memory.
    pub keeper: Option<Arc<Keeper>>,
    /// Set by its first call with handles.
    pub residence: Option<Arc<Residence>>,
    /// The handles of the call being served, if that takes or returns any.
    pub table: Option<OwnedMutexGuard<Table>>,
    // Last, so that the engine has its slots back before the pool offers them again.
    _slots: Slots,
}

impl Instance {
    pub fn new(component: &Linked, (slots, share): (Slots, Share), claim: Claim, watch: &Watch) -> Box<Self> {
        let account = share.account.clone();
        let runtime = &component.runtime;
        let recording = runtime.recording.or(account.tenancy.recording()).filter(|_| !component.is_concurrent);
        let mut sandbox = Sandbox::new(runtime.bounds, runtime.http_sender.clone(), recording, share, claim, watch);
        sandbox.concurrency = component.is_concurrent.then(|| Concurrency::new(component.stack));
        sandbox.own_files.clone_from(&component.own_files);
        let mut store = Store::new(component.pre.engine(), sandbox);
        store.limiter(|sandbox| &mut sandbox.memory);
        match (component.runtime.sampling.is_some(), component.is_concurrent) {
            (false, false) => store.call_hook_async(Hook),
            (true, false) => store.call_hook_async(SamplingHook),
            (false, true) => store.call_hook_async(ConcurrentHook(Hook)),
            (true, true) => store.call_hook_async(ConcurrentHook(SamplingHook)),
        }
        store.concurrent_resource_table().into_iter().for_each(|records| records.set_max_capacity(MAX_RECORDS));
        store.fuel_async_yield_interval(Some(SLICE)).expect("the engine meters fuel");
        Box::new(Self {
            store,
            handle: None,
            funcs: Vec::new(),
            sound: false,
            has_exited: false,
            calls: 0,
            account,
            keeper: None,
            residence: None,
            table: None,
            _slots: slots,
        })
    }

    pub fn memory(&self) -> u64 {
        self.store.data().memory.used
    }

    /// Whether its tenant has calls recorded, and the next one might not be.
    #[inline]
    pub fn has_outgrown_its_recording(&self, component: &Linked) -> bool {
        self.account.tenancy.recording().is_some()
            && !component.is_concurrent
            && self.store.data().tape.as_ref().is_none_or(|tape| tape.is_half_full())
    }

    /// Whether a caller has a handle to a resource in it.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.residence.as_ref().is_some_and(|residence| residence.is_held())
    }

    /// Runs one call, after the start functions if they have not run yet.
    pub async fn serve<I: Invoke>(
        &mut self,
        (component, tenancy): (&Linked, &Tenancy),
        operation: &Operation,
        invoke: &mut I,
        limits: &Limits,
        watch: &Watch,
        receipt: &mut Receipt,
    ) -> Result<I::Output> {
        self.sound = false;
        receipt.cold = self.handle.is_none();
        let sandbox = self.store.data_mut();
        if let Some(bounds) = tenancy.own_bounds() {
            sandbox.bounds = bounds;
        }
        sandbox.watch = Some(watch.clone());
        sandbox.meter.begin_call(watch.started, watch.start_fuel.unwrap_or(sandbox.bounds.start_fuel));
        sandbox.memory.limit = limits.memory;
        if let Some(tally) = &watch.tally {
            tally.is_cold.store(receipt.cold, Relaxed);
            tally.memory.store(sandbox.memory.used, Relaxed);
        }
        if let Some(feed) = watch.feed.as_ref().filter(|feed| feed.wants(Follow::LOGS)) {
            sandbox.logs().lock().feed = Some(feed.clone());
        }
        invoke.cue(sandbox, operation, limits);
        if let Some(last_fuel) = &component.runtime.sampling {
            sandbox.sampler = Some(Sampler::new());
            let slice = Sampler::slice(last_fuel.load(Relaxed));
            self.store.fuel_async_yield_interval(Some(slice)).expect("the engine meters fuel");
        }
        self.calls += 1;

        let is_paced = component.runtime.scheduler.is_none() && watch.ancestors.is_none();
        let queued = Duration::from_micros(receipt.queue_us);
        let is_in_debt = is_paced && Pacer::is_in_debt(tenancy);
        if is_in_debt {
            // It may be stopped before its first step, and has then spent nothing.
            self.begin(0, 0);
        }
        receipt.is_unpaid = is_paced;
        let mut ended = {
            let mut work = pin!(async {
                if self.handle.is_none() {
                    // Boxed to keep the future of a warm call small.
                    receipt.start_fuel = Box::pin(self.start(component)).await?;
                }
                self.begin(limits.fuel, self.store.data().bounds.output);
                match component.is_concurrent {
                    // Pinned, because awaiting a future as it is may copy all of its room.
                    false => pin!(invoke.run(self, operation)).await,
                    true => Box::pin(self.run_with_tasks(invoke, operation)).await,
                }
            });
            match poll_fn(|cx| Poll::Ready(if is_in_debt { Poll::Pending } else { work.as_mut().poll(cx) })).await {
                Poll::Ready(ended) => ended,
                Poll::Pending => {
                    let mut pacer = is_paced.then(|| Pacer::new(tenancy, &component.runtime.ready_calls));
                    pacer.iter_mut().for_each(|pacer| pacer.spend(watch.started.elapsed().saturating_sub(queued)));
                    receipt.is_unpaid = false;
                    let share = ProcessorShare { _running: tenancy.running(), pacer };
                    let ended = Box::pin(watch.guard_waiting(work, Some(share))).await;
                    ended.unwrap_or_else(|stop| Err(Fault::Engine(stop.into())))
                }
            }
        };

        let started = self.handle.is_some();
        // The engine looks at fuel only in loops and calls, so a guest can return overdrawn.
        if self.settle_fuel(receipt) && matches!(ended, Ok(_) | Err(Fault::Clean(_))) {
            ended = Err(Fault::Engine(Trap::OutOfFuel.into()));
        }
        // A program's start-up code traps if it is run again.
        self.has_exited |= operation.kind == Kind::Command && matches!(ended, Ok(_) | Err(Fault::Clean(_)));
        self.sound = !self.has_exited && matches!(ended, Ok(_) | Err(Fault::Clean(_)));

        let sandbox = self.store.data_mut();
        let result = ended.map_err(|fault| fault.into_error(sandbox, limits, started));
        sandbox.end_call(receipt);
        if component.source.is_some() || sandbox.tape.is_some() || component.runtime.sampling.is_some() {
            Self::trace(sandbox, component, result.as_ref().err(), receipt);
        }
        result
    }

    /// Puts the fuel of a call that has stopped into its receipt, and returns whether it is overdrawn.
    #[inline]
    pub fn settle_fuel(&mut self, receipt: &mut Receipt) -> bool {
        // A call that it was waiting for when it stopped has been dropped, and has left its bill.
        let sandbox = self.store.data_mut();
        sandbox.meter.owed = sandbox.meter.owed.saturating_add(sandbox.take_children_fuel());
        let (spent, budget) = (self.spent(), self.store.data().meter.budget);
        *(if self.handle.is_some() { &mut receipt.fuel } else { &mut receipt.start_fuel }) = spent.min(budget);
        spent > budget
    }

    #[cold]
    fn trace(sandbox: &mut Sandbox, component: &Linked, error: Option<&Error>, receipt: &mut Receipt) {
        let recording = sandbox
            .tape
            .as_mut()
            .and_then(|tape| tape.end(component.source.as_ref(), component.stack, error, receipt.fuel));
        let unrecorded = component.source.clone().filter(|_| component.is_concurrent).map(Recording::of_concurrent);
        let recording = recording.or(unrecorded);
        let samples = sandbox.sampler.take().map(|sampler| sampler.finish()).unwrap_or_default();
        component.runtime.sampling.iter().for_each(|last_fuel| last_fuel.store(receipt.fuel, Relaxed));
        receipt.traces = Some(Box::new(Traces { recording, samples }));
    }

    /// Returns the fuel that starting took.
    async fn start(&mut self, component: &Linked) -> Result<u64, Fault> {
        self.store.data_mut().meter.is_starting = true;
        self.begin(self.store.data().meter.start_fuel_left, self.store.data().bounds.input);
        self.store.data_mut().memory.count_stack(component.stack).map_err(|refusal| Fault::Engine(refusal.into()))?;
        let handle = component.pre.instantiate_async(&mut self.store).await?;
        if let Some((loader, text)) = &component.draft {
            let load = handle.get_typed_func::<(&str,), ()>(&mut self.store, loader)?;
            Box::pin(load.call_async(&mut self.store, (text,))).await?;
        }
        let (spent, sandbox) = (self.spent(), self.store.data_mut());
        let left = sandbox.meter.budget.checked_sub(spent).ok_or_else(|| Fault::Engine(Trap::OutOfFuel.into()))?;
        (sandbox.meter.start_fuel_left, sandbox.meter.is_starting) = (left, false);
        if let Some(tally) = &sandbox.watch().tally {
            tally.start_fuel.store(spent, Relaxed);
        }
        self.handle = Some(handle);
        Ok(spent)
    }

    #[inline]
    fn begin(&mut self, fuel: u64, result_budget: usize) {
        // The engine stops on the last unit, so it gets one more than the guest may spend.
        let budget = fuel.min(u64::MAX - 1);
        self.store.set_fuel(budget + 1).expect("the engine meters fuel");
        self.store.set_hostcall_fuel(result_budget);
        let sandbox = self.store.data_mut();
        sandbox.meter.budget = budget;
        sandbox.meter.owed = 0;
        sandbox.meter.result_budget = result_budget;
        sandbox.memory.refused = None;
        sandbox.panic = None;
    }

    #[inline]
    fn spent(&self) -> u64 {
        self.store.data().meter.spent(self.store.get_fuel().expect("the engine meters fuel"))
    }

    pub fn func(&mut self, operation: &Operation) -> Result<Func, Fault> {
        self.cached(operation, |func, _| Ok(func))
    }

    pub fn typed_func<P, R>(&mut self, operation: &Operation) -> Result<TypedFunc<P, R>, Fault>
    where
        P: ComponentNamedList + Lower + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        if !matches!(operation.kind, Kind::Plain | Kind::Command) {
            let message =
                format!("`{}` passes resources, so it is called by name and not with Rust types", operation.name());
            return Err(Fault::Clean(Error::new(ErrorCode::InputInvalid, message)));
        }
        self.cached(operation, |func, store| {
            func.typed(store).map_err(|cause| {
                let message = format!("the Rust types do not match `{}`: {cause:#}", operation.name());
                Fault::Clean(Error::new(ErrorCode::InputInvalid, message))
            })
        })
    }

    fn cached<F: Copy + Send + 'static>(
        &mut self,
        operation: &Operation,
        convert: impl FnOnce(Func, &Store<Sandbox>) -> Result<F, Fault>,
    ) -> Result<F, Fault> {
        if let Some(Some(known)) = self.funcs.get(operation.position)
            && let Some(func) = known.downcast_ref()
        {
            return Ok(*func);
        }
        let handle = self.handle.expect("started before it is called");
        let func = handle.get_func(&mut self.store, operation.export).ok_or_else(|| {
            let message = format!("`{}` only passes on one of the host's own functions", operation.name());
            Fault::Clean(Error::new(ErrorCode::OperationUnknown, message))
        })?;
        let func = convert(func, &self.store)?;
        if self.funcs.len() <= operation.position {
            self.funcs.resize_with(operation.position + 1, || None);
        }
        self.funcs[operation.position] = Some(Box::new(func));
        Ok(func)
    }
}
