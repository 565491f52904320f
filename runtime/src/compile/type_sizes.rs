//! Bounds the size of a value's type. Fixed-length lists multiply, and the engine adds sizes up in 32 bits unchecked.

use std::collections::HashMap;

use wasmparser::component_types::{
    ComponentAnyTypeId as Id, ComponentDefinedType as Defined, ComponentEntityType, ComponentValType,
};
use wasmparser::types::TypesRef;

use super::unsupported;
use crate::Result;

/// A scalar, a pointer or a tag takes at most 16 bytes with its padding, so this many stay within 1 GiB.
const MAX_PARTS: u64 = 1 << 26;

/// For each type that was seen, how many scalars, pointers and tags one value holds in place.
#[derive(Default)]
pub(super) struct TypeSizes(HashMap<Id, u64>);

impl TypeSizes {
    /// Checks the last `count` types of a component, with all that they are made of.
    pub fn check_last(&mut self, count: u32, types: TypesRef<'_>) -> Result<()> {
        let end = types.component_type_count();
        (end - count..end).try_for_each(|index| self.parts(types.component_any_type_at(index), types).map(drop))
    }

    /// The validator has bounded the depth.
    fn parts(&mut self, id: Id, types: TypesRef<'_>) -> Result<u64> {
        if let Some(known) = self.0.get(&id) {
            return Ok(*known);
        }
        let parts = match id {
            Id::Resource(_) => 1,
            Id::Defined(id) => self.of_value(&types[id], types)?,
            Id::Func(id) => self.sum(types[id].params.iter().map(|(_, ty)| ty).chain(&types[id].result), types)?,
            Id::Instance(id) => self.of_items(types[id].exports.values().map(|item| &item.ty), types)?,
            Id::Component(id) => {
                let items = types[id].imports.values().chain(types[id].exports.values());
                self.of_items(items.map(|item| &item.ty), types)?
            }
        };
        if parts > MAX_PARTS {
            return Err(unsupported(format_args!("has a type with more than {MAX_PARTS} items in fixed-length lists")));
        }
        self.0.insert(id, parts);
        Ok(parts)
    }

    fn of_value(&mut self, ty: &Defined, types: TypesRef<'_>) -> Result<u64> {
        match ty {
            Defined::FixedLengthList { element, length, .. } => Ok(self.sum([element], types)? * u64::from(*length)),
            Defined::Record(record) => self.sum(record.fields.values(), types),
            Defined::Tuple(tuple) => self.sum(&tuple.types, types),
            Defined::Variant(variant) => Ok(1 + self.sum(variant.cases.values().flat_map(|case| &case.ty), types)?),
            Defined::Option { ty, .. } => Ok(1 + self.sum([ty], types)?),
            Defined::Result { ok, err, .. } => Ok(1 + self.sum(ok.iter().chain(err), types)?),
            Defined::List { element, .. } => self.sum([element], types).map(|_| 1),
            Defined::Map { key, value, .. } => self.sum([key, value], types).map(|_| 1),
            Defined::Future { ty, .. } | Defined::Stream { ty, .. } => self.sum(ty, types).map(|_| 1),
            Defined::Primitive(_) | Defined::Flags(_) | Defined::Enum(_) | Defined::Own(_) | Defined::Borrow(_) => {
                Ok(1)
            }
        }
    }

    fn sum<'a>(&mut self, all: impl IntoIterator<Item = &'a ComponentValType>, types: TypesRef<'_>) -> Result<u64> {
        let parts = all.into_iter().map(|ty| match ty {
            ComponentValType::Primitive(_) => Ok(1),
            ComponentValType::Type(id) => self.parts((*id).into(), types),
        });
        parts.sum()
    }

    fn of_items<'a>(
        &mut self,
        items: impl Iterator<Item = &'a ComponentEntityType>,
        types: TypesRef<'_>,
    ) -> Result<u64> {
        for item in items {
            match *item {
                ComponentEntityType::Func(id) => self.parts(id.into(), types)?,
                ComponentEntityType::Instance(id) => self.parts(id.into(), types)?,
                ComponentEntityType::Component(id) => self.parts(id.into(), types)?,
                ComponentEntityType::Type { referenced, .. } => self.parts(referenced, types)?,
                ComponentEntityType::Module(_) | ComponentEntityType::Value(_) => 0,
            };
        }
        Ok(0)
    }
}
