//! The four ways in which a workspace call fails.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use witcell_core::{Error, Result};

pub(crate) type Outcome<T = Value> = Result<T, WorkspaceError>;

/// Why a workspace operation failed. It serializes as `{code, message, details}`.
#[derive(Clone, Debug, Serialize)]
pub struct WorkspaceError {
    pub(crate) code: &'static str,
    pub(crate) message: String,
    details: Value,
}

impl WorkspaceError {
    /// `invalid_input`: the arguments are wrong, and nothing was done.
    pub fn invalid_input(message: impl Into<String>) -> Self {
        Self::new("invalid_input", message.into())
    }

    /// `not_found`: something that the arguments name does not exist.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new("not_found", message.into())
    }

    /// `application_error`: the operation ran and failed.
    pub fn application(message: impl Into<String>) -> Self {
        Self::new("application_error", message.into())
    }

    pub(crate) fn denied(id: &str, message: String) -> Self {
        Self::new("permission_denied", message).with_details(json!({ "denied_operations": [format!("{id:.128}")] }))
    }

    pub(crate) fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    /// As a plugin gets it.
    pub(crate) fn redacted(mut self) -> Value {
        self.message = super::secrets::redact_message(&format!("{:.2000}", self.message));
        json!(self)
    }

    fn new(code: &'static str, message: String) -> Self {
        Self { code, message, details: json!({}) }
    }
}

impl From<Error> for WorkspaceError {
    fn from(error: Error) -> Self {
        let mut details = json!({ "cause": error.code() });
        if error.is_retryable() {
            details["retryable"] = true.into();
        }
        Self::application(error.message()).with_details(details)
    }
}

impl fmt::Display for WorkspaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for WorkspaceError {}
