//! The host's own memory that is held on a tenant's behalf.

use std::fmt;

use super::Account;
use crate::{Error, ErrorCode, Result};

/// Bytes that the host holds for a tenant, such as a request's body. Until it is dropped they count against
/// [`Bounds::tenant_memory`](crate::Bounds::tenant_memory), together with the tenant's instances.
#[must_use = "the bytes count only while it is kept"]
pub struct Reservation {
    account: Account,
    bytes: u64,
}

impl Reservation {
    /// The first bytes of each are not counted, so that a tenant at its cap can still make and cancel small calls.
    pub const FREE: usize = 64 << 10;

    pub(crate) fn empty(account: Account) -> Self {
        Self { account, bytes: 0 }
    }

    /// Makes it `bytes` large. The tenant's idle instances make way if need be. If it still does not fit, it stays as
    /// it was, and the error is [`ErrorCode::Busy`].
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        let (before, after) = (counted(self.bytes), counted(bytes as u64));
        if after > before && !self.account.take_memory(after - before) {
            let cap = self.account.memory_cap();
            let message = format!(
                "there is no room for {bytes} bytes: the tenant's instances, inputs and answers may hold {cap} together"
            );
            return Err(Error::new(ErrorCode::Busy, message));
        }
        if after < before {
            self.account.give_memory(before - after);
        }
        self.bytes = bytes as u64;
        Ok(())
    }

    pub(crate) fn grow(&mut self, more: usize) -> Result<()> {
        self.resize((self.bytes as usize).saturating_add(more))
    }
}

fn counted(bytes: u64) -> u64 {
    bytes.saturating_sub(Reservation::FREE as u64)
}

/// A refusal that ends a call which has begun to run. `Busy` would say that nothing has happened.
pub(crate) fn out_of_memory(refusal: Error) -> Error {
    Error::new(ErrorCode::MemoryExceeded, refusal.message()).retryable()
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if counted(self.bytes) > 0 {
            self.account.give_memory(counted(self.bytes));
        }
    }
}

impl fmt::Debug for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reservation").field(&self.bytes).finish()
    }
}
