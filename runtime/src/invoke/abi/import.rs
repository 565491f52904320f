//! Imports whose signature is known only at run time.
//!
//! The engine decides by the guest's own type whether values pass in slots or in memory. It then needs a Rust type
//! with no more slots than there are, so there is one for each count.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{Accessor, ComponentNamedList, ComponentType, Lift, LinkerInstance, Lower};
use wasmtime::{Result, StoreContextMut, ValRaw};

use super::pipes::{End, Giving};
use super::{FLAT, Found, encoding_of};
use crate::HostValue;
use crate::sandbox::Sandbox;
use crate::value::{Encoding, Image, Memory, Type, number};

pub(crate) type Answering<'a> = std::pin::Pin<Box<dyn Future<Output = Result<HostValue>> + Send + 'a>>;
/// It can read the arguments only until it returns its future.
pub(crate) type Serve =
    dyn for<'a> Fn(StoreContextMut<'a, Sandbox>, Memory<'_>, Found<'_>) -> Answering<'a> + Send + Sync;
/// The same for an `async func`. It also gets the parameters that are pipes, in their order.
pub(crate) type ServeAsync = dyn for<'a> Fn(
        &'a Accessor<Sandbox>,
        Memory<'_>,
        Found<'_>,
        Vec<End>,
    ) -> BoxFuture<'a, Result<(HostValue, Option<Giving>)>>
    + Send
    + Sync;

pub(crate) enum Server {
    Plain(Arc<Serve>),
    Async(Arc<ServeAsync>),
}

/// `params` and `result` must be the types that the component imports `name` with, and `serve` must answer with a value
/// of the second. One that always fails may be defined with no parameters and no result, whatever the import has.
pub(crate) fn define(
    linker: &mut LinkerInstance<'_, Sandbox>,
    name: &str,
    (params, result): (&Type, Option<&Type>),
    serve: Server,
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
    serve: Server,
) -> Result<()> {
    match serve {
        Server::Plain(serve) => linker.func_wrap_async(name, move |store, params: Params<PARAMS, false>| {
            // SAFETY: the engine calls this right after it has lifted `params`, the guest cannot run until the store's
            // future is polled, and `Serve` cannot keep the borrow until then.
            let (memory, found) = unsafe { params.read(size) };
            let answering = serve(store, memory, found);
            Box::new(async { answering.await.map(|value| Answer::<RESULTS>(value, None)) })
        }),
        Server::Async(serve) => linker.func_wrap_concurrent(name, move |accessor, mut params: Params<PARAMS, true>| {
            let ends = std::mem::take(&mut params.ends);
            // SAFETY: the engine calls this in the first poll of the import, which it makes right after it has lifted
            // `params`, and `ServeAsync` cannot keep the borrow.
            let (memory, found) = unsafe { params.read(size) };
            let answering = serve(accessor, memory, found, ends);
            Box::pin(async { answering.await.map(|(value, giving)| Answer::<RESULTS>(value, giving)) })
        }),
    }
}

struct Params<const SLOTS: usize, const IS_ASYNC: bool> {
    slots: [u64; FLAT],
    ends: Vec<End>,
    /// If they are too many for slots.
    address: Option<usize>,
    memory: NonNull<[u8]>,
    encoding: Encoding,
}

// SAFETY: the pointer is only read through, by the thread that has made it, before the import first waits.
unsafe impl<const SLOTS: usize, const IS_ASYNC: bool> Send for Params<SLOTS, IS_ASYNC> {}
// SAFETY: it is never shared. The engine asks for this of every type that it lifts.
unsafe impl<const SLOTS: usize, const IS_ASYNC: bool> Sync for Params<SLOTS, IS_ASYNC> {}

/// The value of one with pipes is in its `Giving`.
struct Answer<const SLOTS: usize>(HostValue, Option<Giving>);

/// A value's type and its own bytes as the guest has them, and its image.
type Opened<'a> = (Option<&'a Type>, Cow<'a, [u8]>, &'a Image<'a>);

