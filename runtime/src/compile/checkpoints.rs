//! Adds fuel checks where the engine has none.
//!
//! The engine checks on entering a function and at the top of a loop. Returning
//! from deep recursion passes neither, so a guest could run the tail of a huge
//! function once for each frame, for minutes, without yielding. An empty loop after
//! a call is a check that costs no fuel.

use wasm_encoder::Encode;
use wasmparser::{BinaryReader, FunctionBody, Operator, Parser, Result};

/// Bytes of code that may follow a call unchecked. The stack holds about 30,000 frames.
const TAIL: usize = 1024;
const UNREACHABLE: u8 = 0x00;
const EMPTY_LOOP: [u8; 3] = [0x03, 0x40, 0x0b];

/// Rewrites a component or a module. Its nesting must already be known to be shallow.
pub(super) fn add(binary: &[u8]) -> Result<Vec<u8>> {
    const NESTED_MODULE: u8 = 1;
    const NESTED_COMPONENT: u8 = 4;
    const CODE: u8 = 10;

    let is_module = Parser::is_core_wasm(binary);
    let mut reader = BinaryReader::new(binary, 0);
    let mut out = reader.read_bytes(8)?.to_vec();
    while !reader.eof() {
        let id = reader.read_u8()?;
        let content = sized(&mut reader)?;
        out.push(id);
        match (is_module, id) {
            (false, NESTED_MODULE | NESTED_COMPONENT) => add(content)?[..].encode(&mut out),
            (true, CODE) => code_section(content)?[..].encode(&mut out),
            _ => content.encode(&mut out),
        }
    }
    Ok(out)
}

fn sized<'a>(reader: &mut BinaryReader<'a>) -> Result<&'a [u8]> {
    let size = reader.read_var_u32()?;
    reader.read_bytes(size as usize)
}

fn code_section(content: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(content, 0);
    let mut out = Vec::with_capacity(content.len());
    reader.read_var_u32()?.encode(&mut out);
    while !reader.eof() {
        function(sized(&mut reader)?)?[..].encode(&mut out);
    }
    Ok(out)
}

fn function(body: &[u8]) -> Result<Vec<u8>> {
    let mut operators = FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader()?;
    let (mut out, mut copied) = (Vec::with_capacity(body.len()), 0);
    while body.len() - operators.original_position() > TAIL {
        let is_call = matches!(
            operators.read()?,
            Operator::Call { .. } | Operator::CallIndirect { .. } | Operator::CallRef { .. }
        );
        // Nothing follows a call that panics, and a check there would cost the loops around it their registers.
        if is_call && body[operators.original_position()] != UNREACHABLE {
            let end = operators.original_position();
            out.extend(&body[copied..end]);
            out.extend(EMPTY_LOOP);
            copied = end;
        }
    }
    out.extend(&body[copied..]);
    Ok(out)
}
