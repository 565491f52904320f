//! The host's memory behind the resources of one instance.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Sandbox;
use crate::tenancy::out_of_memory;
use crate::{Error, ErrorCode, Reservation, Result};

pub(super) struct Total {
    bytes: usize,
    /// As much again as the instance's own memory may have.
    limit: u64,
    memory: Reservation,
}

impl Total {
    pub fn leaves_too_little(&self) -> bool {
        self.bytes as u64 > self.limit / 2
    }
}

/// Bytes that a resource holds. They count against the memory limits until this is dropped.
pub struct Weight {
    bytes: usize,
    total: Arc<Mutex<Total>>,
}

impl Sandbox {
    pub fn new_weight(&mut self) -> Weight {
        let (limit, memory) = (self.memory.limit, Reservation::empty(self.memory.account().clone()));
        let total = self.wasi().weights.get_or_insert_with(|| Arc::new(Mutex::new(Total { bytes: 0, limit, memory })));
        total.lock().limit = limit;
        Weight { bytes: 0, total: total.clone() }
    }
}

impl Weight {
    pub(crate) fn grow(&mut self, more: usize) -> Result<()> {
        let total = &mut *self.total.lock();
        if (total.bytes + more) as u64 > total.limit {
            let message = format!("the resources that the worker holds would take more than {} bytes", total.limit);
            return Err(Error::new(ErrorCode::MemoryExceeded, message));
        }
        total.memory.resize(total.bytes + more).map_err(out_of_memory)?;
        (total.bytes, self.bytes) = (total.bytes + more, self.bytes + more);
        Ok(())
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        let total = &mut *self.total.lock();
        total.bytes -= self.bytes;
        total.memory.resize(total.bytes).expect("it shrinks");
    }
}
