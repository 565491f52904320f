//! Rewrites a guest's code so that it reaches a fuel check often, whatever it does.
//!
//! The engine yields only at fuel checks. `body.rs` adds those that are missing after calls, `bulk.rs` splits large
//! memory and table operations into pieces with a check between, and `engine/prices.rs` keeps all of that free of fuel.

mod body;
mod bulk;
mod module;
mod tails;

use wasm_encoder::Encode;
use wasmparser::{Parser, Result};

use super::binary::sections;
use crate::engine::USUAL_STACK;

/// Bytes of code that may follow a call unchecked, on the usual stack. That holds about 30,000 frames.
const USUAL_TAIL: usize = 1024;

/// Takes a valid component or module, to run on `stack` bytes. Its nesting must already be known to be shallow.
pub(super) fn rewrite(binary: &[u8], stack: usize) -> Result<Vec<u8>> {
    const NESTED_MODULE: u8 = 1;
    const NESTED_COMPONENT: u8 = 4;

    let (header, sections) = sections(binary)?;
    let mut out = header.to_vec();
    if Parser::is_core_wasm(binary) {
        module::rewrite(&sections, USUAL_TAIL * USUAL_STACK / stack, &mut out)?;
        return Ok(out);
    }
    for (id, content) in sections {
        out.push(id);
        match id {
            NESTED_MODULE | NESTED_COMPONENT => rewrite(content, stack)?[..].encode(&mut out),
            _ => content.encode(&mut out),
        }
    }
    Ok(out)
}
