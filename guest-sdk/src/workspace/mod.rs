//! The workspace that the plugin is installed in. Each operation is a grant of its own.
//!
//! A method takes the operation's required arguments. Add any optional ones, then `send` it.
//!
//! ```no_run
//! use witcell_guest::workspace::{Value, json, workspace};
//!
//! let search = workspace().knowledge().base().retrieve("a-uuid", "退款政策");
//! let passages: Vec<Value> = search.retrieval_settings(json!({ "top_k": 3 })).send()?;
//! # Ok::<(), witcell_guest::workspace::Error>(())
//! ```

#[macro_use]
mod macros;
pub mod operations;

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};

use crate::host::types::Json;
use crate::host::workspace as host;

/// The start of every call.
pub fn workspace() -> Workspace {
    Workspace(())
}

/// The workspace API. It has a method for each domain.
#[derive(Clone, Copy)]
pub struct Workspace(());

impl Workspace {
    /// Calls an operation by its id. `arguments` is an object, or `()` for none.
    pub fn call<T: DeserializeOwned>(self, id: &str, arguments: impl Serialize) -> Result<T, Error> {
        #[derive(Deserialize)]
        struct Envelope {
            #[serde(default)]
            result: Value,
            error: Option<Error>,
        }
        let json_text = serde_json::to_string(&arguments).map_err(Error::unsendable)?;
        let answer = host::call(id, &Json { json_text });
        let misfit = |cause| {
            Error::new(
                ErrorCode::ApplicationError,
                format!("{id} has run, but its result does not fit the Rust type: {cause}"),
            )
        };
        let Envelope { result, error } = serde_json::from_str(&answer.json_text).map_err(misfit)?;
        error.map_or_else(|| serde_json::from_value(result).map_err(misfit), Err)
    }

    /// The granted operations.
    pub fn list(self) -> Listing {
        crate::from_json(host::list()).expect("the host keeps to this shape")
    }

    /// The id of the run that the host has bound the current call to.
    pub fn run_id(self) -> Option<String> {
        host::run_id()
    }

    /// What a runner may offer its model: the granted operations that the run selects. Outside a run there are none.
    pub fn offered(self) -> Vec<Operation> {
        crate::from_json(host::offered()).expect("the host keeps to this shape")
    }
}

/// The granted operations.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Listing {
    /// In the order of their ids.
    pub operations: Vec<Operation>,
    /// The domains that they are in.
    pub domains: Vec<Domain>,
}

/// A group of operations.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Domain {
    /// Such as `pipeline`.
    pub domain: String,
    /// How many of its operations are granted.
    pub count: usize,
}

/// A granted operation.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Operation {
    /// Such as `pipeline.list`.
    pub id: String,
    /// The first part of the id.
    pub domain: String,
    /// One line about it.
    pub summary: String,
    /// `read`, `write` or `dangerous`.
    pub risk: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
    /// Why this host cannot serve it, if it cannot.
    pub unavailable: Option<String>,
}

/// A failed call. It converts to a `String`, so `?` works in an operation that returns `result<_, string>`.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Error {
    /// What went wrong.
    pub code: ErrorCode,
    /// The cause, for people.
    pub message: String,
    /// An object. A denial has `denied_operations` in it.
    pub details: Value,
}

/// The ways in which a call fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The operation is not granted. Expect that: a member may grant only a part of what a plugin declares.
    PermissionDenied,
    /// The arguments are wrong.
    InvalidInput,
    /// Something that they name does not exist.
    NotFound,
    /// The operation has failed, or this host cannot serve it.
    #[serde(other)]
    ApplicationError,
}

impl Error {
    fn new(code: ErrorCode, message: String) -> Self {
        Self { code, message, details: json!({}) }
    }

    fn unsendable(cause: serde_json::Error) -> Self {
        Self::new(ErrorCode::InvalidInput, format!("an argument is not JSON: {cause}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", json!(self.code).as_str().unwrap_or_default(), self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}
