//! Finds the handles in a value that a guest has returned.

use std::collections::HashMap;

use super::layout::number;
use super::{HandleType, Memory, NO_CASE, Type};
use crate::fault::Fault;
use crate::{Error, ErrorCode};

/// The search cannot be interrupted, and lists may overlap.
const MAX_STEPS: usize = 1 << 20;

impl Type {
    /// Each handle in the value whose own bytes are `own`, with the guest's index for it.
    pub fn handles_in(&self, own: &[u8], memory: Memory<'_>) -> Result<Vec<(&HandleType, u32)>, Fault> {
        let mut search = Search { memory, found: Vec::new(), steps: 0, has_handles: HashMap::new() };
        search.visit(self, own).map(|()| search.found)
    }
}

struct Search<'a, 'ty> {
    memory: Memory<'a>,
    found: Vec<(&'ty HandleType, u32)>,
    steps: usize,
    /// For the items of each list that was met.
    has_handles: HashMap<*const Type, bool>,
}

impl<'ty> Search<'_, 'ty> {
    fn visit(&mut self, ty: &'ty Type, bytes: &[u8]) -> Result<(), Fault> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            let message = format!("the output has more than {MAX_STEPS} parts that may hold a handle");
            return Err(Fault::Engine(Error::new(ErrorCode::PayloadTooLarge, message).into()));
        }
        match ty {
            _ if !ty.layout().has_pointers => {}
            Type::String | Type::Bytes | Type::Json => {}
            Type::Handle(handle) => self.found.push((handle, number(bytes) as u32)),
            Type::List(item) | Type::Map(item) => {
                let (address, count, layout) =
                    (number(&bytes[..4]) as usize, number(&bytes[4..]) as usize, item.layout());
                let items = self.memory.slice(address, count.saturating_mul(layout.size), layout.align);
                self.visit_each(item, items.map_err(|problem| Fault::Malformed(problem.into()))?)?;
            }
            Type::Array(item, ..) => self.visit_each(item, bytes)?,
            Type::Tuple(fields) | Type::Record(fields) => {
                fields.iter().try_for_each(|field| self.visit(&field.ty, field.within(bytes)))?;
            }
            _ => {
                let (_, payload) =
                    ty.tagged().and_then(|it| it.read(bytes)).ok_or_else(|| Fault::Malformed(NO_CASE.into()))?;
                payload.map(|(ty, bytes)| self.visit(ty, bytes)).transpose()?;
            }
        }
        Ok(())
    }

    fn visit_each(&mut self, item: &'ty Type, items: &[u8]) -> Result<(), Fault> {
        if !*self.has_handles.entry(item).or_insert_with(|| item.has_handles()) {
            return Ok(());
        }
        items.chunks_exact(item.layout().size).try_for_each(|bytes| self.visit(item, bytes))
    }
}
