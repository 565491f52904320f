//! Makes a component of a core module: a WASI 0.1 command, or one that has its WIT world embedded.

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as WASI, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as COMMAND,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as REACTOR,
};
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;
use witcell_error::text::{clip, listing};

use super::validate::validate;
use super::{invalid, rejected, unsupported};
use crate::Result;
use crate::engine::FEATURES;

pub(super) fn adapt(module: &[u8]) -> Result<Vec<u8>> {
    validate(module, FEATURES)?;
    let (mut is_command, mut has_world, mut foreign) = (false, false, std::collections::BTreeSet::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload.map_err(rejected)? {
            Payload::ExportSection(exports) => is_command = exports.into_iter().flatten().any(|it| it.name == "_start"),
            Payload::ImportSection(imports) => {
                foreign.extend(imports.into_imports().flatten().map(|it| it.module).filter(|name| *name != WASI));
            }
            Payload::CustomSection(section) => has_world |= section.name().starts_with("component-type"),
            _ => {}
        }
    }
    if !has_world && !foreign.is_empty() {
        let names = listing(Vec::from_iter(foreign).into_iter());
        return Err(unsupported(format_args!(
            "is a core module that imports from {names}, and not only from WASI 0.1"
        )));
    }
    if !has_world && !is_command {
        return Err(unsupported(
            "is a core module with neither a `_start` nor a WIT world that gives its exports types",
        ));
    }
    let encode = || {
        ComponentEncoder::default().module(module)?.adapter(WASI, if is_command { COMMAND } else { REACTOR })?.encode()
    };
    // The encoder is written for its caller's own modules, and asserts what it expects of them.
    let encoded = std::panic::catch_unwind(encode).map_err(|_| invalid("the core module's WIT world is malformed"))?;
    encoded.map_err(|cause| {
        let cause = format!("{cause:#}");
        invalid(format!("the core module cannot be made a component: {}; see docs/components.md", clip(&cause, 1000)))
    })
}
