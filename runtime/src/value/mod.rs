//! WIT values as JSON and CBOR. `docs/values.md` states the mapping.

mod decode;
mod display;
mod encode;
mod json_text;
mod schema;
mod ty;

pub(crate) use decode::{Decoded, decode};
pub(crate) use encode::encode;
pub use json_text::JsonText;
pub(crate) use ty::{Int, Members, Reflector, Type, Unmappable, snake_case};

/// The largest integer that a double, and so a browser, tells from the next.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// How a call's input and output are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// JSON text in UTF-8.
    Json,
    /// CBOR, with native bytes, floats and 64-bit integers.
    Cbor,
}

/// A value that is known to fit its [`Type`], and is read only beside it.
#[derive(Debug)]
pub(crate) enum Value {
    Bool(bool),
    Int(i128),
    F32(f32),
    F64(f64),
    Char(char),
    /// A string, or the text of a `json`.
    String(String),
    Bytes(Vec<u8>),
    /// The items of a list or tuple, or a record's fields in their declared order.
    Items(Vec<Value>),
    /// A case of an enum, variant or result, by position.
    Case(usize, Option<Box<Value>>),
    Option(Option<Box<Value>>),
    /// The positions of the flags that are set.
    Flags(Vec<usize>),
}
