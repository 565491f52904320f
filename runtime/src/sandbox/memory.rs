//! One cap over all memories and tables of an instance.

use wasmtime::ResourceLimiter;

use crate::engine::MAX_TABLE_ELEMENTS;

#[derive(Default)]
pub(crate) struct Memory {
    pub limit: u64,
    pub used: u64,
    /// Whether growth was refused during this call. A guest out of memory traps
    /// like any other, so this is the only sign of the cause.
    pub refused: bool,
}

impl Memory {
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> bool {
        let added = (desired.saturating_sub(current) as u64).saturating_mul(unit as u64);
        let used = self.used.saturating_add(added);
        let allowed = used <= self.limit && maximum.is_none_or(|maximum| desired <= maximum);
        if allowed {
            self.used = used;
        }
        self.refused |= !allowed;
        allowed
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

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.refused = true;
        Ok(())
    }

    fn table_grow_failed(&mut self, cause: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(cause)
    }
}
