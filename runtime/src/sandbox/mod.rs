//! The host's state inside one instance's store.

mod http;
mod last_words;
mod logs;
mod memory;
mod meter;
mod timing;
mod wasi;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub(crate) use http::{Sender, link_http};
pub(crate) use last_words::LastWords;
pub(crate) use logs::Logs;
use memory::Memory;
pub(crate) use memory::Refusal;
pub(crate) use meter::{Hook, Meter, SLICE};
use parking_lot::Mutex;
pub(crate) use wasi::link_wasi;

use crate::trace::{Sampler, Tape};
use crate::watch::Watch;
use crate::worker::{Claim, Parent, Share};
use crate::{Bounds, Receipt};

pub(crate) struct Sandbox {
    pub memory: Memory,
    pub meter: Meter,
    /// The call being served. `None` between calls, so an idle instance keeps no session alive.
    pub watch: Option<Watch>,
    /// The guest's own account of why it is about to trap.
    pub panic: Option<String>,
    pub bounds: Bounds,
    pub claim: Claim,
    http_sender: Option<Sender>,
    // These are made on first use, which keeps them off most starts.
    pub logs: Option<Arc<Mutex<Logs>>>,
    wasi: Option<Box<wasi::Wasi>>,
    http: Option<Box<http::Http>>,
    /// Fuel that calls made by the guest have spent, and the meter has not seen yet.
    pub children_fuel: Option<Arc<AtomicU64>>,
    pub tape: Option<Box<Tape>>,
    pub sampler: Option<Box<Sampler>>,
}

impl Sandbox {
    pub fn new(runtime: &crate::runtime::Shared, share: Share, claim: Claim, watch: &Watch) -> Self {
        Self {
            memory: Memory::new(share, runtime.bounds.tenant_memory),
            meter: Meter::new(watch.started),
            watch: None,
            panic: None,
            bounds: runtime.bounds,
            claim,
            http_sender: runtime.http_sender,
            logs: None,
            wasi: None,
            http: None,
            children_fuel: None,
            tape: runtime.recording.map(Tape::blank),
            sampler: None,
        }
    }

    pub fn watch(&self) -> &Watch {
        self.watch.as_ref().expect("guests only run during a call")
    }

    pub fn logs(&mut self) -> &Arc<Mutex<Logs>> {
        self.logs.get_or_insert_with(|| Arc::new(Mutex::new(Logs::new(self.bounds.logs))))
    }

    /// The running call, from inside one of its imports.
    pub fn as_parent(&mut self) -> Parent {
        let ancestors = self.watch().ancestors.as_deref().unwrap_or_default();
        Parent {
            chain: ancestors.iter().copied().chain([self.claim]).collect(),
            fuel: self.meter.left,
            tag: self.watch().tag.clone(),
            deadline: self.watch().deadline(),
            bill: self.children_fuel.get_or_insert_default().clone(),
            logs: self.logs().clone(),
        }
    }

    /// Lets go of the call, and fills in what the sandbox knows of its cost.
    #[inline]
    pub fn end_call(&mut self, receipt: &mut Receipt) {
        self.watch = None;
        if let Some(http) = &mut self.http {
            http.end_call();
        }
        receipt.peak_memory = self.memory.used;
        receipt.host_calls = std::mem::take(&mut self.meter.host_calls);
        if let Some(logs) = &self.logs {
            logs.lock().hand_over(receipt);
        }
    }
}
