//! Rewrites one function.
//!
//! The engine checks fuel on entering a function and at the top of a loop. Returning from deep recursion passes
//! neither, so a guest could run the tail of a huge function once for each frame, for minutes, without yielding.
//! An empty loop after a call is a check that costs no fuel. One before a `throw` does the same for a guest that
//! catches and throws again in each frame. `tails.rs` finds the few calls that need one.

use wasm_encoder::{BlockType, Encode, InstructionSink, ValType};
use wasmparser::{BinaryReader, FunctionBody, Operator, Result};

use super::bulk::{Bulk, Helpers};
use super::tails::long_tails;
use crate::engine::is_made_free;

/// `tail` is the bytes of code that may follow a call unchecked.
pub(super) fn rewrite(
    body: &[u8],
    params: u32,
    (imported_functions, tail): (u32, usize),
    helpers: &mut Helpers,
) -> Result<Vec<u8>> {
    let function = FunctionBody::new(BinaryReader::new(body, 0));
    let locals = function.get_locals_reader()?;
    let (groups, locals_start) = (locals.get_count(), locals.original_position());
    let scratch = locals.into_iter().try_fold(params, |total, group| group.map(|(count, _)| total + count))?;

    let mut operators = function.get_operators_reader()?;
    let locals_end = operators.original_position();
    let mut checks = long_tails(&function, imported_functions, tail)?;
    let (mut code, mut constant, mut uses_scratch) = (Vec::with_capacity(2 * body.len()), None, false);
    while !operators.eof() {
        let (operator, start) = operators.read_with_offset()?;
        let end = operators.original_position();
        // An operator that follows a constant has it as its last operand, which for a bulk operation is the length.
        let bulk = Bulk::of(&operator).filter(|bulk| constant.is_none_or(|length| length > bulk.piece()));
        if matches!(operator, Operator::Throw { .. } | Operator::ThrowRef) {
            InstructionSink::new(&mut code).loop_(BlockType::Empty).end();
        }
        match (bulk, &operator) {
            (Some(bulk), _) => {
                split_if_large(bulk, scratch, helpers, &mut InstructionSink::new(&mut code));
                uses_scratch = true;
            }
            (None, Operator::Nop) => {}
            (None, _) => {
                if is_made_free(&operator) {
                    InstructionSink::new(&mut code).nop();
                }
                code.extend_from_slice(&body[start..end]);
            }
        }
        if checks.pop_if(|position| *position == end).is_some() {
            InstructionSink::new(&mut code).loop_(BlockType::Empty).end();
        }
        constant = match operator {
            Operator::I32Const { value } => Some(u64::from(value.cast_unsigned())),
            Operator::I64Const { value } => Some(value.cast_unsigned()),
            _ => None,
        };
    }

    let added: &[ValType] = if uses_scratch { &[ValType::I32, ValType::I64] } else { &[] };
    let mut out = Vec::with_capacity(locals_end + code.len() + 8);
    (groups + added.len() as u32).encode(&mut out);
    out.extend_from_slice(&body[locals_start..locals_end]);
    for ty in added {
        1_u32.encode(&mut out);
        ty.encode(&mut out);
    }
    out.extend_from_slice(&code);
    Ok(out)
}

/// Emits `if length > piece { helper(..) } else { bulk(..) }`. `scratch` is an i32 local, and the next an i64 one.
fn split_if_large(bulk: Bulk, scratch: u32, helpers: &mut Helpers, code: &mut InstructionSink<'_>) {
    let helper = helpers.get(bulk);
    if helper.is_length_64 {
        code.local_tee(scratch + 1).local_get(scratch + 1);
    } else {
        code.local_tee(scratch).local_get(scratch).i64_extend_i32_u();
    }
    // Entering the helper costs one unit, as the operation did. The `nop` pays it on the other side.
    code.i64_const(bulk.piece() as i64).i64_gt_u();
    code.if_(BlockType::FunctionType(helper.ty)).call(helper.function).else_().nop();
    bulk.emit(code);
    code.end();
}
