//! One call, from its input to its outcome.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use crate::executor::{Pacer, Scheduler};
use crate::instance::Invoke;
use crate::invoke::{Arguments, Encoded, Native, Typed, TypedFuture, TypedStream};
use crate::sandbox::Bill;
use crate::scope::Counted;
use crate::tally::Tally;
use crate::watch::{Watch, cancelled, timed_out};
use crate::worker::Lease;
use crate::{
    CallState, Ended, Error, ErrorCode, Feed, Format, GuestValue, HostValue, Limits, Operation, Parent, Payload,
    Receipt, Result, Scope, Tag, Ticket, Worker,
};

/// How a call ended, and what it cost.
#[derive(Debug)]
#[must_use = "the call may have failed"]
pub struct Outcome<T> {
    /// The output, or why there is none.
    pub result: Result<T>,
    /// What the call cost.
    pub receipt: Receipt,
}

/// The outcome of a call that was refused before it cost anything.
impl<T> From<Error> for Outcome<T> {
    fn from(error: Error) -> Self {
        Self { result: Err(error), receipt: Receipt::default() }
    }
}

/// A call that is ready for its input. Dropping its future cancels it.
#[must_use = "nothing runs until it is given its input and awaited"]
pub struct Call<'a> {
    pub(crate) worker: &'a Worker,
    pub(crate) scope: Counted<'a>,
    pub(crate) operation: &'a str,
    pub(crate) limits: Limits,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) parent: Option<&'a Parent>,
    pub(crate) reserved: bool,
    pub(crate) tag: Option<Tag>,
    pub(crate) feed: Option<Feed>,
}

impl Worker {
    /// Prepares a call of `operation` on behalf of `scope`.
    #[inline]
    pub fn call<'a>(&'a self, scope: &'a Arc<Scope>, operation: &'a str, limits: Limits) -> Call<'a> {
        Call {
            worker: self,
            scope: Counted::new(scope),
            operation,
            limits,
            ticket: None,
            parent: None,
            reserved: false,
            tag: None,
            feed: None,
        }
    }
}

impl<'a> Call<'a> {
    /// Lets the scope report on this call, and cancel it, under the ticket's id.
    #[inline]
    pub fn ticket(self, ticket: Option<Ticket>) -> Self {
        Self { ticket, ..self }
    }

    /// Makes this a call by another worker. It draws on that one's fuel and time, and
    /// is refused where waiting could only deadlock.
    pub fn parent(self, parent: Option<&'a Parent>) -> Self {
        Self { parent, tag: parent.map_or(self.tag, |parent| parent.tag.clone()), ..self }
    }

    /// Gives the call a tag.
    #[inline]
    pub fn tag(self, tag: Option<Tag>) -> Self {
        Self { tag, ..self }
    }

    /// Sends its updates there.
    #[inline]
    pub fn feed(self, feed: Option<Feed>) -> Self {
        Self { feed, ..self }
    }

    /// Looks among the reserved exports, and not among the operations.
    pub fn reserved(self) -> Self {
        Self { reserved: true, ..self }
    }

    /// Calls with encoded input, and encodes the output in the same format.
    #[inline(always)]
    pub fn encoded(self, format: Format, input: &'a [u8]) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        let owner = (&*self.worker.0.component, &self.worker.0.tenancy);
        self.run(input.len(), move |operation| Encoded::new(owner, operation, format, input))
    }

