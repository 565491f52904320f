//! Fuel for host calls, and the checks around each of them.
//!
//! The engine yields after every [`SLICE`] of fuel, and `Watch::guard` then looks
//! at the deadline and at cancellation. That misses a guest that loops on host
//! calls, which takes much time and little fuel. So [`Hook`] makes the same checks
//! around every exit from the guest, and yields by the clock.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::Poll;
use std::time::Duration;

use tokio::time::Instant;
use wasmtime::{CallHook, CallHookHandler, StoreContextMut, Trap};

use super::Sandbox;
use crate::HostCalls;

/// Fuel between yields: roughly a tenth of a millisecond of plain computation.
pub(crate) const SLICE: u64 = 250_000;
/// Time between yields for a guest that keeps calling the host.
const TURN: Duration = Duration::from_micros(250);
/// The price of a host call. Each byte passed either way costs one more.
const HOST_CALL_FUEL: u64 = 200;

static WASI: LazyLock<Arc<str>> = LazyLock::new(|| "wasi".into());

pub(crate) struct Meter {
    pub host_calls: HostCalls,
    /// Charges not yet taken from the store. `set_fuel` refills the slice, so
    /// taking each at once would keep the engine from ever yielding.
    pub owed: u64,
    /// What the call could still spend when it entered the running import.
    pub left: u64,
    /// The engine's allowance for copying this call's result out of the guest.
    pub result_budget: usize,
    pub exit: Exit,
    turn_began: Instant,
}

/// Why the guest has left its own code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// For an engine routine, such as `memory.grow`, or not at all. Compiled code
    /// keeps its fuel in a register across those, so the store's count is stale.
    Engine,
    Import,
    Wasi,
}

impl Meter {
    #[inline]
    pub fn new(now: Instant) -> Self {
        Self {
            host_calls: HostCalls::default(),
            owed: 0,
            left: 0,
            result_budget: 0,
            exit: Exit::Engine,
            turn_began: now,
        }
    }

    pub fn charge(&mut self, bytes: usize) {
        self.owed = self.owed.saturating_add(bytes as u64);
    }

    fn count(&mut self, name: &Arc<str>) {
        self.host_calls.count(name);
        self.owed = self.owed.saturating_add(HOST_CALL_FUEL);
    }

    /// Bills an import before it runs, so that one which cannot be paid has no effect.
    pub fn enter_import(
        store: &mut StoreContextMut<'_, Sandbox>,
        name: &Arc<str>,
        bytes: usize,
    ) -> wasmtime::Result<()> {
        let meter = &mut store.data_mut().meter;
        meter.exit = Exit::Import;
        meter.count(name);
        meter.charge(bytes);
        store.data_mut().meter.left = fuel_after_charges(store)? - 1;
        Ok(())
    }
}

fn fuel_after_charges(store: &StoreContextMut<'_, Sandbox>) -> wasmtime::Result<u64> {
    match store.get_fuel()?.saturating_sub(store.data().meter.owed) {
        0 => Err(Trap::OutOfFuel.into()),
        left => Ok(left),
    }
}

pub(crate) struct Hook;

// Written out instead of using `async_trait`, to return a future of no size on the
// usual path: boxing that allocates nothing.
impl CallHookHandler<Sandbox> for Hook {
    fn handle_call_event<'hook, 'store, 'future>(
        &'hook self,
        mut store: StoreContextMut<'store, Sandbox>,
        event: CallHook,
    ) -> Pin<Box<dyn Future<Output = wasmtime::Result<()>> + Send + 'future>>
    where
        'hook: 'future,
        'store: 'future,
    {
        let must_yield = match event {
            CallHook::CallingHost => before_exit(&mut store).map(|()| false),
            CallHook::ReturningFromHost => after_exit(&mut store),
            CallHook::CallingWasm | CallHook::ReturningFromWasm => Ok(false),
        };
        match must_yield {
            Ok(false) => Box::pin(poll_fn(|_| Poll::Ready(Ok(())))),
            Ok(true) => Box::pin(async move {
                tokio::task::yield_now().await;
                store.data_mut().meter.turn_began = Instant::now();
                Ok(())
            }),
            Err(stop) => Box::pin(std::future::ready(Err(stop))),
        }
    }
}

fn before_exit(store: &mut StoreContextMut<'_, Sandbox>) -> wasmtime::Result<()> {
    store.set_hostcall_fuel(store.data().bounds.input);
    Ok(store.data().watch().check_cancelled()?)
}

/// Returns whether the guest has had its turn.
fn after_exit(store: &mut StoreContextMut<'_, Sandbox>) -> wasmtime::Result<bool> {
    store.set_hostcall_fuel(store.data().meter.result_budget);
    let sandbox = store.data_mut();
    let exit = mem::replace(&mut sandbox.meter.exit, Exit::Engine);
    if exit == Exit::Wasi {
        let printed = mem::take(&mut sandbox.logs().lock().unbilled);
        sandbox.meter.count(&WASI);
        sandbox.meter.charge(printed);
    }
    let now = Instant::now();
    sandbox.watch().check(now)?;
    if exit != Exit::Engine {
        let left = fuel_after_charges(store)?;
        // Collecting by amount, never by time, keeps a call's fuel repeatable.
        if store.data().meter.owed >= SLICE {
            store.data_mut().meter.owed = 0;
            store.set_fuel(left)?;
            return Ok(true);
        }
    }
    Ok(now - store.data().meter.turn_began >= TURN)
}
