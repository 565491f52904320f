//! A value that was copied out of a guest, so that the host can read it after the guest has gone on.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Serialize, Serializer};

use super::encode::{WIDE_INTEGER, serialize};
use super::layout::number;
use super::{Allowance, Encoding, HandleNames, Memory, NO_CASE, SMALL, Type};
use crate::JsonText;
use crate::fault::Fault;

/// About what a number takes as an object of another language. A string, a list or a record takes a few of these.
const OBJECT: usize = 32;
/// How many times its text free-form JSON can take as objects.
const JSON_GROWTH: usize = 24;
/// How many times the limit on its bytes a value may take as objects.
const MOST_GROWTH: usize = 4;

/// An operation's output or a host function's arguments, checked and still in the guest's layout.
///
/// It serializes as `docs/values.md` says. A format that is not human-readable gets native bytes, floats and integers.
#[derive(Default)]
pub struct GuestValue {
    ty: Option<Arc<Type>>,
    /// Whether the type is a `result`, and the value only its `ok` case.
    is_unwrapped: bool,
    /// The value's own bytes, and after them all that it points to.
    bytes: Vec<u8>,
    handles: Option<HandleNames>,
    weight: usize,
}

impl GuestValue {
    /// A `u64` or an `s64` is serialized as a newtype of this name, for languages that have a type of their own for it.
    pub const WIDE_INTEGER: &str = WIDE_INTEGER;

    /// About the bytes that it takes as a tree of objects. That is at most four times the limit on its size.
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Whether free-form JSON of so many bytes is within what `limit` allows a value.
    pub fn admits_json(bytes: usize, limit: usize) -> bool {
        bytes.saturating_mul(JSON_GROWTH) <= limit.saturating_mul(MOST_GROWTH)
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// `own` are the value's own bytes. Nothing in them or in `memory` is trusted.
    pub(crate) fn copy(
        ty: &Arc<Type>,
        own: &[u8],
        memory: Memory<'_>,
        limit: usize,
        allowance: Allowance<'_>,
    ) -> Result<Self, Fault> {
        let mut copies = Copies::default();
        copies.add(ty, own, memory, limit, allowance)?;
        let Copies { bytes, weight, .. } = copies;
        Ok(Self { ty: Some(ty.clone()), is_unwrapped: false, bytes, handles: memory.handles.cloned(), weight })
    }

    /// A `list<u8>` of less than 4 GiB.
    pub(crate) fn of_bytes(content: &[u8]) -> Self {
        static BYTES: LazyLock<Arc<Type>> = LazyLock::new(|| Arc::new(Type::Bytes));
        let bytes = [&(8 | (content.len() as u64) << 32).to_le_bytes(), content].concat();
        Self { ty: Some(BYTES.clone()), weight: 2 * OBJECT + content.len(), bytes, ..Self::default() }
    }

    pub(crate) fn unwrapped(self) -> Self {
        Self { is_unwrapped: true, ..self }
    }
}

impl Serialize for GuestValue {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut value = self.ty.as_deref().map(|ty| (ty, &self.bytes[..ty.layout().size]));
        if self.is_unwrapped {
            value = value.and_then(|(ty, bytes)| ty.tagged()?.read(bytes)?.1);
        }
        serialize(value, Memory { handles: self.handles.as_ref(), ..Memory::new(&self.bytes, Encoding::Utf8) }, out)
    }
}

impl fmt::Debug for GuestValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Checked copies of a guest's values, in one memory.
#[derive(Default)]
pub(crate) struct Copies {
    pub bytes: Vec<u8>,
    weight: usize,
    allowed: usize,
}

impl Copies {
    /// Returns the copy's own bytes. `limit` is on all copies together.
    pub fn add(
        &mut self,
        ty: &Type,
        own: &[u8],
        memory: Memory<'_>,
        limit: usize,
        allowance: Allowance<'_>,
    ) -> Result<&[u8], Fault> {
        // Its pointers have 32 bits.
        let (Self { bytes, weight, allowed }, limit) = (std::mem::take(self), limit.min(u32::MAX as usize));
        let mut copier = Copier { memory, bytes, weight, allowed: allowed.max(SMALL), limit, allowance };
        let address = copier.append(own, ty.layout().align)?;
        copier.complete(ty, address)?;
        *self = Self { bytes: copier.bytes, weight: copier.weight, allowed: copier.allowed };
        Ok(&self.bytes[address..][..own.len()])
    }
}

struct Copier<'a> {
    memory: Memory<'a>,
    bytes: Vec<u8>,
    weight: usize,
    /// The length up to which the allowance has been asked.
    allowed: usize,
    limit: usize,
    allowance: Allowance<'a>,
}

fn malformed(problem: &str) -> Fault {
    Fault::Malformed(problem.into())
}

