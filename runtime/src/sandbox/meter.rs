//! Fuel for host calls, and the checks around each of them.
//!
//! The engine yields after every [`SLICE`] of fuel, and `Watch::guard` then looks
//! at the deadline and at cancellation. That misses a guest that loops on host
//! calls, which takes much time and little fuel. So [`Hook`] makes the same checks
//! around every exit from the guest, and yields by the clock.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::task::Poll;
use std::time::Duration;

use tokio::time::Instant;
use wasmtime::{CallHook, CallHookHandler, StoreContextMut, Trap};

use super::Sandbox;
use super::ticks::Ticks;
use crate::HostCalls;
use crate::threads::yield_ready;

/// Fuel between yields: roughly a tenth of a millisecond of plain computation.
pub(crate) const SLICE: u64 = 250_000;
/// Time between yields for a guest that keeps calling the host.
const TURN: Duration = Duration::from_micros(250);
/// The price of a host call. Each byte passed either way costs one more.
const HOST_CALL_FUEL: u64 = 200;

static WASI: LazyLock<Arc<str>> = LazyLock::new(|| "wasi".into());

pub(crate) struct Meter {
    pub host_calls: HostCalls,
    /// Whether the instance is running its start functions, and not yet the call.
    pub is_starting: bool,
    /// The fuel that the running phase, start or call, began with.
    pub budget: u64,
    /// What is left for starts after the instance's own. Those of the calls that it makes are in its tally.
    pub start_fuel_left: u64,
    /// Charges not yet taken from the store. `set_fuel` refills the slice, so
    /// taking each at once would keep the engine from ever yielding.
    pub owed: u64,
    /// What the call could still spend when it entered the running import.
    pub left: u64,
    /// The engine's allowance for copying this call's result out of the guest.
    pub result_budget: usize,
    pub exit: Exit,
    /// Exits that have not returned yet. An import can enter the guest again, to allocate its result.
    depth: u32,
    turn_began: Instant,
    /// When the hook last read the clock.
    clock_read: Ticks,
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
            is_starting: false,
            budget: 0,
            start_fuel_left: 0,
            owed: 0,
            left: 0,
            result_budget: 0,
            exit: Exit::Engine,
            depth: 0,
            turn_began: now,
            clock_read: Ticks::default(),
        }
    }

    /// The last call has taken its counts along, and each phase sets its own fuel.
    #[inline]
    pub fn begin_call(&mut self, now: Instant, start_fuel: u64) {
        (self.turn_began, self.start_fuel_left) = (now, start_fuel);
        (self.exit, self.depth, self.clock_read) = (Exit::Engine, 0, Ticks::default());
    }

    /// What the running phase has spent, given the fuel that the store has left.
    #[inline]
    pub fn spent(&self, left: u64) -> u64 {
        self.budget + 1 - left.saturating_sub(self.owed)
    }

    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.owed = self.owed.saturating_add(bytes as u64);
    }

    #[inline]
    fn count(&mut self, name: &Arc<str>) {
        self.host_calls.count(name);
        self.owed = self.owed.saturating_add(HOST_CALL_FUEL);
    }

    /// Bills an import before it runs, so that one which cannot be paid has no effect.
    #[inline]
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
        Ok(store.data_mut().hold(bytes)?)
    }

    /// Bills bytes that pass outside any import, and the calls that have ended. Returns the fuel that is left.
    pub fn pay<T: 'static>(store: &mut StoreContextMut<'_, T>, bytes: usize) -> wasmtime::Result<u64> {
        let (fuel, sandbox) = (store.get_fuel()?, Sandbox::of(store));
        sandbox.meter.owed = sandbox.meter.owed.saturating_add(sandbox.take_children_fuel());
        sandbox.meter.charge(bytes);
        fuel.saturating_sub(sandbox.meter.owed).checked_sub(1).ok_or_else(|| Trap::OutOfFuel.into())
    }
}

#[inline]
fn fuel_after_charges(store: &StoreContextMut<'_, Sandbox>) -> wasmtime::Result<u64> {
    match store.get_fuel()?.saturating_sub(store.data().meter.owed) {
        0 => Err(Trap::OutOfFuel.into()),
        left => Ok(left),
    }
}

thread_local! {
    /// The code that reads a result has no access to the store, so it cannot tell the hook through that.
    static PAUSE: Cell<bool> = const { Cell::new(false) };
}

