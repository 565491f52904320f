//! Names what went wrong in a guest.

use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};
use witcell_error::text::clip;

use super::memory::Refusal;
use super::{CrashReport, Sandbox};
use crate::engine::{is_shortage, shortage};
use crate::fault::Fault;
use crate::{Error, ErrorCode, Limits};

impl Fault {
    pub fn into_error(self, sandbox: &mut Sandbox, limits: &Limits, started: bool) -> Error {
        let cause = match self {
            Self::Clean(error) => return error,
            Self::Malformed(cause) => {
                return Error::new(ErrorCode::Crashed, format!("the worker returned a malformed result: {cause}"));
            }
            Self::Engine(cause) => cause,
        };
        if let Some(stop) = cause.downcast_ref::<Error>() {
            return stop.clone();
        }
        let trap = cause.downcast_ref::<Trap>();
        if trap == Some(&Trap::OutOfFuel) {
            let (budget, whole) = (sandbox.meter.budget, sandbox.bounds.start_fuel);
            let message = match (started, sandbox.watch().start_fuel) {
                (true, _) => format!("the call needs more than its {} units of fuel", limits.fuel),
                (false, None) => format!("starting the worker needs more than its {whole} units of fuel"),
                (false, Some(_)) => format!(
                    "starting the worker needs more than the {budget} units of fuel that are left of the {whole} \
                     for all the starts that one call causes"
                ),
            };
            return Error::new(ErrorCode::FuelExhausted, message);
        }
        let root = cause.root_cause().to_string();
        // The engine keeps the types of these two errors private; tests pin their wording.
        if root.contains("fuel allocated for hostcalls") {
            let message = "the worker's output, or the arguments of one of its host calls, are larger than the limit";
            return Error::new(ErrorCode::PayloadTooLarge, message);
        }
        if matches!(cause.downcast_ref(), Some(ResourceTableError::Full)) || root.contains("handle limit exceeded") {
            return Error::new(
                ErrorCode::MemoryExceeded,
                "the worker holds too many handles to resources, tasks or streams",
            );
        }
        if matches!(sandbox.memory.refused, Some(Refusal::System)) || is_shortage(&cause) {
            return shortage("the worker's instance");
        }
        let mut details = serde_json::Map::new();
        let error = if let Some(Refusal::Cap(needed)) = sandbox.memory.refused {
            details.insert("limit".into(), limits.memory.into());
            let message = format!("the worker needs {needed} bytes of memory, and the limit is {}", limits.memory);
            Error::new(ErrorCode::MemoryExceeded, message)
        } else if let Some(Refusal::Tenant) = sandbox.memory.refused {
            let message = format!("the tenant's instances may hold {} bytes together", sandbox.bounds.tenant_memory);
            Error::new(ErrorCode::MemoryExceeded, message).retryable()
        } else if sandbox.memory.refused.is_some() {
            Error::new(ErrorCode::MemoryExceeded, "one of the worker's memories or tables is at its own maximum size")
        } else {
            let panic =
                sandbox.panic.take().map(CrashReport::Panic).or_else(|| sandbox.logs.as_ref()?.lock().crash_report());
            let message = match (panic, trap, cause.downcast_ref::<wasmtime_wasi::I32Exit>()) {
                (Some(CrashReport::Panic(report)), ..) => format!("the worker panicked {report}"),
                (Some(CrashReport::Exception(message, frames)), ..) => {
                    sandbox.blames_input = true;
                    // The engine's own frames would be the interpreter's.
                    details.insert("backtrace".into(), frames.into());
                    format!("the worker threw {message}")
                }
                (_, Some(trap @ Trap::StackOverflow), _) => {
                    sandbox.blames_input = true;
                    format!("the worker crashed: {trap}; `stack` in its manifest's `limits` gives it more")
                }
                _ if cause.is::<wasmtime::ThrownException>() => {
                    "the worker threw an exception, and did not catch it".into()
                }
                (_, Some(trap), _) => format!("the worker crashed: {trap}"),
                (_, _, Some(exit)) => format!("the worker exited with status {}", exit.0),
                _ => format!("the worker broke the component model's rules: {}", clip(&root, 1000)),
            };
            Error::new(ErrorCode::Crashed, message)
        };
        if let Some(backtrace) = cause.downcast_ref::<WasmBacktrace>() {
            details.entry("backtrace").or_insert_with(|| frames(backtrace).into());
        }
        if details.is_empty() { error } else { error.with_details(serde_json::Value::Object(details)) }
    }
}

/// One line for each frame, innermost first, as the engine demangles them.
fn frames(backtrace: &WasmBacktrace) -> Vec<String> {
    let text = backtrace.to_string();
    let frames = text.lines().filter_map(|line| line.split_once(" - "));
    frames.take(backtrace.frames().len()).map(|(_, frame)| clip(frame, 300).into()).collect()
}
