//! The ways to pass a call's input in and its output out.

mod abi;
mod answer;
mod async_import;
mod concurrent;
mod encoded;
mod exit;
mod gather;
mod handler;
mod handles;
mod import;
mod native;
mod reading;
mod typed_pipes;

use std::marker::PhantomData;

pub use abi::{Items, Later};
pub(crate) use encoded::Encoded;
pub(crate) use import::{link_by_name, link_stub};
pub(crate) use native::Native;
pub(crate) use typed_pipes::{TypedFuture, TypedStream};
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use self::abi::{Found, Lifter};
use self::answer::{answer, own_bytes};
use self::exit::{accept_exit, typed_success};
use crate::fault::Fault;
use crate::instance::{Instance, Invoke};
use crate::value::{Memory, UNCOUNTED, encode};
use crate::{Format, Operation, Payload, Result};

/// The Rust values of a call, until the engine takes them.
pub(crate) struct Arguments<P>(Option<P>);

impl<P: Payload> Arguments<P> {
    pub fn new(params: P) -> Self {
        Self(Some(params))
    }

    fn size(&self) -> usize {
        self.0.as_ref().map_or(0, P::size)
    }

    fn take(&mut self) -> P {
        self.0.take().expect("a call runs once")
    }
}

/// Rust values, copied straight to and from the guest.
pub(crate) struct Typed<P, R>(pub Arguments<P>, pub PhantomData<fn() -> R>);

impl<P, R> Invoke for Typed<P, R>
where
    P: ComponentNamedList + Lower + Payload + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    type Output = R;
    type Owned = Self;

    fn into_owned(self) -> Self {
        self
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    async fn run(&mut self, instance: &mut Instance, operation: &Operation) -> Result<R, Fault> {
        let ended = if instance.store.data().tape.is_some() {
            // Boxed to keep the future of other calls small.
            Box::pin(record_typed(instance, operation, self.0.take())).await
        } else {
            instance.typed_func(operation)?.call_async(&mut instance.store, self.0.take()).await.map_err(Fault::from)
        };
        ended.or_else(|fault| typed_exit(instance, operation, fault))
    }
}

#[cold]
fn typed_exit<R: 'static>(instance: &mut Instance, operation: &Operation, fault: Fault) -> Result<R, Fault> {
    let Some(success) = typed_success() else { return Err(fault) };
    accept_exit(instance, operation, fault)?;
    if let Some(tape) = &instance.store.data().tape {
        tape.notes.lock().note_ending(&encode(None, Memory::EMPTY, Format::Cbor, usize::MAX, UNCOUNTED));
    }
    Ok(success)
}

/// Notes a typed call as the call in CBOR that does the same, by reading both ways from the guest.
async fn record_typed<P, R>(instance: &mut Instance, operation: &Operation, params: P) -> Result<R, Fault>
where
    P: ComponentNamedList + Lower + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    let (bounds, notes) =
        (instance.store.data().bounds, instance.store.data().tape.as_ref().map(|tape| tape.notes.clone()));
    let (notes, mut has_input) = (notes.expect("the instance has a tape"), false);
    let mut read = |memory: Memory<'_>, found: Found<'_>, _: Option<&mut Lifter<'_, '_>>| match std::mem::replace(
        &mut has_input,
        true,
    ) {
        false => {
            let input = own_bytes(&operation.params, memory, found).and_then(|bytes| {
                encode(Some((&*operation.params, &bytes)), memory, Format::Cbor, bounds.input, UNCOUNTED)
            });
            notes.lock().input = input.ok().map(|input| (Format::Cbor, input));
        }
        true => notes.lock().note_ending(&answer(
            operation.result.as_deref(),
            memory,
            found,
            Format::Cbor,
            bounds.output,
            UNCOUNTED,
        )),
    };
    abi::call_observed(instance, operation, params, &mut read).await
}
