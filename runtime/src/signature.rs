//! A function that a component imports, with the types that the component gives it.

use std::sync::Arc;

use serde::Deserializer;
use serde_json::json;
use wasmtime::component::types::ComponentFunc;
use witcell_error::text::clip;

use crate::operation::short_name;
use crate::value::{Piped, Reflector, Signature, Type, Unmappable, snake_case};
use crate::{Error, ErrorCode, Format, HostValue, Result};

/// An imported function that the host provides by name.
#[derive(Debug)]
pub struct Import {
    name: String,
    wit_name: String,
    /// A record with a field for each parameter.
    pub(crate) params: Arc<Type>,
    pub(crate) result: Option<Arc<Type>>,
    pub(crate) is_async: bool,
    pub(crate) piped_params: Option<Arc<Piped>>,
    pub(crate) piped_result: Option<Arc<Piped>>,
}

impl Import {
    pub(crate) fn new(wit_name: String, func: &ComponentFunc, reflector: &mut Reflector) -> Result<Self, Unmappable> {
        reflector.spend(8 * wit_name.len())?;
        let Signature { params, result, piped_params, piped_result } = reflector.signature(func)?;
        let is_async = func.async_();
        if piped_params.iter().any(|piped| !is_async || piped.pipes.iter().any(|pipe| pipe.path.len() > 1)) {
            return Err(Unmappable("only an async function takes a stream or a future, and only as a whole parameter"));
        }
        if piped_result.as_ref().is_some_and(|piped| !is_async || piped.has_ending) {
            return Err(Unmappable("only an async function returns a stream or a future, and no future as its ending"));
        }
        let name =
            wit_name.split_once('#').map_or_else(|| snake_case(&wit_name), |(path, name)| short_name(path, name));
        let (name, params, result) = (clip(&name, 200).into(), params.into(), result.map(Arc::new));
        Ok(Self { name, wit_name, params, result, is_async, piped_params, piped_result })
    }

    /// The name that receipts count it under, such as `customers.lookup`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full name, such as `acme:shop/customers@1.0.0#lookup`.
    pub fn wit_name(&self) -> &str {
        &self.wit_name
    }

    /// Checks a result from any self-describing source. For a function without one, the source is not read.
    pub fn result<'de>(&self, source: impl Deserializer<'de>) -> Result<HostValue> {
        self.convert(|ty| HostValue::deserialize(ty, source))
    }

    /// The same from JSON or CBOR.
    pub fn decode_result(&self, format: Format, bytes: &[u8]) -> Result<HostValue> {
        self.convert(|ty| HostValue::decode(ty, format, bytes))
    }

    fn convert(&self, make: impl FnOnce(&Arc<Type>) -> Result<HostValue>) -> Result<HostValue> {
        self.result.as_ref().map_or_else(|| Ok(HostValue::default()), make).map_err(|cause| self.wrong_result(cause))
    }

    /// Another worker may get to read the message, so it has the place and what belongs there, and not what was found.
    fn wrong_result(&self, cause: Error) -> Error {
        let details = cause.details().and_then(|details| details.decode::<serde_json::Value>().ok());
        let problem = match details {
            Some(_) => cause.message().split(", found ").next().unwrap_or_default().trim_start_matches("the input: "),
            None if cause.code() == ErrorCode::PayloadTooLarge => "it is too large",
            None => "it cannot be read",
        };
        let message = format!("the host function `{}` returned a wrong value: {problem}", self.name);
        let details = json!({ "function": self.wit_name, "path": details.as_ref().map(|details| &details["path"]) });
        Error::new(ErrorCode::RequestFailed, message).with_details(details).with_source(cause)
    }

    /// Refuses a value that was made for another function.
    pub(crate) fn check(&self, result: HostValue) -> Result<HostValue> {
        if result.ty.as_ref().map(Arc::as_ptr) == self.result.as_ref().map(Arc::as_ptr) {
            return Ok(result);
        }
        Err(Error::new(
            ErrorCode::RequestFailed,
            format!("the host answered `{}` with another function's result", self.name),
        ))
    }
}
