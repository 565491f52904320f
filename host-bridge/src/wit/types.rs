//! `wit/types.wit`.

use witcell_runtime::wasmtime::component::{ComponentType, Lift, Lower};

use crate::{Error, Payload};

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
#[component(wasmtime_crate = crate::wasmtime)]
pub(super) struct Json {
    #[component(name = "json-text")]
    pub text: String,
}

impl Payload for Json {
    fn size(&self) -> usize {
        self.text.len()
    }
}

/// WIT's `error`.
#[derive(ComponentType, Lower)]
#[component(record)]
#[component(wasmtime_crate = crate::wasmtime)]
pub(super) struct Failure {
    code: String,
    message: String,
    retryable: bool,
    details: Option<Json>,
}

impl Payload for Failure {
    fn size(&self) -> usize {
        (&self.code, &self.message, &self.details).size()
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
