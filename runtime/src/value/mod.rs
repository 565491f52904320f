//! WIT values as JSON and CBOR. `docs/values.md` states the mapping.

mod allowance;
mod decode;
mod display;
mod encode;
mod guest_value;
mod handles;
mod host_value;
mod image;
mod layout;
mod pipes;
mod reflect;
mod schema;
mod tree;
mod ty;

pub(crate) use allowance::{Allowance, SMALL, UNCOUNTED};
pub(crate) use decode::{MAX_IMAGE, decode};
pub(crate) use encode::{Encoding, HandleNames, Memory, NO_CASE, encode};
pub(crate) use guest_value::Copies;
pub use guest_value::GuestValue;
pub use host_value::HostValue;
pub(crate) use image::{Destination, Image};
pub(crate) use layout::{Layout, number};
pub(crate) use pipes::{Pipe, Piped};
pub(crate) use reflect::{Reflector, Signature, Unmappable};
pub(crate) use ty::{HandleType, Int, Members, Type, snake_case};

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
