//! Values by key, private to this plugin in this tenant. Needs `storage.kv`.
//!
//! ```no_run
//! use witcell_guest::storage;
//!
//! let visits = storage::get::<u64>("visits")?.unwrap_or(0) + 1;
//! storage::set("visits", &visits)?;
//! # Ok::<(), witcell_guest::Error>(())
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::host::storage;
use crate::host::types::Json;

/// Reads the value at `key`, if there is one.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    Ok(storage::get(key)?.map(|json| serde_json::from_str(&json.json_text)).transpose()?)
}

/// Stores `value` as JSON, and returns once it is durable.
pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
    Ok(storage::set(key, &Json { json_text: serde_json::to_string(value)? })?)
}

/// Removes the value at `key`, if there is one.
pub fn delete(key: &str) -> Result<()> {
    Ok(storage::delete(key)?)
}
