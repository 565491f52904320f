//! The values that one connection has read since the database last changed.

use std::collections::HashMap;

use rusqlite::Connection;
use witcell_core::store::Space;

use crate::wal_index::{self, Header};

/// Past this many bytes it starts anew.
const CAPACITY: usize = 1 << 20;
/// What an entry takes besides its texts.
const OVERHEAD: usize = 128;

#[derive(Default)]
pub(crate) struct ValueCache {
    is_in_wal_mode: bool,
    /// As it was before any of the values was read.
    header: Option<Header>,
    /// By tenant, owner and key, each but the last after its length.
    values: HashMap<Vec<u8>, Option<String>>,
    size: usize,
}

impl ValueCache {
    /// `db` must always be the same connection.
    pub fn get_or_read(
        &mut self,
        db: &Connection,
        (space, key): (&Space, &str),
        read: impl FnOnce() -> rusqlite::Result<Option<String>>,
    ) -> rusqlite::Result<Option<String>> {
        // No connection can change the mode while this one has the log open.
        self.is_in_wal_mode = self.is_in_wal_mode || wal_index::is_in_use(db)?;
        let Some(header) = self.is_in_wal_mode.then(|| wal_index::header(db)).flatten() else { return read() };
        // A commit between this and the read changes the header again, so the value is not used twice.
        if self.header.replace(header) != Some(header) || self.size > CAPACITY {
            (self.values, self.size) = Default::default();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_again_after_each_commit_and_only_then() {
        let folder = tempfile::tempdir().unwrap();
        let [writer, reader] = [(); 2].map(|()| Connection::open(folder.path().join("db")).unwrap());
        let (mut cache, mut reads) = (ValueCache::default(), 0);
        let mut get = |owner: &str, key| {
            let space = Space { tenant: Default::default(), owner: owner.into(), is_installed: false };
            let read = || {
                reads += 1;
                reader.query_row("SELECT value FROM kv", [], |row| row.get(0))
            };
            (cache.get_or_read(&reader, (&space, key), read).unwrap().unwrap(), reads)
        };
        writer.execute_batch("CREATE TABLE kv (value); INSERT INTO kv VALUES ('a')").unwrap();
        assert_eq!([get("o", "k").1, get("o", "k").1], [1, 2]);
        writer.execute_batch("PRAGMA journal_mode = WAL; UPDATE kv SET value = 'b'").unwrap();
        assert_eq!([get("o", "k").1, get("o", "k").1, get("ok", "").1], [3, 3, 4]);
        for (value, reads) in [("c", 5), ("d", 6)] {
            writer.execute_batch(&format!("UPDATE kv SET value = '{value}'; PRAGMA wal_checkpoint(TRUNCATE)")).unwrap();
            assert_eq!([get("o", "k"), get("o", "k")], [(value.into(), reads), (value.into(), reads)]);
        }
    }
}
