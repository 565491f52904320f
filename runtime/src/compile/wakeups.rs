//! Lets components built with wit-bindgen 0.58 and before go to sleep.
//!
//! Their tasks wake each other through a stream without items, and cancel its read synchronously while it is in a
//! waitable set. The standard has since made that a trap. The host never writes such a stream, so the cancellation
//! never blocks, and its async form does the same without the trap.

use std::borrow::Cow;

use wasmparser::component_types::{ComponentAnyTypeId, ComponentDefinedType};
use wasmparser::{BinaryReader, CanonicalFunction, Parser, Payload, Validator, WasmFeatures};

/// Sets the `async` flag of each `stream.cancel-read` whose stream has no type of item.
pub(super) fn cancel_asynchronously(
    mut binary: Cow<'_, [u8]>,
    features: WasmFeatures,
) -> wasmparser::Result<Cow<'_, [u8]>> {
    let (mut validator, mut parser) = (Validator::new_with_features(features), Parser::new(0));
    parser.set_features(features);
    let mut flags = Vec::new();
    for payload in parser.parse_all(&binary) {
        let payload = payload?;
        validator.payload(&payload)?;
        let (Payload::ComponentCanonicalSection(section), Some(types)) = (payload, validator.types(0)) else {
            continue;
        };
        for function in section.into_iter_with_offsets() {
            if let (start, CanonicalFunction::StreamCancelRead { ty, async_: false }) = function?
                && let ComponentAnyTypeId::Defined(id) = types.component_any_type_at(ty)
                && let ComponentDefinedType::Stream { ty: None, .. } = types[id]
            {
                // The flag follows the opcode and the index of the type.
                let mut reader = BinaryReader::new(&binary[start + 1..], start + 1);
                reader.read_var_u32()?;
                flags.push(reader.original_position());
            }
        }
    }
    for flag in flags {
        binary.to_mut()[flag] = 1;
    }
    Ok(binary)
}
