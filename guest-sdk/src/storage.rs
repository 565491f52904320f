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

use crate::host::storage;
pub use crate::host::storage::{Quota, Totals};
use crate::host::types::Json;
use crate::{Result, from_json, to_json};

/// The most that the host lists at once.
const PAGE: u32 = 1000;

/// Reads the value at `key`, if there is one.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    storage::get(key)?.map(from_json).transpose()
}

/// Stores `value` as JSON, and returns once it is durable.
pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
    Ok(storage::set(key, &to_json(value)?)?)
}

/// Removes the value at `key`, if there is one.
pub fn delete(key: &str) -> Result<()> {
    Ok(storage::delete(key)?)
}

/// Every key that begins with `prefix`, in the order of their bytes.
pub fn keys(prefix: &str) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    loop {
        let page = storage::keys(prefix, keys.last().map(String::as_str), PAGE)?;
        let is_last = page.len() < PAGE as usize;
        keys.extend(page);
        if is_last {
            return Ok(keys);
        }
    }
}

/// The same keys, each with its value.
pub fn scan<T: DeserializeOwned>(prefix: &str) -> Result<Vec<(String, T)>> {
    let mut entries = Vec::<(String, T)>::new();
    loop {
        let page = storage::scan(prefix, entries.last().map(|(key, _)| key.as_str()), PAGE)?;
        let is_last = page.len() < PAGE as usize;
        for (key, value) in page {
            entries.push((key, from_json(value)?));
        }
        if is_last {
            return Ok(entries);
        }
    }
}

/// Bytes in use in KV and in blobs, with their limits. It needs no permission.
pub fn usage() -> Result<Totals> {
    Ok(storage::usage()?)
}

/// Writes that are made together, and only if what was read through the batch is unchanged.
///
/// ```no_run
/// use witcell_guest::storage::Batch;
///
/// loop {
///     let mut batch = Batch::default();
///     let count = batch.get::<u64>("count")?.unwrap_or(0);
///     batch.set("count", &(count + 1))?;
///     if batch.commit()? {
///         break;
///     }
/// }
/// # Ok::<(), witcell_guest::Error>(())
/// ```
#[derive(Default)]
pub struct Batch {
    expect: Vec<(String, Option<Json>)>,
    writes: Vec<(String, Option<Json>)>,
}

impl Batch {
    /// Reads the stored value, and makes the batch depend on it.
    pub fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let stored = storage::get(key)?;
        self.expect.push((key.into(), stored.clone()));
        stored.map(from_json).transpose()
    }

    /// Adds a write.
    pub fn set<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Result<()> {
        self.writes.push((key.into(), Some(to_json(value)?)));
        Ok(())
    }

    /// Adds a deletion.
    pub fn delete(&mut self, key: &str) {
        self.writes.push((key.into(), None));
    }

    /// Returns false, having changed nothing, if a value that was read has changed since.
    pub fn commit(self) -> Result<bool> {
        Ok(storage::batch(&self.expect, &self.writes)?)
    }
}
