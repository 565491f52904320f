//! The types and signatures of the core's WIT interfaces, generated from `wit/`.

use std::marker::PhantomData;

use witcell_runtime::Error;

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

/// A WIT function that takes the tuple `P` and returns the tuple `R`.
pub struct Function<P, R> {
    pub(crate) interface: &'static str,
    pub(crate) name: &'static str,
    signature: PhantomData<fn(P) -> R>,
}

impl<P, R> Function<P, R> {
    /// `interface` is a full name, such as `acme:shop/prices@1.0.0`.
    pub const fn new(interface: &'static str, name: &'static str) -> Self {
        Self { interface, name, signature: PhantomData }
    }
}

impl types::Json {
    /// From JSON that the host has encoded.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { text: String::from_utf8(bytes).expect("JSON is UTF-8") }
    }
}

impl From<Error> for types::Error {
    fn from(error: Error) -> Self {
        Self {
            code: error.code().as_str().into(),
            message: error.message().into(),
            retryable: error.is_retryable(),
            details: error.details().map(|details| types::Json { text: details.as_str().into() }),
        }
    }
}
