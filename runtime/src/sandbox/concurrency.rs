//! The limits of an instance whose guest has several tasks.
//!
//! The engine gives each blocked task a stack, and keeps the host's futures in the store. Here those stacks count as the
//! instance's memory, and the futures are bounded and end with their call.

use std::any::Any;
use std::future::{poll_fn, ready};
use std::mem;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use wasmtime::component::Accessor;
use wasmtime::{AsContextMut, CallHook, CallHookHandler, StoreContextMut};

use super::meter::Exit;
use super::{Meter, Sandbox};
use crate::engine::HOST_STACK;
use crate::watch::cancelled;
use crate::{Error, ErrorCode, Result};

/// The engine's own records of tasks, threads, waitable sets and the ends of streams. A task or a stream takes three.
pub(crate) const MAX_RECORDS: usize = 30_000;
/// Async host calls that have not returned, and streams and futures of the host's that are open.
const MAX_PENDING: usize = 256;
/// Async host calls that run at once. Others wait.
const MAX_RUNNING: usize = 16;
/// A guest's own code and its allocator, which share the stack that every instance has.
const FREE_ENTRIES: u32 = 2;

/// The work of async host calls that has not been polled yet.
pub(crate) type Errands = Arc<Mutex<Vec<BoxFuture<'static, ()>>>>;

/// Held by what the host keeps in the store for a call.
pub(crate) type Pending = Arc<()>;

pub(crate) struct Concurrency {
    /// The times that the guest was entered and has not returned. Each may have a stack of its own.
    entries: u32,
    /// The most of those that the memory cap has allowed.
    paid_entries: u32,
    stack: usize,
    pending: Pending,
    running: Arc<Semaphore>,
    pub errands: Errands,
}

impl Concurrency {
    pub fn new(stack: usize) -> Box<Self> {
        Box::new(Self {
            entries: 0,
            paid_entries: FREE_ENTRIES,
            stack: stack + HOST_STACK,
            pending: Pending::default(),
            running: Arc::new(Semaphore::new(MAX_RUNNING)),
            errands: Errands::default(),
        })
    }

    /// Whether no thread is blocked, and nothing of the host's is left in the store.
    pub fn is_at_rest(&self) -> bool {
        self.entries == 0 && Arc::strong_count(&self.pending) == 1
    }
}

impl Sandbox {
    pub fn concurrency(&mut self) -> &mut Concurrency {
        self.concurrency.as_mut().expect("only a concurrent instance gets here")
    }

    pub fn add_pending(&mut self) -> Result<Pending> {
        let pending = &self.concurrency().pending;
        if Arc::strong_count(pending) > MAX_PENDING {
            let message =
                format!("the worker has more than {MAX_PENDING} host calls and streams of the host's open at once");
            return Err(Error::new(ErrorCode::MemoryExceeded, message));
        }
        Ok(pending.clone())
    }

    /// For the engine's traits that are generic over a store's data.
    pub fn of<'a, T: 'static>(store: &'a mut StoreContextMut<'_, T>) -> &'a mut Self {
        (store.data_mut() as &mut dyn Any).downcast_mut().expect("every store has one")
    }
}

/// Runs an async host call, which has been billed, once it has its turn. `run` makes its work.
pub(crate) async fn run_errand<R: Send + 'static>(
    accessor: &Accessor<Sandbox>,
    run: impl FnOnce(&mut Sandbox) -> BoxFuture<'static, R>,
) -> wasmtime::Result<R> {
    let running = accessor.with(|mut store| store.data_mut().concurrency().running.clone());
    let _turn = running.acquire_owned().await.expect("never closed");
    let (mut sender, answer) = oneshot::channel();
    accessor.with(|mut store| {
        let left = Meter::pay(&mut store.as_context_mut(), 0)?;
        let sandbox = store.data_mut();
        // So the calls that run side by side cannot together spend more than is left.
        sandbox.meter.left = left / MAX_RUNNING as u64;
        let work = run(sandbox);
        sandbox.concurrency().errands.lock().push(Box::pin(async move {
            tokio::select! {
                biased;
                result = work => drop(sender.send(result)),
                () = sender.closed() => {}
            }
        }));
        wasmtime::error::Ok(())
    })?;
    let answer = answer.await.map_err(|_| cancelled())?;
    accessor.with(|mut store| Meter::pay(&mut store.as_context_mut(), 0))?;
    Ok(answer)
}

/// Polls the errands of `call` beside it, and drops them with it. They cannot run in the engine's event loop, since one
/// may call another concurrent worker, and loops do not nest.
pub(crate) async fn with_errands<T>(errands: Errands, call: impl Future<Output = T>) -> T {
    let (mut call, mut running) = (pin!(call), FuturesUnordered::new());
    poll_fn(|cx| {
        let step = call.as_mut().poll(cx);
        running.extend(mem::take(&mut *errands.lock()));
        while step.is_pending() && running.poll_next_unpin(cx) == Poll::Ready(Some(())) {}
        step
    })
    .await
}

/// Another hook, with the checks that other instances do not pay for.
pub(crate) struct ConcurrentHook<H>(pub H);

impl<H: CallHookHandler<Sandbox> + Sync> CallHookHandler<Sandbox> for ConcurrentHook<H> {
    fn handle_call_event<'hook, 'store, 'future>(
        &'hook self,
        mut store: StoreContextMut<'store, Sandbox>,
        event: CallHook,
    ) -> Pin<Box<dyn Future<Output = wasmtime::Result<()>> + Send + 'future>>
    where
        'hook: 'future,
        'store: 'future,
    {
        match check(&mut store, event) {
            Ok(()) => self.0.handle_call_event(store, event),
            Err(stop) => Box::pin(ready(Err(stop))),
        }
    }
}

fn check(store: &mut StoreContextMut<'_, Sandbox>, event: CallHook) -> wasmtime::Result<()> {
    let sandbox = store.data_mut();
    // Blocked tasks are unwound as their store is dropped, which is after their call.
    if sandbox.watch.is_none() {
        return Err(cancelled().into());
    }
    let tasks = sandbox.concurrency();
    match event {
        CallHook::CallingWasm => {
            tasks.entries += 1;
            if tasks.entries > tasks.paid_entries {
                tasks.paid_entries += 1;
                let stack = tasks.stack;
                wasmtime::ensure!(sandbox.memory.take(stack), "there is no memory for the stack of another task");
            }
        }
        CallHook::ReturningFromWasm => tasks.entries = tasks.entries.saturating_sub(1),
        // Another task, or a future of the host's, may have set it.
        CallHook::CallingHost => sandbox.meter.exit = Exit::Engine,
        // WASI 0.3 moves bytes through streams, outside any of its functions.
        CallHook::ReturningFromHost => {
            let moved = sandbox.logs.as_ref().map_or(0, |logs| mem::take(&mut logs.lock().unbilled));
            if moved > 0 {
                Meter::pay(store, moved)?;
            }
        }
    }
    Ok(())
}
