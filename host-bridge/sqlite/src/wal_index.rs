//! Tells whether any process has committed, without the system calls that a transaction takes.
//!
//! All connections to a database in WAL mode share the log's index in memory. Its header counts the commits, and is
//! written before a commit returns. <https://sqlite.org/walformat.html> has the format.

#![expect(unsafe_code, reason = "rusqlite has no wrapper for a connection's file")]

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering::Acquire};

use rusqlite::{Connection, ffi};

/// The index is mapped in regions of this size.
const REGION: c_int = 32 << 10;

pub(crate) type Header = [u32; 12];

/// Whether the connection has the log and its index open. It opens them if the database is in WAL mode.
pub(crate) fn is_in_use(db: &Connection) -> rusqlite::Result<bool> {
    db.execute_batch("PRAGMA data_version")?;
    db.pragma_query_value(None, "journal_mode", |row| Ok(row.get_ref(0)?.as_str()? == "wal"))
}

/// For a connection that has the index open. A header that is being written may be read torn, and then differs from
/// the whole one too.
pub(crate) fn header(db: &Connection) -> Option<Header> {
    let (mut file, mut region) = (null_mut::<ffi::sqlite3_file>(), null_mut());
    // SAFETY: the connection is open, and no other thread has it. The control writes one pointer, to a file that lives as
    // long as the connection, and a file with methods of version 2 has `xShmMap`. That gives null or an aligned region,
    // which stays mapped until the connection closes. Other processes write to it, so it is read as atomics.
    unsafe {
        ffi::sqlite3_file_control(
            db.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_FILE_POINTER,
            (&raw mut file).cast(),
        );
        let map = file.as_ref()?.pMethods.as_ref().filter(|methods| methods.iVersion >= 2)?.xShmMap?;
        if map(file, 0, REGION, 0, &raw mut region) != ffi::SQLITE_OK {
            return None;
        }
        Some(region.cast::<[AtomicU32; 12]>().as_ref()?.each_ref().map(|word| word.load(Acquire)))
    }
}