impl Copier<'_> {
    fn weigh(&mut self, bytes: usize) -> Result<(), Fault> {
        self.weight = self.weight.saturating_add(bytes);
        match self.limit.saturating_mul(MOST_GROWTH) {
            most if self.weight > most => Err(Fault::too_many_objects(most)),
            _ => Ok(()),
        }
    }

    /// Returns the address of the copy.
    fn append(&mut self, bytes: &[u8], align: usize) -> Result<usize, Fault> {
        let address = self.bytes.len().next_multiple_of(align);
        let end = address + bytes.len();
        if end > self.limit {
            return Err(Fault::output_too_large(self.limit));
        }
        if end > self.allowed {
            (self.allowance)(end + SMALL - self.allowed).map_err(Fault::Clean)?;
            self.allowed = end + SMALL;
        }
        self.bytes.reserve(bytes.len() + 256);
        self.bytes.resize(address, 0);
        self.bytes.extend_from_slice(bytes);
        Ok(address)
    }

    fn pointer(&self, at: usize) -> (usize, usize) {
        (number(&self.bytes[at..][..4]) as usize, number(&self.bytes[at + 4..][..4]) as usize)
    }

    fn point(&mut self, at: usize, address: usize, length: usize) {
        self.bytes[at..][..8].copy_from_slice(&(address as u64 | (length as u64) << 32).to_le_bytes());
    }

    /// Checks the value whose own bytes have been copied to `at`, and copies what it points to.
    fn complete(&mut self, ty: &Type, at: usize) -> Result<(), Fault> {
        self.weigh(OBJECT)?;
        match ty {
            Type::Bool | Type::Int(_) | Type::F32 | Type::F64 => Ok(()),
            Type::Char => char::from_u32(number(&self.bytes[at..][..4]) as u32)
                .map(drop)
                .ok_or_else(|| malformed("a char is invalid")),
            Type::String | Type::Json => self.text(at, matches!(ty, Type::Json)),
            Type::Handle(_) => self.weigh(3 * OBJECT),
            Type::Bytes => self.list(at, None),
            Type::List(item) | Type::Map(item) => self.list(at, Some(item)),
            Type::Array(item, length, _) => self.items(item, at, *length),
            Type::Tuple(fields) | Type::Record(fields) => {
                self.weigh(4 * OBJECT)?;
                fields.iter().try_for_each(|field| {
                    self.weigh(field.name.len())?;
                    self.complete(&field.ty, at + field.offset)
                })
            }
            Type::Flags(flags) => self.weigh(flags.names().map(|name| OBJECT + name.len()).sum()),
            Type::Enum(_) | Type::Variant(_) | Type::Result(_) | Type::Option(..) => {
                let tagged = ty.tagged().expect("it has cases");
                let (case, payload) = tagged.read(&self.bytes[at..]).ok_or_else(|| malformed(NO_CASE))?;
                let payload = payload.map(|(ty, _)| ty);
                if let Type::Enum(cases) | Type::Variant(cases) | Type::Result(cases) = ty {
                    self.weigh(cases[case].name.len() + payload.map_or(0, |_| 4 * OBJECT))?;
                }
                payload.map_or(Ok(()), |ty| self.complete(ty, at + tagged.payload_at))
            }
        }
    }

    fn text(&mut self, at: usize, is_json: bool) -> Result<(), Fault> {
        let (address, length) = self.pointer(at);
        // Before it is read, so that a huge one costs no work.
        let units = (length & i32::MAX as usize).min(self.memory.bytes.len());
        if units > self.limit - self.bytes.len() {
            return Err(Fault::output_too_large(self.limit));
        }
        self.weigh(OBJECT + units * if is_json { JSON_GROWTH } else { 1 })?;
        let text = self.memory.text(address, length).map_err(malformed)?;
        if is_json {
            JsonText::parse(&text)
                .map_err(|cause| Fault::Malformed(format!("its `json-text` is not JSON: {cause}")))?;
        }
        let address = self.append(text.as_bytes(), 1)?;
        self.point(at, address, text.len());
        Ok(())
    }

    /// Without an `item` it is bytes.
    fn list(&mut self, at: usize, item: Option<&Type>) -> Result<(), Fault> {
        let ((address, count), layout) = (self.pointer(at), item.unwrap_or(&Type::Bool).layout());
        let items = self.memory.slice(address, count.saturating_mul(layout.size), layout.align).map_err(malformed)?;
        let address = self.append(items, layout.align)?;
        self.point(at, address, count);
        match item {
            None => self.weigh(OBJECT + count),
            Some(item) => self.items(item, address, count),
        }
    }

    fn items(&mut self, item: &Type, at: usize, count: usize) -> Result<(), Fault> {
        let size = item.layout().size;
        match item {
            Type::Bool | Type::Int(_) | Type::F32 | Type::F64 => self.weigh(OBJECT * (count + 1)),
            _ => (0..count).try_for_each(|index| self.complete(item, at + index * size)),
        }
    }
}
