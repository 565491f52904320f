//! How the canonical ABI lays a value out: in memory, and flat, as the arguments of a core function.

use super::{Int, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub size: usize,
    pub align: usize,
    /// Core values in the flat form.
    pub slots: usize,
    /// Whether it can hold a string, a list or a handle.
    pub has_pointers: bool,
}

impl Layout {
    pub const EMPTY: Self = Self { size: 0, align: 1, slots: 0, has_pointers: false };
    const POINTER: Self = Self { size: 8, align: 4, slots: 2, has_pointers: true };
    const HANDLE: Self = Self { has_pointers: true, ..Self::scalar(4) };

    const fn scalar(size: usize) -> Self {
        Self { size, align: size, slots: 1, ..Self::EMPTY }
    }

    /// Of an integer with at least this many bits.
    pub fn bits(count: usize) -> Self {
        Self::scalar(count.div_ceil(8).max(1).next_power_of_two())
    }

    /// Adds a field to a record, and returns its offset. [`Layout::padded`] finishes the record.
    pub fn append(&mut self, field: Self) -> usize {
        let offset = self.size.next_multiple_of(field.align);
        (self.size, self.align) = (offset + field.size, self.align.max(field.align));
        (self.slots, self.has_pointers) = (self.slots + field.slots, self.has_pointers || field.has_pointers);
        offset
    }

    pub fn padded(self) -> Self {
        Self { size: self.size.next_multiple_of(self.align), ..self }
    }

    /// Room for either.
    pub fn union(self, other: Self) -> Self {
        Self {
            size: self.size.max(other.size),
            align: self.align.max(other.align),
            slots: self.slots.max(other.slots),
            has_pointers: self.has_pointers || other.has_pointers,
        }
    }
}

/// A type with a tag, and perhaps a payload after it.
pub(crate) struct Tagged<'a> {
    ty: &'a Type,
    pub count: usize,
    pub tag_size: usize,
    pub payload_at: usize,
}

impl<'a> Tagged<'a> {
    pub fn tag_layout(count: usize) -> Layout {
        Layout::bits((usize::BITS - count.saturating_sub(1).leading_zeros()) as usize)
    }

    pub fn payload(&self, case: usize) -> Option<&'a Type> {
        match self.ty {
            Type::Option(inner, _) => (case == 1).then_some(inner),
            Type::Enum(cases) | Type::Variant(cases) | Type::Result(cases) => cases[case].ty.as_ref(),
            _ => unreachable!("no other type is tagged"),
        }
    }

    /// The case of a value, with its payload. `None` if there is no such case.
    #[expect(clippy::type_complexity, reason = "it is taken apart at once")]
    pub fn read<'b>(&self, bytes: &'b [u8]) -> Option<(usize, Option<(&'a Type, &'b [u8])>)> {
        let case = Some(number(&bytes[..self.tag_size]) as usize).filter(|case| *case < self.count)?;
        Some((case, self.payload(case).map(|ty| (ty, &bytes[self.payload_at..][..ty.layout().size]))))
    }
}

/// Up to eight bytes, the lowest first.
#[inline]
pub(crate) fn number(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(bytes.try_into().expect("a scalar has 1, 2, 4 or 8 bytes")),
    }
}

#[inline]
pub(crate) fn put_number(bytes: &mut [u8], number: u64) {
    match bytes.len() {
        1 => bytes[0] = number as u8,
        2 => bytes.copy_from_slice(&(number as u16).to_le_bytes()),
        4 => bytes.copy_from_slice(&(number as u32).to_le_bytes()),
        _ => bytes.copy_from_slice(&number.to_le_bytes()),
    }
}

impl Type {
    #[inline]
    pub fn layout(&self) -> Layout {
        match self {
            Self::Bool | Self::Int(Int::U8 | Int::S8) => Layout::scalar(1),
            Self::Int(Int::U16 | Int::S16) => Layout::scalar(2),
            Self::Int(Int::U32 | Int::S32) | Self::F32 | Self::Char => Layout::scalar(4),
            Self::Int(Int::U64 | Int::S64) | Self::F64 => Layout::scalar(8),
            Self::String | Self::Bytes | Self::Json | Self::List(_) | Self::Map(_) => Layout::POINTER,
            Self::Handle(_) => Layout::HANDLE,
            Self::Tuple(fields) | Self::Record(fields) => fields.layout,
            Self::Enum(cases) | Self::Variant(cases) | Self::Result(cases) => cases.layout,
            Self::Flags(flags) => flags.layout,
            Self::Option(_, layout) | Self::Array(.., layout) => *layout,
        }
    }

    /// Whether free-form JSON is anywhere within it.
    pub fn has_json(&self) -> bool {
        self.contains(|ty| matches!(ty, Self::Json))
    }

    pub fn has_handles(&self) -> bool {
        self.contains(|ty| matches!(ty, Self::Handle(_)))
    }

