//! What an instance needs of a call's input. `invoke/` has the implementations.

use super::Instance;
use crate::fault::Fault;
use crate::sandbox::Sandbox;
use crate::tenancy::Account;
use crate::{Limits, Operation, Result};

/// Input that is ready for a guest.
pub(crate) trait Invoke: Send {
    type Output: Send + 'static;
    /// The same, fit to go to another thread.
    type Owned: Invoke<Output = Self::Output> + 'static;

    fn into_owned(self) -> Self::Owned;

    /// Host memory that the input holds while it waits.
    fn size(&self) -> usize;

    fn is_prepared(&self) -> bool {
        true
    }

    /// Does what was too slow to do before the call had its place in the queue.
    fn prepare(&mut self, _: &Operation, _: Account) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Puts the call on the instance's tape, if that has one.
    fn cue(&mut self, sandbox: &mut Sandbox, operation: &Operation, limits: &Limits) {
        if let Some(tape) = &mut sandbox.tape {
            tape.begin(operation, limits);
        }
    }

    /// It is called once. The input stays in its place, since each future that it moved through would copy it.
    fn run(
        &mut self,
        instance: &mut Instance,
        operation: &Operation,
    ) -> impl Future<Output = Result<Self::Output, Fault>> + Send;
}
