//! The values that one connection has read since the database last changed.
//!
//! SQLite's `data_version` tells of a commit by any other connection, in any process. Asking for it costs half of a query.

use std::collections::HashMap;

use rusqlite::Connection;
use witcell_core::store::Space;

/// Past this many bytes it starts anew.
const CAPACITY: usize = 1 << 20;
/// What an entry takes besides its texts.
const OVERHEAD: usize = 128;

#[derive(Default)]
pub(crate) struct ValueCache {
    data_version: i64,
    /// By tenant, owner and key, each but the last after its length.
    values: HashMap<Vec<u8>, Option<String>>,
    size: usize,
}

impl ValueCache {
    /// `db` must always be the same connection, and one that never writes.
    pub fn get_or_read(
        &mut self,
        db: &Connection,
        (space, key): (&Space, &str),
        read: impl FnOnce() -> rusqlite::Result<Option<String>>,
    ) -> rusqlite::Result<Option<String>> {
        // A commit between this and the read changes the version again, so the value is not used twice.
        let data_version = db.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if data_version != self.data_version || self.size > CAPACITY {
            *self = Self { data_version, ..Self::default() };
        }
        let (tenant, owner) = (space.tenant.as_bytes(), space.owner.as_bytes());
        let name = [&tenant.len().to_ne_bytes(), tenant, &owner.len().to_ne_bytes(), owner, key.as_bytes()].concat();
        if let Some(value) = self.values.get(&name) {
            return Ok(value.clone());
        }
        let value = read()?;
        self.size += OVERHEAD + name.len() + value.as_ref().map_or(0, String::len);
        self.values.insert(name, value.clone());
        Ok(value)
    }
}
