//! From a component's bytes to linked code: shared, cached, or compiled within bounds.

mod adapt;
mod artifact;
mod binary;
mod cache;
mod child;
mod code;
#[cfg(target_os = "linux")]
mod confine;
mod job;
mod link;
mod loaded;
mod loader;
mod missing;
mod recipe;
mod rewrite;
mod screen;
mod share;
mod type_sizes;
mod validate;
mod wakeups;

pub use child::Compiler;
pub(crate) use loader::Loader;
use witcell_error::text::clip;

use crate::{Error, ErrorCode};

/// The SHA-256 of a component's code, of a module, or of something else in the cache.
type Digest = [u8; 32];

/// For a valid component. `what` follows "the component".
fn unsupported(what: impl std::fmt::Display) -> Error {
    invalid(format!("the component {what}, which Witcell does not run; see docs/components.md"))
}

fn rejected(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the component is invalid: {}", clip(&format!("{cause:#}"), 1000)))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::PackageInvalid, message)
}
