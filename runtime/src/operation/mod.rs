//! A component's operations: found in its exports, named, and looked up.

mod exports;
mod names;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserializer, Serialize};
use wasmtime::component::ComponentExportIndex;
use witcell_error::text::{clip, listing};

use self::exports::{Export, exports};
pub(crate) use self::names::{short_name, unversioned};
use crate::docs::Docs;
use crate::value::{Piped, Reflector, Signature, Type, Unmappable};
use crate::{Error, ErrorCode, HostValue, Result};

/// The interface whose `load: func(text: string)` is called as an instance of a draft starts.
pub(crate) const DRAFT: &str = "witcell-draft";

/// That of WASI 0.3. It also answers to [`Operation::HTTP_HANDLER`], unless the component has both.
pub(crate) const ASYNC_HTTP_HANDLER: &str = "wasi:http/handler#handle";

/// An exported function that can be called by name.
#[derive(Debug)]
pub struct Operation {
    name: String,
    wit_name: String,
    description: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) position: usize,
    pub(crate) is_reserved: bool,
    pub(crate) export: ComponentExportIndex,
    /// A record with a field for each parameter.
    pub(crate) params: Arc<Type>,
    pub(crate) result: Option<Arc<Type>>,
    pub(crate) piped_params: Option<Arc<Piped>>,
    pub(crate) piped_result: Option<Arc<Piped>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    /// A program's `main`, which runs once in an instance.
    Command,
    TakesHandles,
    /// It may take some too.
    ReturnsHandles,
    /// It drops a resource, and is no function of the component's.
    Drop,
    /// Its parameters are the parts of a request, and its result is a response.
    HttpHandler,
}

impl Kind {
    #[inline]
    pub fn has_handles(self) -> bool {
        matches!(self, Self::TakesHandles | Self::ReturnsHandles | Self::Drop)
    }
}

impl Operation {
    /// The full name of the operation that serves HTTP requests, without its version.
    pub const HTTP_HANDLER: &str = "wasi:http/incoming-handler#handle";

    /// The shortest name that means this operation, such as `document.extract_text`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full name, such as `acme:docs/document@1.0.0#extract-text`.
    pub fn wit_name(&self) -> &str {
        &self.wit_name
    }

    /// The doc comment in its WIT, if the component was built with those.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Whether it returns one stream, whose items a caller can [follow](crate::Follow::ITEMS).
    pub fn returns_stream(&self) -> bool {
        self.piped_result.as_ref().is_some_and(|result| result.followed().is_some())
    }

    pub(crate) fn has_streams(&self) -> bool {
        self.piped_params.is_some() || self.piped_result.is_some()
    }

    /// Checks an input from any self-describing source against the parameters, and lays it out for the guest.
    pub fn input<'de>(&self, source: impl Deserializer<'de>) -> Result<HostValue> {
        HostValue::deserialize(&self.params, source)
    }

    /// The JSON Schema of the input.
    pub fn input_schema(&self) -> serde_json::Value {
        self.params.schema()
    }

    /// The parameters as the type of a record, for making a form or a client. `docs/values.md` has the format.
    pub fn input_type(&self) -> serde_json::Value {
        self.params.tree(false)
    }

    /// The JSON Schema of a successful call's output.
    pub fn output_schema(&self) -> serde_json::Value {
        Type::schema_or_null(match self.result.as_deref() {
            Some(Type::Result(cases)) => cases[0].ty.as_ref(),
            other => other,
        })
    }

    /// The JSON Schema of the error's details, if the operation returns a `result`.
    pub fn error_schema(&self) -> Option<serde_json::Value> {
        match self.result.as_deref() {
            Some(Type::Result(cases)) => Some(Type::schema_or_null(cases[1].ty.as_ref())),
            _ => None,
        }
    }
}

/// The signature on one line, such as `greet(name: string) -> string`.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params.to_string();
        write!(f, "{}({})", self.name, &params[1..params.len() - 1])?;
        self.result.as_ref().map_or(Ok(()), |result| write!(f, " -> {result}"))?;
        f.write_str(if self.returns_stream() { ", streamed" } else { "" })
    }
}

/// An exported function that cannot be called.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unsupported {
    /// The name that it would have as an operation.
    pub name: String,
    /// Why it is not one.
    pub reason: String,
}

#[derive(Default)]
pub(crate) struct Operations {
    /// The operations, then the reserved exports.
    pub callable: Vec<Operation>,
    listed: usize,
    /// For each exported resource, the operation that drops one.
    pub drops: HashMap<usize, usize>,
    pub unsupported: Vec<Unsupported>,
    by_name: HashMap<String, Meaning, foldhash::fast::RandomState>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Supported(usize),
    Unsupported(usize),
    Ambiguous,
}

