//! From a result in a guest's memory to its encoding, or to the error for its `err` case.

use std::borrow::Cow;

use witcell_error::text::clip;

use super::abi::Found;
use crate::fault::Fault;
use crate::value::{Allowance, Encoding, HandleNames, Memory, NO_CASE, Type, encode};
use crate::{Error, ErrorCode, Format, JsonText, Reservation};

/// A result in the canonical layout, in a memory of the host's.
pub(super) struct Copied {
    pub memory: Vec<u8>,
    pub own: Vec<u8>,
    pub handles: Option<HandleNames>,
    pub _reservation: Reservation,
}

impl Copied {
    pub fn memory(&self) -> Memory<'_> {
        Memory { handles: self.handles.as_ref(), ..Memory::new(&self.memory, Encoding::Utf8) }
    }
}

pub(super) fn own_bytes<'a>(ty: &Type, memory: Memory<'a>, found: Found<'a>) -> Result<Cow<'a, [u8]>, Fault> {
    let (layout, malformed) = (ty.layout(), |problem: &str| Fault::Malformed(problem.into()));
    let unflatten = |slots: &[u64]| {
        let mut bytes = vec![0; layout.size];
        ty.unflatten(slots, &mut bytes).map(|()| bytes.into()).ok_or_else(|| malformed(NO_CASE))
    };
    match found {
        Found::Stored(bytes) => Ok(bytes.into()),
        Found::Flat(slots) => unflatten(slots),
        Found::Returned(slot) if layout.slots == 1 => unflatten(&[slot]),
        Found::Returned(address) => {
            memory.slice(address as u32 as usize, layout.size, layout.align).map(Cow::from).map_err(malformed)
        }
    }
}

/// Encodes a result, or fails for its `err` case.
pub(super) fn answer(
    result: Option<&Type>,
    memory: Memory<'_>,
    found: Found<'_>,
    format: Format,
    limit: usize,
    allowance: Allowance<'_>,
) -> Result<Vec<u8>, Fault> {
    let encode = |value: Option<(&Type, &[u8])>, format| encode(value, memory, format, limit, allowance);
    let Some(ty) = result else { return encode(None, format) };
    let bytes = own_bytes(ty, memory, found)?;
    match ty.tagged().filter(|_| matches!(ty, Type::Result(_))).map(|tagged| tagged.read(&bytes)) {
        None => encode(Some((ty, &bytes)), format),
        Some(None) => Err(Fault::Malformed(NO_CASE.into())),
        Some(Some((0, payload))) => encode(payload, format),
        Some(Some((_, payload))) => {
            let json = encode(payload, Format::Json)?;
            // The details and the message are each made from a copy.
            allowance(2 * json.len()).map_err(Fault::Clean)?;
            Err(Fault::Clean(failure(payload, &json)?))
        }
    }
}

/// The error for an operation that returned its `err` case.
fn failure(payload: Option<(&Type, &[u8])>, json: &[u8]) -> Result<Error, Fault> {
    let details: JsonText = serde_json::from_slice(json).map_err(|cause| Fault::Malformed(cause.to_string()))?;
    let message = match payload {
        None => "the operation failed".into(),
        Some((Type::String, _)) => {
            format!("the operation failed: {}", clip(&details.decode::<String>().unwrap_or_default(), 1000))
        }
        Some(_) => format!("the operation failed: {}", clip(details.as_str(), 1000)),
    };
    Ok(Error::new(ErrorCode::WorkerRequestFailed, message).with_details(details))
}
