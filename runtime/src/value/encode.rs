//! Writes a value straight from a guest's memory, trusts nothing in it, and stops at the size limit.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use base64::display::Base64Display;
use serde::ser::{Error as _, SerializeTuple};
use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use super::layout::number;
use super::{Allowance, Format, Int, MAX_SAFE_INTEGER, SMALL, Type, UNCOUNTED};
use crate::fault::Fault;
use crate::{Error, JsonText};

/// A guest's memory, and how it spells strings.
#[derive(Clone, Copy)]
pub(crate) struct Memory<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub handles: Option<&'a HandleNames>,
}

/// The handles that the caller gets, by the numbers that stand for them in a value.
pub(crate) type HandleNames = Arc<BTreeMap<u32, Box<str>>>;

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Utf8,
    Utf16,
    /// Latin-1, or UTF-16 where the length has its highest bit set.
    Either,
}

impl<'a> Memory<'a> {
    pub const EMPTY: Self = Self::new(&[], Encoding::Utf8);

    pub const fn new(bytes: &'a [u8], encoding: Encoding) -> Self {
        Self { bytes, encoding, handles: None }
    }

    pub fn slice(self, address: usize, size: usize, align: usize) -> Result<&'a [u8], &'static str> {
        let bytes = self.bytes.get(address..).and_then(|rest| rest.get(..size)).ok_or("a pointer is out of bounds")?;
        if address & (align - 1) == 0 { Ok(bytes) } else { Err("a pointer is not aligned") }
    }

    #[inline]
    pub(super) fn text(self, address: usize, length: usize) -> Result<Cow<'a, str>, &'static str> {
        const WIDE: usize = 1 << 31;
        let units = match self.encoding {
            Encoding::Utf8 => {
                let text = str::from_utf8(self.slice(address, length, 1)?);
                return text.map(Cow::Borrowed).map_err(|_| "a string is invalid utf-8");
            }
            Encoding::Either if length & WIDE == 0 => {
                return Ok(self.slice(address, length, 2)?.iter().copied().map(char::from).collect());
            }
            Encoding::Either => length ^ WIDE,
            Encoding::Utf16 => length,
        };
        let units = self.slice(address, units.saturating_mul(2), 2)?.chunks_exact(2).map(|unit| number(unit) as u16);
        char::decode_utf16(units).collect::<Result<_, _>>().map_err(|_| "a string is invalid utf-16")
    }
}

/// Encodes a value, given with its own bytes, or `null` for none, in at most `limit` bytes.
pub(crate) fn encode(
    value: Option<(&Type, &[u8])>,
    memory: Memory<'_>,
    format: Format,
    limit: usize,
    allowance: Allowance<'_>,
) -> Result<Vec<u8>, Fault> {
    let budget = Budget { allowance, refusal: Cell::new(None) };
    let source = Source { memory, unread: Cell::new(Some(limit.saturating_mul(2))), copied: 0.into(), budget: &budget };
    let value = value.map(|(ty, bytes)| Typed { ty, bytes, source: &source });
    let mut sink = Sink { bytes: Vec::new(), allowed: limit.min(SMALL), limit, full: false, budget: &budget };
    let written = match format {
        Format::Json => write_json(value.as_ref(), &mut sink).map_err(|cause| cause.to_string()),
        Format::Cbor => ciborium::into_writer(&value, &mut sink).map_err(|cause| cause.to_string()),
    };
    match (written, budget.refusal.take()) {
        (Ok(()), _) => Ok(sink.bytes),
        (Err(_), Some(refusal)) => Err(Fault::Clean(refusal)),
        (Err(_), None) if sink.full || source.unread.get().is_none() => Err(Fault::output_too_large(limit)),
        (Err(cause), None) => Err(Fault::Malformed(cause)),
    }
}

/// Gives a value that is known to be sound, and of a bounded size, to any serializer.
pub(super) fn serialize<S: Serializer>(
    value: Option<(&Type, &[u8])>,
    memory: Memory<'_>,
    out: S,
) -> Result<S::Ok, S::Error> {
    let budget = Budget { allowance: UNCOUNTED, refusal: Cell::new(None) };
    let source = Source { memory, unread: Cell::new(Some(usize::MAX)), copied: 0.into(), budget: &budget };
    value.map(|(ty, bytes)| Typed { ty, bytes, source: &source }).serialize(out)
}

/// Keeps the allowance's refusal, since serde's errors carry only text.
struct Budget<'a> {
    allowance: Allowance<'a>,
    refusal: Cell<Option<Error>>,
}

impl Budget<'_> {
    fn take(&self, bytes: usize) -> Result<(), &'static str> {
        (self.allowance)(bytes).map_err(|refusal| {
            self.refusal.set(Some(refusal));
            "refused"
        })
    }
}

