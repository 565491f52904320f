//! `wit/types.wit`, and the way to declare a WIT record.

use crate::Error;

/// Declares a WIT record that can go to a guest and, with `Lift`, come from one.
macro_rules! record {
    ($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? }) => {
        #[derive($crate::wasmtime::component::ComponentType, $crate::wasmtime::component::Lower)]
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        #[component(record)]
        #[component(wasmtime_crate = crate::wasmtime)]
        pub(super) struct $name {
            $($(#[$field_meta])* pub $field: $ty),*
        }

        impl $crate::Payload for $name {
            fn size(&self) -> usize {
                ($(&self.$field,)*).size()
            }
        }
    };
}
pub(super) use record;

record!(
    #[derive(crate::wasmtime::component::Lift)]
    Json {
        #[component(name = "json-text")]
        text: String,
    }
);

record!(
    /// WIT's `error`.
    Failure { code: String, message: String, retryable: bool, details: Option<Json> }
);

impl Json {
    /// From JSON that the host has encoded.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { text: String::from_utf8(bytes).expect("JSON is UTF-8") }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            code: error.code().as_str().into(),
            message: error.message().into(),
            retryable: error.is_retryable(),
            details: error.details().map(|details| Json { text: details.as_str().into() }),
        }
    }
}
