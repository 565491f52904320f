//! Imports whose signature is known only at run time.
//!
//! The engine decides by the guest's own type whether values pass in slots or in memory. It then needs a Rust type
//! with no more slots than there are, so there is one for each count.

use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, LinkerInstance, Lower};
use wasmtime::{Result, StoreContextMut, ValRaw};

use super::{FLAT, Found, encoding_of};
use crate::HostValue;
use crate::sandbox::Sandbox;
use crate::value::{Encoding, Memory, Type};

pub(crate) type Answering<'a> = std::pin::Pin<Box<dyn Future<Output = Result<HostValue>> + Send + 'a>>;
/// It can read the arguments only until it returns its future.
pub(crate) type Serve =
    dyn for<'a> Fn(StoreContextMut<'a, Sandbox>, Memory<'_>, Found<'_>) -> Answering<'a> + Send + Sync;

/// `params` and `result` must be the types that the component imports `name` with, and `serve` must answer with a value
/// of the second. One that always fails may be defined with no parameters and no result, whatever the import has.
pub(crate) fn define(
    linker: &mut LinkerInstance<'_, Sandbox>,
    name: &str,
    (params, result): (&Type, Option<&Type>),
    serve: Arc<Serve>,
) -> Result<()> {
    let returns_a_slot = result.is_some_and(|ty| ty.layout().slots == 1);
    macro_rules! by_slots {
        ($($count:literal)*) => {
            match (params.layout().slots, returns_a_slot) {
                $(($count, false) => define_with::<$count, 0>,)*
                $(($count, true) => define_with::<$count, 1>,)*
                (_, false) => define_with::<0, 0>,
                (_, true) => define_with::<0, 1>,
            }
        };
    }
    by_slots!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)(linker, name, params.layout().size, serve)
}

fn define_with<const PARAMS: usize, const RESULTS: usize>(
    linker: &mut LinkerInstance<'_, Sandbox>,
    name: &str,
    size: usize,
    serve: Arc<Serve>,
) -> Result<()> {
    linker.func_wrap_async(name, move |store, params: Params<PARAMS>| {
        // SAFETY: the slice must be mapped and unchanged. The engine calls this right after it has lifted `params`, the
        // guest cannot run until the store's future is polled, and `Serve` cannot keep the borrow until then.
        let bytes = unsafe { params.memory.as_ref() };
        let found = match params.address {
            // The engine has checked the bounds.
            Some(address) => Found::Stored(&bytes[address..][..size]),
            None => Found::Flat(&params.slots[..PARAMS]),
        };
        let answering = serve(store, Memory::new(bytes, params.encoding), found);
        Box::new(async { answering.await.map(Answer::<RESULTS>) })
    })
}

struct Params<const SLOTS: usize> {
    slots: [u64; FLAT],
    /// If they are too many for slots.
    address: Option<usize>,
    memory: NonNull<[u8]>,
    encoding: Encoding,
}

// SAFETY: the pointer is only read through, by the thread that has made it, before the import first waits.
unsafe impl<const SLOTS: usize> Send for Params<SLOTS> {}
// SAFETY: it is never shared. The engine asks for this of every type that it lifts.
unsafe impl<const SLOTS: usize> Sync for Params<SLOTS> {}

struct Answer<const SLOTS: usize>(HostValue);

macro_rules! any_type {
    ($ty:ident) => {
        // SAFETY: wasmtime 48 requires that `Lower` is made of `ValRaw` alone and fits the slots of the call, which it
        // also asserts. For an import it takes sizes and bounds from the guest's type, and not from `ABI`.
        unsafe impl<const SLOTS: usize> ComponentType for $ty<SLOTS> {
            type Lower = [ValRaw; SLOTS];
            const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

            /// Each definition is made for one component, from that component's own type.
            fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
                Ok(())
            }
        }

        // SAFETY: wasmtime 48 requires that the type stands for a function's whole list of parameters or results.
        // `define_with` uses it as nothing else.
        unsafe impl<const SLOTS: usize> ComponentNamedList for $ty<SLOTS> {}
    };
}
any_type!(Params);
any_type!(Answer);

impl<const SLOTS: usize> Params<SLOTS> {
    fn new(cx: &LiftContext<'_>, slots: [u64; FLAT], address: Option<usize>) -> Self {
        Self { slots, address, memory: cx.memory().into(), encoding: encoding_of(cx.options().string_encoding) }
    }
}

// SAFETY: wasmtime 48 requires that lifting reads no more than `Lower` from the engine's slots, and checks what the
// guest has put there. This only notes them, and `GuestValue::copy` checks all that it reads.
unsafe impl<const SLOTS: usize> Lift for Params<SLOTS> {
    fn linear_lift_from_flat(cx: &mut LiftContext<'_>, _: InterfaceType, given: &[ValRaw; SLOTS]) -> Result<Self> {
        Ok(Self::new(cx, std::array::from_fn(|slot| given.get(slot).map_or(0, ValRaw::get_u64)), None))
    }

    /// With an `ABI` of no size, `start` is an empty slice at their address.
    fn linear_lift_from_memory(cx: &mut LiftContext<'_>, _: InterfaceType, start: &[u8]) -> Result<Self> {
        Ok(Self::new(cx, [0; FLAT], Some(start.as_ptr().addr() - cx.memory().as_ptr().addr())))
    }
}

// SAFETY: wasmtime 48 requires that lowering initialises all of `dst`, or writes the whole value at `address`. The first
// writes the whole array, and the second a value of the very type for which the engine has checked the bounds.
unsafe impl<const SLOTS: usize> Lower for Answer<SLOTS> {
    fn linear_lower_to_flat<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        _: InterfaceType,
        dst: &mut MaybeUninit<[ValRaw; SLOTS]>,
    ) -> Result<()> {
        let (HostValue { ty, image }, mut slots) = (&self.0, [0; SLOTS]);
        if let Some(ty) = ty {
            ty.flatten(&image.root, &mut slots, &mut |ty, pointer| image.place(ty, pointer, cx))?;
        }
        dst.write(slots.map(ValRaw::u64));
        Ok(())
    }

    fn linear_lower_to_memory<T>(&self, cx: &mut LowerContext<'_, T>, _: InterfaceType, address: usize) -> Result<()> {
        self.0.image.place_at(self.0.ty.as_ref().expect("only a result is stored"), address, cx)
    }
}