    fn contains(&self, is_wanted: fn(&Self) -> bool) -> bool {
        let contains = |ty: &Self| ty.contains(is_wanted);
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Array(inner, ..) | Self::Option(inner, _) => contains(inner),
            Self::Tuple(fields) | Self::Record(fields) => fields.iter().any(|field| contains(&field.ty)),
            Self::Variant(cases) | Self::Result(cases) => cases.iter().flat_map(|case| &case.ty).any(contains),
            other => is_wanted(other),
        }
    }

    pub(super) fn repeated(self, length: usize) -> Self {
        let Layout { size, slots, .. } = self.layout();
        let layout = Layout { size: size.saturating_mul(length), slots: slots.saturating_mul(length), ..self.layout() };
        Self::Array(Box::new(self), length, layout)
    }

    pub fn optional(self) -> Self {
        let mut layout = Layout::scalar(1);
        layout.append(self.layout());
        Self::Option(Box::new(self), layout.padded())
    }

    pub fn tagged(&self) -> Option<Tagged<'_>> {
        let (count, payload_at) = match self {
            Self::Option(inner, _) => (2, inner.layout().align),
            Self::Enum(cases) | Self::Variant(cases) | Self::Result(cases) => (cases.len(), cases[0].offset),
            _ => return None,
        };
        Some(Tagged { ty: self, count, tag_size: Tagged::tag_layout(count).size, payload_at })
    }

    /// From the form in memory. Each slot is the bits of its core value, with zeros above. `pointer` gets each
    /// string, list or handle, and returns its slots as one number.
    pub fn flatten<E>(
        &self,
        bytes: &[u8],
        slots: &mut [u64],
        pointer: &mut impl FnMut(&Self, &[u8]) -> Result<u64, E>,
    ) -> Result<(), E> {
        match self {
            Self::Tuple(fields) | Self::Record(fields) => {
                let mut slots = slots;
                for field in fields.iter() {
                    let own = slots.split_off_mut(..field.ty.layout().slots).expect("the layout has counted them");
                    field.ty.flatten(field.within(bytes), own, pointer)?;
                }
            }
            Self::String | Self::Bytes | Self::Json | Self::List(_) | Self::Map(_) => {
                let both = pointer(self, bytes)?;
                (slots[0], slots[1]) = (both & u64::from(u32::MAX), both >> 32);
            }
            Self::Array(item, ..) => {
                let layout = item.layout();
                for (bytes, slots) in bytes.chunks_exact(layout.size).zip(slots.chunks_exact_mut(layout.slots)) {
                    item.flatten(bytes, slots, pointer)?;
                }
            }
            Self::Handle(_) => slots[0] = pointer(self, bytes)?,
            Self::Int(Int::S8) => slots[0] = u64::from(bytes[0] as i8 as u32),
            Self::Int(Int::S16) => slots[0] = u64::from(number(bytes) as i16 as u32),
            _ => match self.tagged().and_then(|tagged| tagged.read(bytes)) {
                None => slots[0] = number(bytes),
                Some((case, payload)) => {
                    slots[0] = case as u64;
                    payload.map(|(ty, bytes)| ty.flatten(bytes, &mut slots[1..], pointer)).transpose()?;
                }
            },
        }
        Ok(())
    }

    /// The other way, for slots whose upper halves may hold anything. `None` for a case that does not exist.
    pub fn unflatten(&self, slots: &[u64], bytes: &mut [u8]) -> Option<()> {
        match (self, self.tagged()) {
            (Self::Tuple(fields) | Self::Record(fields), _) => {
                let mut slots = slots;
                for field in fields.iter() {
                    let layout = field.ty.layout();
                    field.ty.unflatten(slots.split_off(..layout.slots)?, &mut bytes[field.offset..][..layout.size])?;
                }
            }
            (Self::String | Self::Bytes | Self::Json | Self::List(_) | Self::Map(_), _) => {
                put_number(bytes, slots[0] & u64::from(u32::MAX) | slots[1] << 32);
            }
            (Self::Array(item, ..), _) => {
                let layout = item.layout();
                for (bytes, slots) in bytes.chunks_exact_mut(layout.size).zip(slots.chunks_exact(layout.slots)) {
                    item.unflatten(slots, bytes)?;
                }
            }
            (Self::Bool, _) => bytes[0] = (slots[0] as u32 != 0).into(),
            (_, Some(tagged)) => {
                let case = Some(slots[0] as u32 as usize).filter(|case| *case < tagged.count)?;
                put_number(&mut bytes[..tagged.tag_size], case as u64);
                if let Some(ty) = tagged.payload(case) {
                    ty.unflatten(&slots[1..], &mut bytes[tagged.payload_at..][..ty.layout().size])?;
                }
            }
            _ => put_number(bytes, slots[0]),
        }
        Some(())
    }
}
