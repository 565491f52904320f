//! Passes handles to exported resources. The engine needs the very `own` or `borrow` type of each, which has the index
//! of the guest's table.

use std::mem::MaybeUninit;

use wasmtime::component::__internal::wasmtime_environ::component::ComponentTypes;
use wasmtime::component::__internal::{InterfaceType, LiftContext, LowerContext};
use wasmtime::component::{Lift, Lower, ResourceAny};
use wasmtime::{Result, ValRaw};

use super::pipes::End;
use crate::value::{Destination, HandleType, Pipe};

/// The handles in a type, in the order of [`HandleType::position`].
fn handle_types(types: &ComponentTypes, ty: InterfaceType) -> Vec<InterfaceType> {
    leaves(types, ty, |ty| matches!(ty, InterfaceType::Own(_) | InterfaceType::Borrow(_)))
}

/// The same for its streams and futures.
pub(super) fn pipe_types(types: &ComponentTypes, ty: InterfaceType) -> Vec<InterfaceType> {
    leaves(types, ty, |ty| matches!(ty, InterfaceType::Stream(_) | InterfaceType::Future(_)))
}

fn leaves(types: &ComponentTypes, ty: InterfaceType, is_wanted: fn(InterfaceType) -> bool) -> Vec<InterfaceType> {
    let parts = match ty {
        _ if is_wanted(ty) => return vec![ty],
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
    parts.into_iter().flat_map(|part| leaves(types, part, is_wanted)).collect()
}

/// Takes from a guest what its result has indices of.
pub(crate) struct Lifter<'a, 'cx> {
    cx: &'a mut LiftContext<'cx>,
    results: InterfaceType,
    handle_types: Option<Vec<InterfaceType>>,
}

impl<'a, 'cx> Lifter<'a, 'cx> {
    /// `results` is the type that the engine is lifting.
    pub(super) fn new(cx: &'a mut LiftContext<'cx>, results: InterfaceType) -> Self {
        Self { cx, results, handle_types: None }
    }

    pub fn handle(&mut self, handle: &HandleType, index: u32) -> Result<ResourceAny> {
        let ty = self.handle_types.get_or_insert_with(|| handle_types(self.cx.types, self.results))[handle.position];
        ResourceAny::linear_lift_from_flat(self.cx, ty, &ValRaw::u32(index))
    }

    pub fn pipe(&mut self, pipe: &Pipe, index: u32) -> Result<End> {
        End::lift(self.cx, pipe_types(self.cx.types, self.results)[pipe.position], index)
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
