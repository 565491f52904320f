//! Finds the calls after which a function may run long before it reaches a fuel check.
//!
//! The engine checks at the top of each loop and on entering each function, so the way from a call to the next check is
//! nearly always short. Going through a function backwards gives the longest such way from every place in it.

use wasmparser::{FunctionBody, Operator, Result};

/// What an operator does to the flow of control.
enum Flow {
    Block,
    Loop,
    If,
    Else,
    End {
        is_loop: bool,
    },
    Branch {
        depth: u32,
        may_go_on: bool,
    },
    /// Only a function of this module is sure to check as it is entered.
    Call {
        is_checked: bool,
    },
    /// It returns, traps or throws.
    Leave,
}

/// The longest ways from the places that a block can lead to, in bytes.
struct Targets {
    branch: usize,
    /// From where an `if` goes when its condition is false.
    otherwise: usize,
}

/// The positions just after the calls that more than `most` bytes of code may follow unchecked, the last first.
pub(super) fn long_tails(function: &FunctionBody<'_>, imported_functions: u32, most: usize) -> Result<Vec<usize>> {
    let (mut found, mut blocks) = (Vec::new(), Vec::<Targets>::new());
    let (mut way, mut next) = (0, function.range().end);
    for (position, flow) in flows(function, imported_functions)?.into_iter().rev() {
        way += std::mem::replace(&mut next, position as usize) - position as usize;
        match flow {
            Flow::End { is_loop } => blocks.push(Targets { branch: if is_loop { 0 } else { way }, otherwise: way }),
            Flow::Else => {
                let block = blocks.last_mut().expect("the function is valid");
                (block.otherwise, way) = (way, block.branch);
            }
            Flow::If => way = way.max(blocks.pop().expect("the function is valid").otherwise),
            Flow::Block => drop(blocks.pop()),
            Flow::Loop => (_, way) = (blocks.pop(), 0),
            Flow::Branch { depth, may_go_on } => {
                way = blocks[blocks.len() - 1 - depth as usize].branch.max(if may_go_on { way } else { 0 });
            }
            Flow::Call { is_checked } => {
                let is_long = way > most;
                found.extend(is_long.then_some(position as usize));
                way = if is_checked || is_long { 0 } else { way };
            }
            Flow::Leave => way = 0,
        }
    }
    Ok(found)
}

/// Each with the position just after its operator.
fn flows(function: &FunctionBody<'_>, imported_functions: u32) -> Result<Vec<(u32, Flow)>> {
    let (mut operators, mut flows, mut is_loop) = (function.get_operators_reader()?, Vec::new(), vec![false]);
    while !operators.eof() {
        let (operator, position) = (operators.read()?, operators.original_position() as u32);
        let flow = match operator {
            Operator::Block { .. } | Operator::TryTable { .. } => Flow::Block,
            Operator::Loop { .. } => Flow::Loop,
            Operator::If { .. } => Flow::If,
            Operator::Else => Flow::Else,
            Operator::End => Flow::End { is_loop: is_loop.pop().expect("the function is valid") },
            Operator::Br { relative_depth: depth } => Flow::Branch { depth, may_go_on: false },
            Operator::BrIf { relative_depth: depth }
            | Operator::BrOnNull { relative_depth: depth }
            | Operator::BrOnNonNull { relative_depth: depth }
            | Operator::BrOnCast { relative_depth: depth, .. }
            | Operator::BrOnCastFail { relative_depth: depth, .. } => Flow::Branch { depth, may_go_on: true },
            Operator::BrTable { targets } => {
                for depth in targets.targets() {
                    flows.push((position, Flow::Branch { depth: depth?, may_go_on: true }));
                }
                Flow::Branch { depth: targets.default(), may_go_on: false }
            }
            Operator::Call { function_index } => Flow::Call { is_checked: function_index >= imported_functions },
            Operator::CallIndirect { .. } | Operator::CallRef { .. } => Flow::Call { is_checked: false },
            Operator::Return
            | Operator::ReturnCall { .. }
            | Operator::ReturnCallIndirect { .. }
            | Operator::ReturnCallRef { .. }
            | Operator::Unreachable
            | Operator::Throw { .. }
            | Operator::ThrowRef => Flow::Leave,
            _ => continue,
        };
        if matches!(flow, Flow::Block | Flow::Loop | Flow::If) {
            is_loop.push(matches!(flow, Flow::Loop));
        }
        flows.push((position, flow));
    }
    Ok(flows)
}

#[cfg(test)]
mod tests {
    use wasmparser::{Parser, Payload};

    use super::*;

    /// How many calls get a check. `LONG` stands for more code than may go unchecked, and `HALF` for half of that.
    fn checks(code: &str) -> usize {
        let code = code.replace("LONG", "HALF HALF").replace("HALF", &"nop ".repeat(51));
        let module = wat::parse_str(format!(r#"(module (import "a" "b" (func $host)) (func $own {code}))"#)).unwrap();
        let body = Parser::new(0).parse_all(&module).find_map(|payload| match payload.unwrap() {
            Payload::CodeSectionEntry(body) => Some(body),
            _ => None,
        });
        long_tails(&body.unwrap(), 1, 100).unwrap().len()
    }

    #[test]
    fn a_call_gets_a_check_if_any_way_from_it_is_long() {
        for code in [
            "call $own LONG",
            "call $own HALF call $host HALF",
            "loop call $own HALF end HALF",
            "block call $own br 0 end LONG",
            "block call $own i32.const 0 br_if 0 return end LONG",
            "block block call $own i32.const 0 br_table 0 1 0 end return end LONG",
            "call $own i32.const 0 if return end LONG",
            "call $own i32.const 0 if return else LONG end",
            "i32.const 0 if call $own else return end LONG",
        ] {
            assert_eq!(checks(code), 1, "{code}");
        }
    }

    #[test]
    fn it_gets_none_if_each_way_soon_reaches_a_check_or_the_end() {
        for code in [
            "call $own HALF call $own HALF",
            "call $own loop LONG end",
            "loop call $own br 0 end LONG",
            "call $host unreachable LONG",
            "block call $own br 1 end LONG",
            "call $own i32.const 0 if HALF else HALF end",
            "i32.const 0 if call $own else LONG end",
        ] {
            assert_eq!(checks(code), 0, "{code}");
        }
    }
}
