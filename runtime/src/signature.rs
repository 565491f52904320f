//! A function that a component imports, with the types that the component gives it.

use std::sync::Arc;

use serde::Deserializer;
use serde_json::json;
use wasmtime::component::types::ComponentFunc;
use witcell_error::text::clip;

use crate::operation::short_name;
use crate::value::{Reflector, Type, Unmappable, snake_case};
use crate::{Error, ErrorCode, Format, HostValue, Result};

/// An imported function that the host provides by name.
#[derive(Debug)]
pub struct Import {
    name: String,
    wit_name: String,
    /// A record with a field for each parameter.
    pub(crate) params: Arc<Type>,
    pub(crate) result: Option<Arc<Type>>,
}

impl Import {
    pub(crate) fn new(wit_name: String, func: &ComponentFunc, reflector: &mut Reflector) -> Result<Self, Unmappable> {
        reflector.spend(8 * wit_name.len())?;
        let (params, result) = reflector.signature(func)?;
        let name =
            wit_name.split_once('#').map_or_else(|| snake_case(&wit_name), |(path, name)| short_name(path, name));
        Ok(Self { name: clip(&name, 200).into(), wit_name, params: params.into(), result: result.map(Arc::new) })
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
