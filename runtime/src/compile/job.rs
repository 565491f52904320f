//! One run of the compiler, in this process or in a child.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use wasmtime::Engine;

use super::screen::{self, Needs};
use super::validate::{features_for, needs_concurrency, validate, validate_outline};
use super::wakeups::cancel_asynchronously;
use super::{invalid, rejected, rewrite, share};
use crate::engine::{Target, is_shortage, shortage};
use crate::{Error, Result};

/// Bytes of all the code of one component.
pub(super) const MAX_CODE: usize = 512 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Job {
    Component,
    /// One that a component's job has taken out. It is compiled alone, so its code depends on nothing else.
    Module,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Output {
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub needs: Needs,
    /// The modules that the code imports, which are still to be compiled.
    pub modules: Vec<ByteBuf>,
    /// If so there is no code, and the job is one for a concurrent engine.
    #[serde(default)]
    pub needs_concurrency: bool,
}

impl Job {
    pub fn run(self, engine: &Engine, Target { stack, is_concurrent, .. }: Target, source: &[u8]) -> Result<Output> {
        // The rewriter trusts every index, so each binary is validated first.
        let rewritten = |binary: &[u8]| rewrite::rewrite(binary, stack).map_err(rejected);
        if self == Self::Module {
            // The offsets in a message count from the module's start.
            validate(source, features_for(Needs::default(), false))
                .map_err(|refusal| invalid(format!("in one of its modules, {}", refusal.message())))?;
            return Ok(Output { code: checked(engine.precompile_module(&rewritten(source)?))?, ..Output::default() });
        }
        let (binary, needs) = screen::admit(source)?;
        if !is_concurrent && needs_concurrency(&binary) {
            return Ok(Output { needs_concurrency: true, ..Output::default() });
        }
        let features = features_for(needs, is_concurrent);
        validate_outline(&binary, features)?;
        let binary = if is_concurrent { cancel_asynchronously(binary, features).map_err(rejected)? } else { binary };
        let Some(share::Parts { shell, modules }) =
            share::take_apart(&binary, needs).filter(|it| validate(&it.shell, features).is_ok())
        else {
            validate(&binary, features)?;
            let code = checked(engine.precompile_component(&rewritten(&binary)?))?;
            return Ok(Output { code, needs, ..Output::default() });
        };
        let modules = modules.into_iter().map(|module| module.into_owned().into()).collect();
        Ok(Output {
            code: checked(engine.precompile_component(&rewritten(&shell)?))?,
            needs,
            modules,
            needs_concurrency: false,
        })
    }
}

fn checked(code: wasmtime::Result<Vec<u8>>) -> Result<Vec<u8>> {
    match code {
        Ok(code) if code.len() > MAX_CODE => Err(too_large()),
        Ok(code) => Ok(code),
        Err(cause) if is_shortage(&cause) => Err(shortage("compiling")),
        Err(cause) => Err(rejected(cause)),
    }
}

pub(super) fn too_large() -> Error {
    invalid(format!("the component compiles to more than {MAX_CODE} bytes"))
}