/// Lists and records are written here, since a field's name needs no escaping.
fn write_json(value: Option<&Typed<'_>>, out: &mut Sink<'_>) -> io::Result<()> {
    match value {
        Some(list @ Typed { ty: Type::List(ty), .. }) => {
            out.write_all(b"[")?;
            for (index, item) in list.items(ty).map_err(io::Error::other)?.chunks_exact(ty.layout().size).enumerate() {
                if index > 0 {
                    out.write_all(b",")?;
                }
                write_json_item(list.with(ty, item), out)?;
            }
            out.write_all(b"]")
        }
        Some(record @ Typed { ty: Type::Record(fields), bytes, .. }) => {
            out.write_all(b"{")?;
            for (index, field) in fields.iter().enumerate() {
                if index > 0 {
                    out.write_all(b",")?;
                }
                out.write_all(b"\"")?;
                out.write_all(field.name.as_bytes())?;
                out.write_all(b"\":")?;
                write_json_item(record.with(&field.ty, field.within(bytes)), out)?;
            }
            out.write_all(b"}")
        }
        other => Ok(serde_json::to_writer(out, &other)?),
    }
}

/// The commonest scalars go straight to serde_json's writers.
#[inline(always)]
fn write_json_item(item: Typed<'_>, out: &mut Sink<'_>) -> io::Result<()> {
    match item.ty {
        Type::Int(Int::U8 | Int::U16 | Int::U32) => CompactFormatter.write_u32(out, number(item.bytes) as u32),
        Type::Int(Int::S32) => CompactFormatter.write_i32(out, number(item.bytes) as i32),
        Type::F64 if f64::from_bits(number(item.bytes)).is_finite() => {
            CompactFormatter.write_f64(out, f64::from_bits(number(item.bytes)))
        }
        Type::String => Ok(serde_json::to_writer(out, &item.text().map_err(io::Error::other)?)?),
        _ => write_json(Some(&item), out),
    }
}

struct Sink<'a> {
    bytes: Vec<u8>,
    /// The length up to which nothing more need be checked.
    allowed: usize,
    limit: usize,
    full: bool,
    budget: &'a Budget<'a>,
}

