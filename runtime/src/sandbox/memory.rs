//! One cap over all memories and tables of an instance.

use wasmtime::ResourceLimiter;

use crate::engine::{MAX_TABLE_ELEMENTS, USUAL_STACK, is_shortage};
use crate::tenancy::{Account, Share};
use crate::{Error, ErrorCode, Result};

pub(crate) struct Memory {
    pub limit: u64,
    pub used: u64,
    /// Why growth was last refused during this call. A guest out of memory traps
    /// like any other, so this is the only sign of the cause.
    pub refused: Option<Refusal>,
    share: Share,
    /// The bytes that were allowed last.
    added: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Refusal {
    /// The instance would have held this many bytes, which is over its cap.
    Cap(u64),
    /// All the tenant's instances would have held too much.
    Tenant,
    /// The memory's or table's own maximum.
    Maximum,
    /// It was within all limits, and the system had no more to give.
    System,
}

impl Memory {
    pub fn new(share: Share) -> Self {
        Self { limit: 0, used: 0, refused: None, share, added: 0 }
    }

    pub fn account(&self) -> &Account {
        &self.share.account
    }

    /// Counts a stack that is larger than the usual one against the tenant.
    #[inline]
    pub fn count_stack(&mut self, bytes: usize) -> Result<()> {
        if bytes <= USUAL_STACK || self.share.grow(bytes as u64) {
            return Ok(());
        }
        let message = format!("the tenant's memory has no room for a stack of {bytes} bytes");
        Err(Error::new(ErrorCode::MemoryExceeded, message).retryable())
    }

    /// Counts memory that the host has made for the instance, if there is room.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.grow(0, bytes, None, 1)
    }

    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> bool {
        let added = (desired.saturating_sub(current) as u64).saturating_mul(unit as u64);
        let used = self.used.saturating_add(added);
        if used > self.limit {
            self.refused = Some(Refusal::Cap(used));
        } else if maximum.is_some_and(|maximum| desired > maximum) {
            self.refused = Some(Refusal::Maximum);
        } else if !self.share.grow(added) {
            self.refused = Some(Refusal::Tenant);
        } else {
            (self.used, self.added) = (used, added);
            return true;
        }
        false
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum, 1))
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let maximum = maximum.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS);
        Ok(self.grow(current, desired, Some(maximum), size_of::<usize>()))
    }

    fn memory_grow_failed(&mut self, cause: wasmtime::Error) -> wasmtime::Result<()> {
        if is_shortage(&cause) {
            self.used -= self.added;
            self.share.shrink(std::mem::take(&mut self.added));
            self.refused = Some(Refusal::System);
        }
        self.refused.get_or_insert(Refusal::Maximum);
        Ok(())
    }

    fn table_grow_failed(&mut self, cause: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(cause)
    }
}
