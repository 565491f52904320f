//! Typed calls whose values are also read from the guest, for recordings.

use std::mem::MaybeUninit;
use std::pin::pin;

use wasmtime::component::__internal::{CanonicalAbiInfo, InstanceType, InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{ComponentNamedList, ComponentType, Lift, Lower};
use wasmtime::{Result, ValRaw};

use super::{Found, Reader, reading, show};
use crate::Operation;
use crate::fault::Fault;
use crate::instance::Instance;

/// A typed call, whose parameters and then whose result `read` gets to see.
pub(crate) async fn call_observed<P, R>(
    instance: &mut Instance,
    operation: &Operation,
    params: P,
    read: &mut Reader<'_>,
) -> Result<R, Fault>
where
    P: ComponentNamedList + Lower + 'static,
    R: ComponentNamedList + Lift + 'static,
{
    let func = instance.typed_func::<Observed<P>, Observed<R>>(operation)?;
    Ok(reading(read, pin!(func.call_async(&mut instance.store, Observed(params)))).await?.0)
}

struct Observed<T>(T);

// SAFETY: wasmtime 48 requires that `Lower`, `ABI` and `typecheck` describe the same type. All three are `T`'s.
unsafe impl<T: ComponentType> ComponentType for Observed<T> {
    type Lower = T::Lower;
    const ABI: CanonicalAbiInfo = T::ABI;

    fn typecheck(ty: &InterfaceType, types: &InstanceType<'_>) -> Result<()> {
        T::typecheck(ty, types)
    }
}

// SAFETY: wasmtime 48 requires a type that stands for a whole list of parameters or results, and `T` is one.
unsafe impl<T: ComponentNamedList> ComponentNamedList for Observed<T> {}

// SAFETY: wasmtime 48 requires that lowering writes the whole value in its canonical layout. `P` does that, and this
// only reads what `P` has written.
unsafe impl<P: Lower> Lower for Observed<P> {
    fn linear_lower_to_flat<T>(
        &self,
        cx: &mut LowerContext<'_, T>,
        ty: InterfaceType,
        dst: &mut MaybeUninit<P::Lower>,
    ) -> Result<()> {
        *dst = MaybeUninit::zeroed();
        self.0.linear_lower_to_flat(cx, ty, dst)?;
        // SAFETY: the trait demands that `Lower` is a row of `ValRaw`. They were zeroed, and each of its
        // constructors fills the lower eight bytes.
        let slots = unsafe { std::slice::from_raw_parts(dst.as_ptr().cast::<ValRaw>(), P::flatten_count()) };
        let (slots, encoding) = (Vec::from_iter(slots.iter().map(ValRaw::get_u64)), cx.options().string_encoding);
        show(
            if cx.options().memory().is_some() { cx.as_slice_mut() } else { &[] },
            encoding,
            Found::Flat(&slots),
            None,
        );
        Ok(())
    }

    fn linear_lower_to_memory<T>(&self, cx: &mut LowerContext<'_, T>, ty: InterfaceType, offset: usize) -> Result<()> {
        self.0.linear_lower_to_memory(cx, ty, offset)?;
        let (encoding, memory) = (cx.options().string_encoding, &*cx.as_slice_mut());
        show(memory, encoding, Found::Stored(&memory[offset..][..P::SIZE32]), None);
        Ok(())
    }
}

// SAFETY: wasmtime 48 requires that lifting stays within the value and checks it. `R` does that, and the reader that
// is shown it first checks each address.
unsafe impl<R: Lift> Lift for Observed<R> {
    fn linear_lift_from_flat(cx: &mut LiftContext<'_>, ty: InterfaceType, src: &R::Lower) -> Result<Self> {
        // A function that returns 32 bits need not set the rest of its slot.
        let read = |slot: &ValRaw| if R::SIZE32 == 8 { slot.get_u64() } else { slot.get_u32().into() };
        // SAFETY: the trait demands that `Lower` is a row of `ValRaw`, and a result has one at most.
        let slot = (R::flatten_count() == 1).then(|| read(unsafe { &*std::ptr::from_ref(src).cast() }));
        show(cx.memory(), cx.options().string_encoding, Found::Flat(slot.as_slice()), None);
        R::linear_lift_from_flat(cx, ty, src).map(Self)
    }

    fn linear_lift_from_memory(cx: &mut LiftContext<'_>, ty: InterfaceType, bytes: &[u8]) -> Result<Self> {
        show(cx.memory(), cx.options().string_encoding, Found::Stored(bytes), None);
        R::linear_lift_from_memory(cx, ty, bytes).map(Self)
    }
}
