//! Lets a blocking thread read a large result from a guest's memory, so that no guest's thread is held meanwhile.
//!
//! The engine shows a result only between the guest's return and its post-return function, which may free it. So the
//! call is paused before it enters the guest again, and is not polled until the thread is done.

use std::ptr::NonNull;
use std::sync::Arc;

use super::Found;
use crate::instance::Keeper;
use crate::value::{Encoding, HandleNames, Memory};

/// A result in the memory of a paused guest.
pub(super) struct Loan {
    bytes: NonNull<[u8]>,
    encoding: Encoding,
    handles: Option<HandleNames>,
    slot: u64,
    pub keeper: Arc<Keeper>,
}

// SAFETY: the pointer is only read through, and a guest's memory belongs to no thread.
unsafe impl Send for Loan {}

impl Loan {
    /// # Safety
    ///
    /// For as long as the loan lives, the guest must not run, and its instance must have the loan's `keeper`.
    pub unsafe fn new(memory: Memory<'_>, slot: u64) -> Self {
        Self {
            bytes: memory.bytes.into(),
            encoding: memory.encoding,
            handles: memory.handles.cloned(),
            slot,
            keeper: Arc::default(),
        }
    }

    pub fn read<T>(self, read: impl FnOnce(Memory<'_>, Found<'_>) -> T) -> T {
        // SAFETY: the slice must be mapped and unchanged. Only the guest can grow or write it, and by the contract of
        // `new` it does not run. Dropping its store would unmap it, and `self.keeper` puts that off.
        let bytes = unsafe { self.bytes.as_ref() };
        read(Memory { bytes, encoding: self.encoding, handles: self.handles.as_ref() }, Found::Returned(self.slot))
    }
}
