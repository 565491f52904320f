//! Disk space: a reserve for the writes that free it, and giving back what the database no longer uses.
//!
//! SQLite writes to its log before it changes anything, so even a deletion needs room.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rusqlite::Connection;
use witcell_core::Result;

use super::schema;
use crate::query::Abort;

/// Enough to delete all that one plugin may store by default. A small disk gives a sixteenth of itself.
const RESERVE: u64 = 4 << 20;
/// With less than this free, the disk counts as full.
const LEAST_FREE: u64 = 64 << 10;

/// A file that only takes up room.
pub(crate) struct Reserve {
    file: PathBuf,
    size: u64,
    is_short: AtomicBool,
}

impl Reserve {
    pub fn new(home: &Path) -> Self {
        let size = disk(home).map_or(RESERVE, |disk| RESERVE.min(disk.total / 16));
        Self { file: home.join("reserve"), size, is_short: true.into() }
    }

    /// Returns whether that has made any room.
    pub fn release(&self) -> bool {
        self.is_short.store(true, Relaxed);
        let Ok(file) = File::options().write(true).open(&self.file) else { return false };
        file.metadata().is_ok_and(|file| file.len() > 0) && file.set_len(0).is_ok()
    }

    /// Takes back what there is room for.
    pub fn refill_if_short(&self) {
        if self.is_short.load(Relaxed) {
            self.is_short.store(self.refill().is_err(), Relaxed);
        }
    }

    fn refill(&self) -> io::Result<()> {
        let (mut file, missing) = self.open()?;
        // Not zeros, which some file systems do not store.
        io::copy(&mut io::repeat(0xa5).take(missing), &mut file).map(drop)
    }

    /// Fails if the disk has no room for ordinary writes. It writes nothing, since a deletion may be using the room.
    pub fn check(&self) -> io::Result<()> {
        let (_, missing) = self.open()?;
        let is_full = disk(&self.file).is_some_and(|disk| disk.free < missing + LEAST_FREE);
        if is_full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    /// Also returns the bytes that it lacks.
    fn open(&self) -> io::Result<(File, u64)> {
        let file = File::options().append(true).create(true).open(&self.file)?;
        let missing = self.size.saturating_sub(file.metadata()?.len());
        Ok((file, missing))
    }
}

struct Disk {
    total: u64,
    free: u64,
}

#[cfg(unix)]
fn disk(path: &Path) -> Option<Disk> {
    // A file system that does not know its size reports none.
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    Some(Disk { total: disk.f_blocks * disk.f_frsize, free: disk.f_bavail * disk.f_frsize })
}

#[cfg(not(unix))]
fn disk(_: &Path) -> Option<Disk> {
    None
}

/// Moves the log into the database and cuts it to nothing, unless a reader or the lack of room prevents that.
pub(crate) fn empty_log(db: &Connection) {
    let empty = || {
        // Writers wait meanwhile, and an export may read for hours.
        db.busy_timeout(Duration::from_millis(200))?;
        let emptied = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        db.busy_timeout(schema::TIMEOUT).and(emptied)
    };
    if let Err(cause) = empty() {
        tracing::debug!("cannot empty the database's log: {cause}");
    }
}

/// The bytes of the database's free pages.
pub(crate) fn unused(db: &Connection) -> Result<u64, Abort> {
    let select = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size";
    Ok(db.query_row(select, [], |row| row.get::<_, i64>(0))? as u64)
}

/// Gives the free pages back in steps, between which others may write. A database that was created without
/// `auto_vacuum` cannot do that, and with `may_rebuild` is written anew with it.
pub(crate) fn shrink(file: &Path, reserve: &Reserve, may_rebuild: bool) -> Result<(), Abort> {
    const INCREMENTAL: i64 = 2;
    let db = schema::connect(file)?;
    let is_incremental = db.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, i64>(0))? == INCREMENTAL;
    let step = |pages: u32| match is_incremental {
        true => db.pragma(None, "incremental_vacuum", pages, |_| Ok(())),
        false => db.execute_batch("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM"),
    };
    let (mut pages, mut shrunk) = (4096, Ok(()));
    let mut left = if is_incremental || may_rebuild { unused(&db)? } else { 0 };
    while left > 0 && shrunk.is_ok() {
        match step(pages).map_err(Abort::from) {
            // Each page that moves goes through the log.
            Err(cause) if cause.is_lack_of_room() && reserve.release() => {}
            Err(cause) if cause.is_lack_of_room() && is_incremental && pages > 8 => pages /= 8,
            Err(cause) => shrunk = Err(cause),
            // Others may free pages all the while.
            Ok(()) => left = unused(&db)?.min(left - 1),
        }
        empty_log(&db);
    }
    reserve.refill_if_short();
    shrunk
}
