//! The host's state inside one instance's store.

mod logs;
mod memory;
mod meter;
mod wasi;

use std::sync::Arc;

pub(crate) use logs::Logs;
use memory::Memory;
pub(crate) use memory::Refusal;
pub(crate) use meter::{Hook, Meter, SLICE};
use parking_lot::Mutex;
pub(crate) use wasi::link_wasi;

use crate::Bounds;
use crate::watch::Watch;

pub(crate) struct Sandbox {
    pub memory: Memory,
    pub meter: Meter,
    /// The call being served. `None` between calls, so an idle instance keeps no session alive.
    pub watch: Option<Watch>,
    /// The guest's own account of why it is about to trap.
    pub panic: Option<String>,
    pub bounds: Bounds,
    // These two are made on first use, which keeps them off most starts.
    pub logs: Option<Arc<Mutex<Logs>>>,
    wasi: Option<Box<wasi::Wasi>>,
}

impl Sandbox {
    pub fn new(bounds: Bounds, watch: &Watch) -> Self {
        Self {
            memory: Memory::default(),
            meter: Meter::new(watch.started),
            watch: None,
            panic: None,
            bounds,
            logs: None,
            wasi: None,
        }
    }

    pub fn watch(&self) -> &Watch {
        self.watch.as_ref().expect("guests only run during a call")
    }

    pub fn logs(&mut self) -> &Arc<Mutex<Logs>> {
        self.logs.get_or_insert_with(|| Arc::new(Mutex::new(Logs::new(self.bounds.logs))))
    }
}