impl<const SLOTS: usize> Answer<SLOTS> {
    fn open<T>(&self, cx: &mut LowerContext<'_, T>, results: InterfaceType) -> Result<Opened<'_>> {
        Ok(match &self.1 {
            None => (self.0.ty.as_deref(), Cow::from(&self.0.image.root), &self.0.image),
            Some(giving) => (Some(&giving.piped.in_guest), giving.open(cx, results)?.into(), &giving.given.image),
        })
    }
}

macro_rules! any_type {
    ($ty:ident $(, $flag:ident)?) => {
        // SAFETY: wasmtime 48 requires that `Lower` is made of `ValRaw` alone and fits the slots of the call, which it
        // also asserts. For an import it takes sizes and bounds from the guest's type, and not from `ABI`.
        unsafe impl<const SLOTS: usize $(, const $flag: bool)?> ComponentType for $ty<SLOTS $(, $flag)?> {
            type Lower = [ValRaw; SLOTS];
            const ABI: CanonicalAbiInfo = CanonicalAbiInfo::ZERO;

            /// Each definition is made for one component, from that component's own type.
            fn typecheck(_: &InterfaceType, _: &InstanceType<'_>) -> Result<()> {
                Ok(())
            }
        }

        // SAFETY: wasmtime 48 requires that the type stands for a function's whole list of parameters or results.
        // `define_with` uses it as nothing else.
        unsafe impl<const SLOTS: usize $(, const $flag: bool)?> ComponentNamedList for $ty<SLOTS $(, $flag)?> {}
    };
}
any_type!(Params, IS_ASYNC);
any_type!(Answer);

impl<const SLOTS: usize, const IS_ASYNC: bool> Params<SLOTS, IS_ASYNC> {
    fn new(cx: &mut LiftContext<'_>, ty: InterfaceType, slots: [u64; FLAT], address: Option<usize>) -> Result<Self> {
        // A stub has no slots, and reads nothing.
        let ends =
            if IS_ASYNC && (SLOTS > 0 || address.is_some()) { ends(cx, ty, &slots, address)? } else { Vec::new() };
        Ok(Self {
            slots,
            ends,
            address,
            memory: cx.memory().into(),
            encoding: encoding_of(cx.options().string_encoding),
        })
    }

    /// # Safety
    /// The guest must not have run since they were lifted, and must not run while the result is in use.
    unsafe fn read(&self, size: usize) -> (Memory<'_>, Found<'_>) {
        // SAFETY: the slice must be mapped and unchanged, which only the guest could make untrue.
        let bytes = unsafe { self.memory.as_ref() };
        let found = match self.address {
            // The engine has checked the bounds.
            Some(address) => Found::Stored(&bytes[address..][..size]),
            None => Found::Flat(&self.slots[..SLOTS]),
        };
        (Memory::new(bytes, self.encoding), found)
    }
}

/// Takes the parameters that are pipes from the guest.
fn ends(cx: &mut LiftContext<'_>, params: InterfaceType, slots: &[u64], address: Option<usize>) -> Result<Vec<End>> {
    let (InterfaceType::Tuple(params), types) = (params, cx.types) else { unreachable!("parameters are a tuple") };
    let (mut ends, mut slot, mut offset) = (Vec::new(), 0, 0);
    for ty in &types[params].types {
        let abi = types.canonical_abi(ty);
        let at = abi.next_field32_size(&mut offset);
        if matches!(ty, InterfaceType::Stream(_) | InterfaceType::Future(_)) {
            let index = address.map_or_else(|| slots[slot], |address| number(&cx.memory()[address + at..][..4]));
            ends.push(End::lift(cx, *ty, index as u32)?);
        }
        slot += usize::from(abi.flat_count.unwrap_or(0));
    }
    Ok(ends)
}

// SAFETY: wasmtime 48 requires that lifting reads no more than `Lower` from the engine's slots, and checks what the
// guest has put there. This only notes them, and `GuestValue::copy` checks all that it reads.
unsafe impl<const SLOTS: usize, const IS_ASYNC: bool> Lift for Params<SLOTS, IS_ASYNC> {
    fn linear_lift_from_flat(cx: &mut LiftContext<'_>, ty: InterfaceType, given: &[ValRaw; SLOTS]) -> Result<Self> {
        Self::new(cx, ty, std::array::from_fn(|slot| given.get(slot).map_or(0, ValRaw::get_u64)), None)
    }

    /// With an `ABI` of no size, `start` is an empty slice at their address.
    fn linear_lift_from_memory(cx: &mut LiftContext<'_>, ty: InterfaceType, start: &[u8]) -> Result<Self> {
        Self::new(cx, ty, [0; FLAT], Some(start.as_ptr().addr() - cx.memory().as_ptr().addr()))
    }
}

// SAFETY: wasmtime 48 requires that lowering initialises all of `dst`, or writes the whole value at `address`. The first
// writes the whole array, and the second a value of the very type for which the engine has checked the bounds.
unsafe impl<const SLOTS: usize> Lower for Answer<SLOTS> {
    fn linear_lower_to_flat<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        results: InterfaceType,
        dst: &mut MaybeUninit<[ValRaw; SLOTS]>,
    ) -> Result<()> {
        let ((ty, own, image), mut slots) = (self.open(cx, results)?, [0; SLOTS]);
        if let Some(ty) = ty {
            ty.flatten(&own, &mut slots, &mut |ty, pointer| image.place(ty, pointer, cx))?;
        }
        dst.write(slots.map(ValRaw::u64));
        Ok(())
    }

    fn linear_lower_to_memory<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        results: InterfaceType,
        address: usize,
    ) -> Result<()> {
        let (ty, own, image) = self.open(cx, results)?;
        // The engine gives an async call an address even where there is no result.
        ty.map_or(Ok(()), |ty| image.place_at((ty, &own), address, cx))
    }
}