impl Operations {
    pub fn of(component: &wasmtime::component::Component, reserved: Option<&str>, docs: Docs) -> Result<Self> {
        Self::read(component, reserved, docs).map_err(|_| {
            Error::new(ErrorCode::PackageInvalid, "the component's exports have too many names, or too long ones")
        })
    }

    fn read(
        component: &wasmtime::component::Component,
        reserved: Option<&str>,
        mut docs: Docs,
    ) -> Result<Self, Unmappable> {
        let mut reflector = Reflector::new();
        let is_reserved = |name: &str| reserved.is_some_and(|prefix| name.starts_with(prefix));
        let mut exports = exports(component, &mut reflector)?;
        exports.sort_by_key(|export| is_reserved(&export.names[2]));
        for export in exports.iter_mut().filter(|export| is_reserved(&export.names[2])) {
            // It leaves its short name to the operations.
            export.names[0] = export.names[1].clone();
        }
        let mut owners = HashMap::<&str, Option<usize>>::new();
        for (position, export) in exports.iter().enumerate() {
            for name in &export.names {
                owners.entry(name).or_insert(Some(position)).take_if(|owner| *owner != position);
            }
        }
        owners.extend(exports.iter().enumerate().map(|(position, export)| (&*export.names[2], Some(position))));

        let mut all = Self::default();
        for (position, export @ Export { names, index, .. }) in exports.iter().enumerate() {
            let own_names = || names.iter().filter(|name| owners[name.as_str()] == Some(position)).cloned();
            let name = own_names().next().expect("the full name is its own");
            let meaning = match export.signature(&mut reflector) {
                Ok((kind, Signature { mut params, result, piped_params, piped_result })) => {
                    let prefix = format!("{} ", names[1]);
                    let entries = docs.range(prefix.clone()..);
                    for (path, text) in entries.map_while(|(key, text)| Some((key.strip_prefix(&prefix)?, text))) {
                        params.describe(path, text);
                    }
                    let position = all.callable.len();
                    all.callable.push(Operation {
                        name,
                        wit_name: names[2].clone(),
                        description: docs.remove(&names[1]),
                        kind,
                        position,
                        is_reserved: is_reserved(&names[2]),
                        export: *index,
                        params: params.into(),
                        result: result.map(Arc::new),
                        piped_params,
                        piped_result,
                    });
                    if kind == Kind::HttpHandler && !owners.contains_key(Operation::HTTP_HANDLER) {
                        all.by_name.insert(Operation::HTTP_HANDLER.into(), Meaning::Supported(position));
                    }
                    if let (Kind::Drop, Type::Record(params)) = (kind, &*all.callable[position].params)
                        && let Type::Handle(handle) = &params[0].ty
                    {
                        all.drops.insert(handle.resource, position);
                    }
                    all.listed += usize::from(!is_reserved(&names[2]));
                    Meaning::Supported(position)
                }
                Err(Unmappable(reason)) => {
                    all.unsupported.push(Unsupported { name, reason: reason.into() });
                    Meaning::Unsupported(all.unsupported.len() - 1)
                }
            };
            all.by_name.extend(own_names().map(|name| (name, meaning)));
        }
        let shared = owners.iter().filter(|(_, owner)| owner.is_none());
        all.by_name.extend(shared.map(|(name, _)| (name.to_string(), Meaning::Ambiguous)));
        Ok(all)
    }

    pub fn listed(&self) -> &[Operation] {
        &self.callable[..self.listed]
    }

    pub fn has(&self, name: &str, reserved: bool) -> bool {
        matches!(self.by_name.get(name), Some(Meaning::Supported(position)) if reserved == (*position >= self.listed))
    }

    #[inline]
    pub fn find(&self, name: &str, reserved: bool) -> Result<&Operation> {
        match self.by_name.get(name) {
            Some(Meaning::Supported(position)) if reserved == (*position >= self.listed) => {
                Ok(&self.callable[*position])
            }
            other => Err(self.unknown(name, other)),
        }
    }

    #[cold]
    fn unknown(&self, name: &str, meaning: Option<&Meaning>) -> Error {
        let problem = match meaning {
            Some(Meaning::Unsupported(position)) => format!("cannot be called: {}", self.unsupported[*position].reason),
            Some(Meaning::Ambiguous) => "is the short name of several operations".into(),
            Some(Meaning::Supported(_)) | None => "is not an operation".into(),
        };
        let known = listing(self.listed().iter().map(Operation::name));
        let message = format!("`{}` {problem}; the operations are: {known}", clip(name, 120));
        Error::new(ErrorCode::OperationUnknown, message)
    }
}
