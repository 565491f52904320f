//! Calls by name on a concurrent instance. An async export gives its result in up to 16 slots, and goes on running.

use std::pin::pin;

use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext};
use wasmtime::component::{ComponentNamedList, ComponentType, Func, Lift, ResourceAny, TypedFunc};
use wasmtime::{Result, Store, ValRaw};

use super::pipes::Giving;
use super::{Arguments, FLAT, Found, Lifter, Reader, reading, show};
use crate::Operation;
use crate::sandbox::Sandbox;
use crate::value::Image;

/// `read` is shown the result once, and the call returns soon after that.
pub(crate) async fn call_concurrent(
    (store, func): (&mut Store<Sandbox>, Func),
    operation: &Operation,
    (image, handles, giving): (&Image<'_>, &[ResourceAny], Option<&Giving>),
    read: &mut Reader<'_>,
) -> Result<()> {
    let ty = giving.map_or(&*operation.params, |giving| &giving.piped.in_guest);
    let result = operation.piped_result.as_ref().map(|piped| &piped.in_guest).or(operation.result.as_deref());
    let arguments = Arguments { ty, image, handles, giving };
    macro_rules! by_slots {
        ($($count:literal)*) => {
            match result.map_or(0, |ty| ty.layout().slots) {
                $($count => reading(read, pin!(call::<$count>(store, func, arguments))).await,)*
                _ => reading(read, pin!(call::<{ FLAT + 1 }>(store, func, arguments))).await,
            }
        };
    }
    by_slots!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
}

async fn call<const SLOTS: usize>(store: &mut Store<Sandbox>, func: Func, arguments: Arguments<'_>) -> Result<()> {
    // SAFETY: `Arguments` fills all the slots that any function can take, by the types of this one. The engine reads
    // `SLOTS` slots of the result only if the function gives so many that way, and else one as an address.
    let func = unsafe { TypedFunc::<Arguments<'_>, Results<SLOTS>>::new_unchecked(func) };
    func.call_async(store, arguments).await.map(drop)
}

/// A result that takes so many slots if it is flat.
struct Results<const SLOTS: usize>;

// SAFETY: wasmtime 48 requires that `Lower` is made of `ValRaw` alone. With an `ABI` of no size it checks only the
// address of a stored value, and the reader checks the rest.
unsafe impl<const SLOTS: usize> ComponentType for Results<SLOTS> {
    type Lower = [ValRaw; SLOTS];
    const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

    fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
        wasmtime::bail!("only `call` may use this type")
    }
}

// SAFETY: wasmtime 48 requires that the type stands for a function's whole list of results. `call` uses it as nothing else.
unsafe impl<const SLOTS: usize> ComponentNamedList for Results<SLOTS> {}

// SAFETY: wasmtime 48 requires that lifting reads no more than `Lower` from the engine's slots, and checks what the
// guest has put there. It reads them as numbers, and the reader checks those.
unsafe impl<const SLOTS: usize> Lift for Results<SLOTS> {
    fn linear_lift_from_flat(
        cx: &mut LiftContext<'_>,
        results: InterfaceType,
        slots: &[ValRaw; SLOTS],
    ) -> Result<Self> {
        let (memory, encoding) = (cx.memory(), cx.options().string_encoding);
        show(memory, encoding, Found::Flat(&slots.map(|slot| slot.get_u64())), Some(&mut Lifter::new(cx, results)));
        Ok(Self)
    }

    /// `start` is an empty slice at the value's address.
    fn linear_lift_from_memory(cx: &mut LiftContext<'_>, results: InterfaceType, start: &[u8]) -> Result<Self> {
        let (memory, encoding) = (cx.memory(), cx.options().string_encoding);
        let address = start.as_ptr().addr() - memory.as_ptr().addr();
        show(memory, encoding, Found::Returned(address as u64), Some(&mut Lifter::new(cx, results)));
        Ok(Self)
    }
}
