//! Validation. A component that is valid with a feature that we refuse is refused by that feature's name.

use wasmparser::{BinaryReaderError, Operator, Parser, Payload, Validator, WasmFeatures};

use super::screen::Needs;
use super::type_sizes::TypeSizes;
use super::{rejected, unsupported};
use crate::engine::{CONCURRENCY, FEATURES, GARBAGE_COLLECTION, refused_features};
use crate::{Error, Imports, Result};

/// Exceptions take a heap from the pool. The screen counts one for a component that defines a tag, so no other may use them.
pub(super) fn features_for(needs: Needs, is_concurrent: bool) -> WasmFeatures {
    let features = if is_concurrent { FEATURES | CONCURRENCY } else { FEATURES };
    if needs.has_tags { features } else { features - WasmFeatures::EXCEPTIONS }
}

/// Whether a component has async functions, streams, futures, tasks or WASI 0.3. It need not be valid otherwise.
pub(super) fn needs_concurrency(binary: &[u8]) -> bool {
    let (mut validator, mut parser) = (Validator::new_with_features(WasmFeatures::all() - CONCURRENCY), Parser::new(0));
    parser.set_features(WasmFeatures::all());
    parser.parse_all(binary).map_while(|payload| payload.ok()).any(|payload| {
        let has_wasi_0_3 = matches!(&payload, Payload::ComponentImportSection(imports)
            if imports.clone().into_iter().flatten().any(|import| Imports::is_wasi_0_3(import.name.name)));
        has_wasi_0_3 || validator.payload(&payload).is_err()
    })
}

fn is_valid(binary: &[u8], features: WasmFeatures) -> bool {
    Validator::new_with_features(features).validate_all(binary).is_ok()
}

pub(super) fn validate(binary: &[u8], features: WasmFeatures) -> Result<()> {
    if is_valid(binary, features - WasmFeatures::GC) {
        return Ok(());
    }
    // Of that proposal, the subtyping of functions is allowed. An `i31` has no type that the validator would refuse,
    // and a cast of one would take a heap that nobody has counted.
    Validator::new_with_features(features).validate_all(binary).map_err(|cause| refusal(binary, cause))?;
    if makes_i31(binary) { Err(unsupported(format_args!("uses {GARBAGE_COLLECTION}"))) } else { Ok(()) }
}

fn makes_i31(binary: &[u8]) -> bool {
    let operators = Parser::new(0).parse_all(binary).flatten().filter_map(|payload| match payload {
        Payload::CodeSectionEntry(body) => body.get_operators_reader().ok(),
        _ => None,
    });
    operators.flatten().any(|operator| matches!(operator, Ok(Operator::RefI31)))
}

/// Validates all but the bodies of functions. Most of those may be compiled already.
pub(super) fn validate_outline(binary: &[u8], features: WasmFeatures) -> Result<()> {
    let (mut validator, mut parser, mut sizes) =
        (Validator::new_with_features(features), Parser::new(0), TypeSizes::default());
    parser.set_features(features);
    for payload in parser.parse_all(binary) {
        let payload = payload.map_err(|cause| refusal(binary, cause))?;
        validator.payload(&payload).map_err(|cause| refusal(binary, cause))?;
        if let (Payload::ComponentTypeSection(added), Some(types)) = (&payload, validator.types(0)) {
            sizes.check_last(added.count(), types)?;
        }
    }
    Ok(())
}

fn refusal(binary: &[u8], cause: BinaryReaderError) -> Error {
    if is_valid(binary, FEATURES | CONCURRENCY) {
        return unsupported("handles exceptions without defining a tag");
    }
    match &refused_features(|features| is_valid(binary, features))[..] {
        [] => rejected(cause),
        names => unsupported(format_args!("uses {}", names.join(", and "))),
    }
}
