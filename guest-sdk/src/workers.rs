//! Calls to the plugin's other workers, and to services of other plugins.
//!
//! ```no_run
//! use witcell_guest::workers::Call;
//!
//! let input = serde_json::json!({ "text": "tea" });
//! let hits: Vec<String> = Call::service("com.example.search", "search.query").invoke(&input)?;
//! # Ok::<(), witcell_guest::Error>(())
//! ```

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::host::workers::State;
use crate::host::workers::{self, Target};
use crate::{Result, from_json, millis, to_json};

/// A call being prepared. It draws on the current call's fuel and time.
#[must_use]
pub struct Call<'a> {
    pub(crate) target: Target,
    pub(crate) operation: &'a str,
    pub(crate) timeout: Option<Duration>,
    pub(crate) policy: Option<&'a str>,
    pub(crate) request_id: Option<&'a str>,
    pub(crate) lend: Vec<String>,
}

impl<'a> Call<'a> {
    /// To one of this plugin's workers.
    pub fn worker(id: &str, operation: &'a str) -> Self {
        Self {
            target: Target::Worker(id.into()),
            operation,
            timeout: None,
            policy: None,
            request_id: None,
            lend: Vec::new(),
        }
    }

    /// To a service that the manifest `requires` or `provides`.
    pub fn service(id: &str, operation: &'a str) -> Self {
        Self { target: Target::Service(id.into()), ..Self::worker("", operation) }
    }

    /// Lowers the call's wall time.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Uses one of the called worker's policies.
    pub fn policy(self, name: &'a str) -> Self {
        Self { policy: Some(name), ..self }
    }

    /// Names the call for [`status`] and [`cancel`].
    pub fn request_id(self, id: &'a str) -> Self {
        Self { request_id: Some(id), ..self }
    }

    /// Lets a service's provider read one of this plugin's blobs during the call.
    pub fn lend(mut self, blob: &str) -> Self {
        self.lend.push(blob.into());
        self
    }

    /// Makes the call. `input` is an object keyed by parameter name, or `()`.
    pub fn invoke<T: DeserializeOwned>(self, input: &impl Serialize) -> Result<T> {
        let Self { target, operation, timeout, policy, request_id, lend } = self;
        from_json(workers::invoke(
            &target,
            operation,
            &to_json(input)?,
            timeout.map(millis),
            policy,
            request_id,
            &lend,
        )?)
    }
}

/// The state of a call of this session.
pub fn status(request_id: &str) -> Result<State> {
    Ok(workers::status(request_id)?)
}

/// Cancels a call of this session unless it has finished, and returns its final state.
pub fn cancel(request_id: &str) -> Result<State> {
    Ok(workers::cancel(request_id)?)
}
