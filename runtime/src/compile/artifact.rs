//! Compiled code as bytes, and loading it into an engine.

use serde::{Deserialize, Serialize};
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::Digest;
use super::cache::{Cache, Entry, Key};
use super::screen::Needs;
use crate::engine::{is_shortage, shortage};
use crate::{Error, ErrorCode, Result};

/// Native code that this process or its compiler child has made, or a cache entry under a [`Key::code`]. Nothing else
/// may be wrapped in one.
///
/// Its bytes are wasmtime's, then its [`Plan`] in CBOR, then that one's length in four bytes.
pub(super) struct Artifact {
    entry: Entry,
    code_size: usize,
    pub plan: Plan,
}

/// What a component's code needs to run. A module has an empty one.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Plan {
    pub needs: Needs,
    /// Of the modules that it imports, in their order.
    pub modules: Vec<Digest>,
}

impl Artifact {
    /// Takes the compiler's output, and keeps it in the cache if there is one.
    pub fn new(mut code: Vec<u8>, plan: Plan, cache: Option<&Cache>, key: &Key) -> Self {
        let code_size = code.len();
        ciborium::into_writer(&plan, &mut code).expect("it is plain data");
        code.extend(((code.len() - code_size) as u32).to_le_bytes());
        let entry = match cache {
            Some(cache) => cache.write(key, code.into()),
            None => Entry { bytes: code.into(), mapped: None },
        };
        Self { entry, code_size, plan }
    }

    pub fn cached(cache: &Cache, key: &Key) -> Option<Self> {
        let entry = cache.read(key)?;
        let (rest, plan_size) = entry.bytes.split_last_chunk()?;
        let code_size = rest.len().checked_sub(u32::from_le_bytes(*plan_size) as usize)?;
        Some(Self { plan: ciborium::from_reader(&rest[code_size..]).ok()?, entry, code_size })
    }

    /// A mapped entry is run from its file, unless its file system forbids that.
    #[expect(unsafe_code)]
    pub fn component(&self, engine: &Engine) -> Result<Component> {
        // SAFETY: it holds wasmtime's own unmodified output (see the type), and a cache entry never changes in place.
        let mapped =
            self.entry.mapped.as_ref().and_then(|path| unsafe { Component::deserialize_file(engine, path) }.ok());
        // SAFETY: the same, and these bytes are copied.
        mapped.map_or_else(|| unsafe { Component::deserialize(engine, self.code()) }.map_err(unloadable), Ok)
    }

    #[expect(unsafe_code)]
    pub fn module(&self, engine: &Engine) -> Result<Module> {
        // SAFETY: as for a component.
        let mapped = self.entry.mapped.as_ref().and_then(|path| unsafe { Module::deserialize_file(engine, path) }.ok());
        // SAFETY: as for a component.
        mapped.map_or_else(|| unsafe { Module::deserialize(engine, self.code()) }.map_err(unloadable), Ok)
    }

    fn code(&self) -> &[u8] {
        &self.entry.bytes[..self.code_size]
    }
}

/// The compiler has accepted the component, so the fault is the host's.
pub(super) fn unloadable(cause: wasmtime::Error) -> Error {
    match is_shortage(&cause) {
        true => shortage("the component's code"),
        false => Error::new(ErrorCode::RequestFailed, format!("cannot load the component's code: {cause:#}")),
    }
}