/// Makes the running call return `Pending` once, without a wake-up, before it next enters its guest.
// Neither of these is inlined, so that the thread's storage is looked up anew: a fiber may have moved since it began.
#[inline(never)]
pub(crate) fn pause_before_next_entry() {
    PAUSE.set(true);
}

/// Whether a pause is still to come. It is withdrawn.
#[inline(never)]
pub(crate) fn take_pause() -> bool {
    PAUSE.take()
}

pub(crate) struct Hook;

// Written out instead of using `async_trait`, to return a future of no size on the
// usual path: boxing that allocates nothing.
impl CallHookHandler<Sandbox> for Hook {
    fn handle_call_event<'hook, 'store, 'future>(
        &'hook self,
        mut store: StoreContextMut<'store, Sandbox>,
        event: CallHook,
    ) -> Hooked<'future>
    where
        'hook: 'future,
        'store: 'future,
    {
        let must_yield = match event {
            CallHook::CallingHost => before_exit(&mut store).map(|()| false),
            CallHook::ReturningFromHost => after_exit(&mut store),
            CallHook::CallingWasm if take_pause() => return pause(),
            CallHook::CallingWasm | CallHook::ReturningFromWasm => Ok(false),
        };
        match must_yield {
            Ok(false) => Box::pin(poll_fn(|_| Poll::Ready(Ok(())))),
            other => interrupt(store, other.map(drop)),
        }
    }
}

type Hooked<'a> = Pin<Box<dyn Future<Output = wasmtime::Result<()>> + Send + 'a>>;

#[cold]
fn pause() -> Hooked<'static> {
    let mut has_paused = false;
    Box::pin(poll_fn(move |_| if mem::replace(&mut has_paused, true) { Poll::Ready(Ok(())) } else { Poll::Pending }))
}

/// Stops the call, or else ends its turn.
#[cold]
fn interrupt(mut store: StoreContextMut<'_, Sandbox>, may_go_on: wasmtime::Result<()>) -> Hooked<'_> {
    Box::pin(async move {
        may_go_on?;
        yield_ready().await;
        store.data_mut().meter.turn_began = Instant::now();
        Ok(())
    })
}

#[inline(never)]
fn before_exit(store: &mut StoreContextMut<'_, Sandbox>) -> wasmtime::Result<()> {
    store.set_hostcall_fuel(store.data().bounds.input);
    store.data_mut().meter.depth += 1;
    if let Some(tally) = &store.data().watch().tally {
        let (sandbox, left) = (store.data(), store.get_fuel()?);
        let phase = if sandbox.meter.is_starting { &tally.start_fuel } else { &tally.fuel };
        phase.store(sandbox.meter.spent(left).min(sandbox.meter.budget), Relaxed);
        tally.memory.store(sandbox.memory.used, Relaxed);
    }
    Ok(store.data().watch().check_cancelled()?)
}

/// Returns whether the guest has had its turn.
#[inline(never)]
fn after_exit(store: &mut StoreContextMut<'_, Sandbox>) -> wasmtime::Result<bool> {
    store.set_hostcall_fuel(store.data().meter.result_budget);
    let sandbox = store.data_mut();
    let exit = mem::replace(&mut sandbox.meter.exit, Exit::Engine);
    sandbox.meter.depth = sandbox.meter.depth.saturating_sub(1);
    if sandbox.meter.depth == 0 {
        sandbox.held = None;
    }
    if exit == Exit::Wasi {
        bill_wasi(sandbox)?;
    }
    sandbox.watch().check_cancelled()?;
    let has_had_turn = sandbox.meter.clock_read.have_advanced() && check_clock(sandbox)?;
    if exit != Exit::Engine {
        let left = fuel_after_charges(store)?;
        // Collecting by amount, never by time, keeps a call's fuel repeatable.
        if store.data().meter.owed >= SLICE {
            store.data_mut().meter.owed = 0;
            store.set_fuel(left)?;
            return Ok(true);
        }
    }
    Ok(has_had_turn)
}

#[inline(never)]
fn bill_wasi(sandbox: &mut Sandbox) -> wasmtime::Result<()> {
    let printed = mem::take(&mut sandbox.logs().lock().unbilled);
    sandbox.meter.count(&WASI);
    sandbox.meter.charge(printed);
    Ok(sandbox.count_http_objects()?)
}

/// Fails past the deadline, and else returns whether the guest has had its turn.
#[inline(never)]
fn check_clock(sandbox: &Sandbox) -> wasmtime::Result<bool> {
    let now = Instant::now();
    sandbox.watch().check(now)?;
    Ok(now - sandbox.meter.turn_began >= TURN)
}
