//! The host's state inside one instance's store.

mod concurrency;
mod crash_report;
mod diagnosis;
mod files;
mod http;
mod logs;
mod memory;
mod meter;
mod overrides;
mod parent;
mod reading;
mod sampler;
mod ticks;
mod timing;
mod wasi;
mod wasi_0_3;
mod weight;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use concurrency::{Concurrency, ConcurrentHook, MAX_RECORDS, Pending, run_errand, with_errands};
pub(crate) use crash_report::CrashReport;
pub use http::{ConnectTimeout, StreamedResponse};
pub(crate) use http::{HandlerParams, MAX_FIELDS, Sender, ask_async_handler, link_http};
pub(crate) use logs::Logs;
use memory::Memory;
pub(crate) use meter::{Hook, Meter, SLICE, pause_before_next_entry, take_pause};
pub(crate) use overrides::{WASI_0_3_VERSION, WASI_VERSION};
pub(crate) use parent::Bill;
pub use parent::Parent;
use parking_lot::Mutex;
pub(crate) use sampler::{Sampler, SamplingHook};
pub(crate) use wasi::link_wasi;
pub(crate) use wasi_0_3::link_wasi_0_3;
pub use weight::Weight;

use crate::tenancy::{Claim, Share, out_of_memory};
use crate::trace::Tape;
use crate::watch::Watch;
use crate::{Bounds, Environment, Receipt, Reservation, Result};

pub(crate) struct Sandbox {
    pub memory: Memory,
    pub meter: Meter,
    /// The call being served. `None` between calls, so an idle instance keeps no session alive.
    pub watch: Option<Watch>,
    /// The guest's own account of why it is about to trap.
    pub panic: Option<String>,
    /// Whether the guest has crashed on an uncaught exception of Python's or JavaScript's, or on a full stack.
    pub blames_input: bool,
    pub bounds: Bounds,
    pub claim: Claim,
    /// What its worker was given, and the files that its component brings.
    pub environment: Option<Arc<Environment>>,
    pub own_files: Option<Arc<Environment>>,
    http_sender: Arc<Sender>,
    // These are made on first use, which keeps them off most starts.
    pub logs: Option<Arc<Mutex<Logs>>>,
    wasi: Option<Box<wasi::Wasi>>,
    http: Option<Box<http::Http>>,
    /// Counts the large arguments or results of the running import, and at the end the call's large output.
    pub held: Option<Reservation>,
    pub tape: Option<Box<Tape>>,
    pub sampler: Option<Box<Sampler>>,
    pub concurrency: Option<Box<Concurrency>>,
}

impl Sandbox {
    /// `recording` is the most bytes to record, if calls are recorded.
    pub fn new(
        bounds: Bounds,
        http_sender: Arc<Sender>,
        recording: Option<usize>,
        share: Share,
        claim: Claim,
        watch: &Watch,
    ) -> Self {
        Self {
            memory: Memory::new(share),
            meter: Meter::new(watch.started),
            watch: None,
            panic: None,
            blames_input: false,
            bounds,
            claim,
            environment: None,
            own_files: None,
            http_sender,
            logs: None,
            wasi: None,
            http: None,
            held: None,
            tape: recording.map(Tape::blank),
            sampler: None,
            concurrency: None,
        }
    }

    #[inline]
    pub fn watch(&self) -> &Watch {
        self.watch.as_ref().expect("guests only run during a call")
    }

    pub fn logs(&mut self) -> &Arc<Mutex<Logs>> {
        self.logs.get_or_insert_with(|| Arc::new(Mutex::new(Logs::new(self.bounds.logs))))
    }

    /// The running call, from inside one of its imports.
    pub fn as_parent(&mut self) -> Parent {
        let tally = self.watch.as_mut().expect("guests only run during a call").tally.get_or_insert_default().clone();
        let ancestors = self.watch().ancestors.as_deref().unwrap_or_default();
        // While it starts, all that it spends is fuel for starts.
        let start_fuel = if self.meter.is_starting { self.meter.left } else { self.meter.start_fuel_left };
        Parent {
            start_fuel: start_fuel.saturating_sub(tally.children_start_fuel.load(Relaxed)),
            chain: ancestors.iter().copied().chain([self.claim]).collect(),
            fuel: self.meter.left,
            tag: self.watch().tag.clone(),
            deadline: self.watch().deadline(),
            tally,
            logs: self.logs().clone(),
        }
    }

    /// The fuel of the calls that it has made since it last asked. While it starts, that includes their starts.
    #[inline]
    pub fn take_children_fuel(&self) -> u64 {
        self.watch().tally.as_ref().map_or(0, |tally| {
            let starts = if self.meter.is_starting { tally.children_start_fuel.swap(0, Relaxed) } else { 0 };
            tally.children_fuel.swap(0, Relaxed).saturating_add(starts)
        })
    }

    /// Counts the value that the running import holds against the tenant, in place of the one before.
    #[inline]
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        if bytes > Reservation::FREE {
            self.held = None;
            self.held = Some(self.memory.account().reserve(bytes).map_err(out_of_memory)?);
        }
        Ok(())
    }

    /// Lets go of the call, and fills in what the sandbox knows of its cost.
    #[inline]
    pub fn end_call(&mut self, receipt: &mut Receipt) {
        if let Some(tally) = self.watch.take().and_then(|watch| watch.tally) {
            receipt.start_fuel = receipt.start_fuel.saturating_add(tally.children_start_fuel.load(Relaxed));
        }
        receipt.output_memory = self.held.take().map(Arc::new);
        if let Some(http) = &mut self.http {
            http.end_call();
        }
        receipt.peak_memory = self.memory.used;
        std::mem::swap(&mut receipt.host_calls, &mut self.meter.host_calls);
        if let Some(logs) = &self.logs {
            logs.lock().hand_over(receipt);
        }
    }
}