impl Sink<'_> {
    #[cold]
    fn allow(&mut self, more: usize) -> io::Result<()> {
        if more > self.limit - self.bytes.len() {
            self.full = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let next = (self.bytes.len() + more).saturating_add(SMALL).min(self.limit);
        self.budget.take(next - std::mem::replace(&mut self.allowed, next)).map_err(io::Error::other)
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.allowed - self.bytes.len() {
            self.allow(bytes.len())?;
        }
        if bytes.len() > self.bytes.capacity() - self.bytes.len() {
            // With some to spare, or the few bytes after a large value would have it all moved.
            self.bytes.reserve(bytes.len() + 256);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Source<'a> {
    memory: Memory<'a>,
    /// The text that may still be read. It bounds the work on strings that are far longer than their output,
    /// which JSON with white space can be.
    unread: Cell<Option<usize>>,
    /// The most memory that was asked for to copy one text.
    copied: Cell<usize>,
    budget: &'a Budget<'a>,
}

#[derive(Clone, Copy)]
struct Typed<'a> {
    ty: &'a Type,
    bytes: &'a [u8],
    source: &'a Source<'a>,
}

impl<'a> Typed<'a> {
    fn with(self, ty: &'a Type, bytes: &'a [u8]) -> Self {
        Self { ty, bytes, ..self }
    }

    fn pointer(self) -> (usize, usize) {
        (number(&self.bytes[..4]) as usize, number(&self.bytes[4..]) as usize)
    }

    #[inline]
    fn text(self) -> Result<Cow<'a, str>, &'static str> {
        let (Source { memory, unread, copied, budget }, (address, length)) = (self.source, self.pointer());
        let size = (length & i32::MAX as usize).min(memory.bytes.len());
        unread.set(unread.get().and_then(|unread| unread.checked_sub(size)));
        unread.get().ok_or("too much text")?;
        // Only a plain string in UTF-8 is written from where it lies. JSON is copied twice, and other text widens.
        if size > 4096 && !matches!((self.ty, memory.encoding), (Type::String, Encoding::Utf8)) {
            let needed = copied.get().max(size * if let Encoding::Utf8 = memory.encoding { 2 } else { 9 });
            budget.take(needed - copied.replace(needed))?;
        }
        memory.text(address, length)
    }

    fn items(self, ty: &Type) -> Result<&'a [u8], &'static str> {
        let ((address, count), layout) = (self.pointer(), ty.layout());
        self.source.memory.slice(address, count.saturating_mul(layout.size), layout.align)
    }

    fn integer(self, int: Int) -> i128 {
        let (bits, unused) = (number(self.bytes), 64 - 8 * self.bytes.len());
        if int.range().0 < 0 { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (json, bytes, wrong) = (out.is_human_readable(), self.bytes, S::Error::custom::<&str>);
        match self.ty {
            Type::Bool => out.serialize_bool(bytes[0] != 0),
            Type::Int(int) => match self.integer(*int) {
                large if json && large.unsigned_abs() > MAX_SAFE_INTEGER.into() => out.collect_str(&large),
                wide if !json && matches!(int, Int::U64) => out.serialize_newtype_struct(WIDE_INTEGER, &(wide as u64)),
                wide if !json && matches!(int, Int::S64) => out.serialize_newtype_struct(WIDE_INTEGER, &(wide as i64)),
                negative @ ..0 => out.serialize_i64(negative as i64),
                other => out.serialize_u64(other as u64),
            },
            Type::F32 => match f32::from_bits(number(bytes) as u32) {
                odd if json && !odd.is_finite() => out.serialize_str(non_finite(odd.into())),
                float => out.serialize_f32(float),
            },
            Type::F64 => match f64::from_bits(number(bytes)) {
                odd if json && !odd.is_finite() => out.serialize_str(non_finite(odd)),
                float => out.serialize_f64(float),
            },
            Type::Char => {
                out.serialize_char(char::from_u32(number(bytes) as u32).ok_or_else(|| wrong("a char is invalid"))?)
            }
            Type::Handle(_) => {
                let name = self.source.memory.handles.and_then(|names| names.get(&(number(bytes) as u32)));
                out.serialize_str(name.ok_or_else(|| wrong("a handle is unknown"))?)
            }
            Type::String => out.serialize_str(&self.text().map_err(wrong)?),
            Type::Json => JsonText::parse(&self.text().map_err(wrong)?)
                .map_err(|cause| S::Error::custom(format_args!("its `json-text` is not JSON: {cause}")))?
                .serialize(out),
            Type::Bytes => match self.items(&Type::Bool).map_err(wrong)? {
                bytes if json => {
                    out.collect_str(&Base64Display::new(bytes, &base64::engine::general_purpose::STANDARD))
                }
                bytes => out.serialize_bytes(bytes),
            },
            Type::List(ty) | Type::Map(ty) => {
                let items = self.items(ty).map_err(wrong)?.chunks_exact(ty.layout().size);
                match self.ty.object_entry() {
                    Some(both) => out.collect_map(
                        items.map(|entry| <(_, _)>::from(both.map(|part| self.with(&part.ty, part.within(entry))))),
                    ),
                    None => out.collect_seq(items.map(|item| self.with(ty, item))),
                }
            }
            Type::Array(ty, ..) => {
                out.collect_seq(bytes.chunks_exact(ty.layout().size).map(|item| self.with(ty, item)))
            }
            Type::Tuple(fields) => {
                let mut tuple = out.serialize_tuple(fields.len())?;
                fields
                    .iter()
                    .try_for_each(|field| tuple.serialize_element(&self.with(&field.ty, field.within(bytes))))?;
                tuple.end()
            }
            Type::Record(fields) => {
                out.collect_map(fields.iter().map(|field| (&field.name, self.with(&field.ty, field.within(bytes)))))
            }
            Type::Flags(flags) => {
                let set = flags.names().enumerate().filter(|(bit, _)| number(bytes) >> bit & 1 == 1);
                // Collected, since CBOR wants their number first.
                out.collect_seq(Vec::from_iter(set.map(|(_, name)| name)))
            }
            Type::Enum(_) | Type::Variant(_) | Type::Result(_) | Type::Option(..) => {
                let (case, payload) = self.ty.tagged().and_then(|it| it.read(bytes)).ok_or_else(|| wrong(NO_CASE))?;
                match (self.ty, payload.map(|(ty, bytes)| self.with(ty, bytes))) {
                    (Type::Enum(cases) | Type::Variant(cases), None) => out.serialize_str(&cases[case].name),
                    (Type::Variant(cases) | Type::Result(cases), payload) => {
                        out.collect_map([(&cases[case].name, payload)])
                    }
                    (_, Some(inner @ Self { ty: Type::Option(..), .. })) => out.collect_map([("some", inner)]),
                    (_, inner) => inner.serialize(out),
                }
            }
        }
    }
}

pub(super) const WIDE_INTEGER: &str = "WideInteger";
pub(crate) const NO_CASE: &str = "a tag names no case";

fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}
