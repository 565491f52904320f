//! The errors that every module makes.

use witcell_runtime::{Error, ErrorCode};

/// A request has a bad argument.
pub fn invalid_request(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidRequest, message)
}

/// A manifest, a component or another file of a plugin cannot be used.
pub fn invalid_package(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::PackageInvalid, message)
}

/// An error's message, with those of its sources.
pub fn causes(error: &dyn std::error::Error) -> String {
    Vec::from_iter(std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string)).join(": ")
}
