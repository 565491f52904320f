//! Passes handles to exported resources. The engine needs the very `own` or `borrow` type of each, which has the index
//! of the guest's table.

use std::mem::MaybeUninit;

use wasmtime::component::__internal::wasmtime_environ::component::ComponentTypes;
use wasmtime::component::__internal::{InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{Lift, Lower, ResourceAny};
use wasmtime::{Result, ValRaw};

use crate::value::{Destination, HandleType};

/// Takes the resource with this index from the guest.
pub(crate) type LiftHandle<'a> = dyn FnMut(&HandleType, u32) -> Result<ResourceAny> + 'a;

/// The handles in a type, in the order of [`HandleType::position`].
fn handle_types(types: &ComponentTypes, ty: InterfaceType) -> Vec<InterfaceType> {
    let parts = match ty {
        InterfaceType::Own(_) | InterfaceType::Borrow(_) => return vec![ty],
        InterfaceType::Record(it) => types[it].fields.iter().map(|field| field.ty).collect(),
        InterfaceType::Tuple(it) => types[it].types.to_vec(),
        InterfaceType::Variant(it) => types[it].cases.values().flatten().copied().collect(),
        InterfaceType::Result(it) => types[it].ok.into_iter().chain(types[it].err).collect(),
        InterfaceType::Option(it) => vec![types[it].ty],
        InterfaceType::List(it) => vec![types[it].element],
        InterfaceType::FixedLengthList(it) => vec![types[it].element],
        InterfaceType::Map(it) => vec![types[it].key, types[it].value],
        _ => Vec::new(),
    };
    parts.into_iter().flat_map(|part| handle_types(types, part)).collect()
}

/// `results` is the type that the engine is lifting.
pub(super) fn lifter<'a>(
    cx: &'a mut LiftContext<'_>,
    results: InterfaceType,
) -> impl FnMut(&HandleType, u32) -> Result<ResourceAny> {
    let mut types = None;
    move |handle, index| {
        let ty = types.get_or_insert_with(|| handle_types(cx.types, results))[handle.position];
        ResourceAny::linear_lift_from_flat(cx, ty, &ValRaw::u32(index))
    }
}

/// A guest that is given an input with handles.
pub(super) struct WithHandles<'a, 'cx, T: 'static> {
    cx: &'a mut LowerContext<'cx, T>,
    given: &'a [ResourceAny],
    types: Vec<InterfaceType>,
}

impl<'a, 'cx, T> WithHandles<'a, 'cx, T> {
    /// `params` is the type that the engine is lowering.
    pub fn new(cx: &'a mut LowerContext<'cx, T>, params: InterfaceType, given: &'a [ResourceAny]) -> Self {
        Self { types: handle_types(cx.types, params), cx, given }
    }
}

impl<T> Destination for WithHandles<'_, '_, T> {
    type Error = wasmtime::Error;

    fn allocate(&mut self, align: usize, size: usize) -> Result<usize> {
        self.cx.allocate(align, size)
    }

    fn write(&mut self, address: usize, bytes: &[u8]) {
        self.cx.write(address, bytes);
    }

    fn handle(&mut self, position: usize, ty: &HandleType) -> Result<u32> {
        let mut slot = MaybeUninit::new(ValRaw::u32(0));
        self.given[position].linear_lower_to_flat(self.cx, self.types[ty.position], &mut slot)?;
        // SAFETY: `assume_init` requires that the slot is initialised. It was made so, and lowering only overwrites it.
        Ok(unsafe { slot.assume_init() }.get_u32())
    }

    fn text(&mut self, text: &str) -> Result<u64> {
        self.cx.text(text)
    }
}
