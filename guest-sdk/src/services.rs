//! Services that the host has registered. For those of other plugins, see [`workers`](crate::workers).

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, from_json, to_json};

/// Calls a method of a service. It needs that service's permission.
pub fn invoke<T: DeserializeOwned>(service_id: &str, method: &str, params: &impl Serialize) -> Result<T> {
    from_json(crate::host::services::invoke(service_id, method, &to_json(params)?)?)
}