    /// Calls with what [`Operation::input`] has made, and leaves the output in the guest's layout.
    #[inline(always)]
    pub fn native(self, input: HostValue) -> impl Future<Output = Outcome<GuestValue>> + Send + 'a {
        self.run(input.image.guest_size(), move |operation| Native::new(operation, input))
    }

    /// Calls with a tuple of Rust values, and returns a tuple of no or one result.
    #[inline(always)]
    pub fn typed<P, R>(self, params: P) -> impl Future<Output = Outcome<R>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        self.run(params.size(), move |_| Ok(Typed(Arguments::new(params), PhantomData)))
    }

    /// The same for an operation that returns a `stream<T>`. Its items go to `batches`, whose closing cancels the call.
    pub fn typed_stream<P, T>(
        self,
        params: P,
        batches: mpsc::Sender<Vec<T>>,
    ) -> impl Future<Output = Outcome<()>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        T: Lift + Payload + 'static,
    {
        self.run(params.size(), move |_| Ok(TypedStream(Arguments::new(params), batches)))
    }

    /// The same for an operation that returns a `future<T>`, which is awaited.
    pub fn typed_future<P, T>(self, params: P) -> impl Future<Output = Outcome<T>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        T: Lift + 'static,
    {
        self.run(params.size(), move |_| Ok(TypedFuture(Arguments::new(params), PhantomData)))
    }

    #[expect(clippy::manual_async_fn, reason = "that would copy the call once more")]
    #[inline(always)]
    pub(crate) fn run<I: Invoke>(
        mut self,
        size: usize,
        prepare: impl FnOnce(&Operation) -> Result<I>,
    ) -> impl Future<Output = Outcome<I::Output>> {
        async move {
            let started = Instant::now();
            let request = self.ticket.as_ref().map(|ticket| ticket.request.clone());
            self.limits = self.parent.map_or(self.limits, |parent| parent.confine(self.limits, started));
            let mut watch = Watch::new(started, self.limits.timeout, self.scope.0.clone(), request);
            (watch.tag, watch.feed) = (self.tag.clone(), self.feed.as_ref().map(|feed| feed.0.clone()));
            let bill = self.parent.map(|parent| {
                (watch.ancestors, watch.start_fuel) = (Some(parent.chain.clone()), Some(parent.start_fuel));
                Bill::new(parent, watch.tally.insert(Arc::default()).clone())
            });
            let mut receipt = Receipt::default();
            let unfinished = Unfinished { call: &self, receipt: &mut receipt, started };
            let mut result = self.attempt(size, prepare, &mut watch, &mut *unfinished.receipt).await;
            std::mem::forget(unfinished);
            drop(watch);
            let elapsed = started.elapsed();
            receipt.wall_us = elapsed.as_micros() as u64;
            if receipt.is_unpaid {
                Pacer::leave_debt(&self.worker.0.tenancy, Duration::from_micros(receipt.wall_us - receipt.queue_us));
            }
            // The last step may have been one that cannot be interrupted.
            if elapsed > self.limits.timeout && result.is_ok() {
                result = Err(timed_out(self.limits.timeout));
            }
            if let Some(bill) = bill {
                bill.settle(&receipt);
            }
            if let Some(ticket) = &self.ticket {
                let state = match result.as_ref().map_err(Error::code) {
                    Ok(_) => CallState::Succeeded,
                    Err(ErrorCode::Cancelled) => CallState::Cancelled,
                    Err(_) => CallState::Failed,
                };
                if ticket.request.advance(state) != state {
                    result = Err(cancelled());
                }
            }
            self.report(result.as_ref().err(), &receipt, false);
            drop(self.ticket.take());
            // Now, since whoever waits for the end of the updates may keep this future.
            drop(self.feed.take());
            // A loop of short calls never waits, and would otherwise starve its thread.
            tokio::task::coop::consume_budget().await;
            // From here on the output is the caller's, to count or not.
            receipt.output_memory = None;
            Outcome { result, receipt }
        }
    }

    #[inline]
    fn report(&self, error: Option<&Error>, receipt: &Receipt, was_dropped: bool) {
        (self.worker.0.observer)(&Ended {
            scope: self.scope.0,
            operation: self.operation,
            is_known: error.is_none() || self.worker.0.component.operations.has(self.operation, self.reserved),
            request_id: self.ticket.as_ref().map(|ticket| &*ticket.request.id),
            tag: self.tag.as_ref(),
            is_nested: self.parent.is_some(),
            was_dropped,
            error,
            receipt,
        });
    }

    async fn attempt<I: Invoke>(
        &self,
        size: usize,
        prepare: impl FnOnce(&Operation) -> Result<I>,
        watch: &mut Watch,
        receipt: &mut Receipt,
    ) -> Result<I::Output> {
        let (worker, limits) = (&self.worker.0, &self.limits);
        let runtime = &worker.component.runtime;
        let operation = worker.component.operations.find(self.operation, self.reserved)?;
        self.parent.map(Parent::check_depth).transpose()?;
        let most = worker.tenancy.bound(&runtime.bounds, |bounds| bounds.input);
        if size > most {
            let message = format!("the input is larger than the limit of {most} bytes");
            return Err(Error::new(ErrorCode::PayloadTooLarge, message));
        }
        let mut invoke = prepare(operation)?;
        // Decoding a small input takes less time than reading the clock is worth.
        watch.check_after(if size > 4096 { watch.started.elapsed() } else { Duration::ZERO })?;
        // Queueing here, before any hop between threads, keeps calls in their order.
        let mut lease = if operation.kind.has_handles() {
            Box::pin(Lease::acquire_for_handles(worker, limits, invoke.size(), watch, receipt)).await?
        } else if let Some(lease) = Lease::of_idle(worker, limits) {
            lease
        } else {
            Lease::acquire(worker, limits, invoke.size(), watch, receipt).await?
        };
        if !invoke.is_prepared() {
            let account = runtime.account(&worker.tenancy);
            watch.guard(Box::pin(invoke.prepare(operation, account)).as_mut()).await??;
        }
        match &runtime.scheduler {
            None => lease.run(operation.position, &mut invoke, limits, watch, receipt).await,
            Some(scheduler) => {
                let work = (lease, operation.position, invoke.into_owned());
                Box::pin(self.run_on(scheduler, work, watch, receipt)).await
            }
        }
    }

    async fn run_on<I: Invoke + 'static>(
        &self,
        scheduler: &Scheduler,
        (mut lease, operation, mut invoke): (Lease, usize, I),
        watch: &mut Watch,
        receipt: &mut Receipt,
    ) -> Result<I::Output> {
        let tally: Arc<Tally> = watch.tally.get_or_insert_default().clone();
        let (limits, own_watch, mut own_receipt) = (self.limits, watch.clone(), receipt.clone());
        let work = async move {
            let result = match own_watch.check(Instant::now()) {
                Ok(()) => lease.run(operation, &mut invoke, &limits, &own_watch, &mut own_receipt).await,
                Err(stop) => Err(stop),
            };
            // Before the caller hears of the end, so that its next call finds the permit free.
            drop(lease);
            (result, own_receipt)
        };
        let mut job = scheduler.spawn(&self.worker.0.tenancy, work);
        let left_behind = LeftBehind(&tally, receipt);
        let ended = tokio::select! {
            biased;
            ended = &mut job => Some(ended),
            () = watch.must_stop() => job.finish_here().await,
        };
        drop(left_behind);
        let Some((result, whole)) = ended else {
            return Err(watch.check_cancelled().err().unwrap_or_else(|| timed_out(limits.timeout)));
        };
        *receipt = whole;
        result
    }
}

/// Reports a call whose future is dropped, so that what it has spent is still counted.
struct Unfinished<'c, 'a> {
    call: &'c Call<'a>,
    receipt: &'c mut Receipt,
    started: Instant,
}

impl Drop for Unfinished<'_, '_> {
    fn drop(&mut self) {
        self.receipt.wall_us = self.started.elapsed().as_micros() as u64;
        self.call.report(Some(&cancelled()), self.receipt, true);
    }
}

/// Fills in what a call on the dedicated threads has spent so far, for a caller that does not get its receipt.
struct LeftBehind<'a>(&'a Tally, &'a mut Receipt);

impl Drop for LeftBehind<'_> {
    fn drop(&mut self) {
        self.0.fill(self.1);
    }
}
