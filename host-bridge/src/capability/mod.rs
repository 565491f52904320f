//! What plugins can ask of the host, one module each.
//!
//! A capability is a handle whose constructor checks the permission and whose
//! methods check arguments and quotas. A door only decodes, calls it and encodes.

pub(crate) mod blobs;
mod context;
pub(crate) mod files;
pub(crate) mod kv;
pub(crate) mod net;
pub(crate) mod services;
pub(crate) mod ui;
pub(crate) mod usage;
pub(crate) mod workers;

use crate::{JsonText, Result, invalid_request};

/// Text this many times a quota is refused unread, whatever its white space.
pub(crate) const INDENTATION_ALLOWANCE: u64 = 16;

/// Checks JSON text that a worker has given.
fn json(text: &str) -> Result<JsonText> {
    JsonText::parse(text).map_err(|cause| invalid_request(format!("the value is not JSON: {cause}")))
}

fn check_length(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() > limit { Err(invalid_request(format!("{what} has at most {limit} bytes"))) } else { Ok(()) }
}
