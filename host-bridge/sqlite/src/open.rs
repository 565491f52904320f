//! Opening the database, also where its folder is full or read-only.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use witcell_core::{Error, ErrorCode, Result};

use super::{file, schema};
use crate::leases::Leases;
use crate::query::{Abort, rows};
use crate::space::Reserve;

/// How the database was opened, and so how to connect to it again.
#[derive(Clone)]
pub(crate) struct Access {
    pub file: PathBuf,
    /// Why nothing can be written, if that is so.
    pub read_only: Option<Error>,
}

impl Access {
    /// Also returns the connection for writing, if there can be one.
    pub fn open(home: &Path, reserve: &Reserve, leases: &Leases) -> Result<(Self, Option<Connection>), Abort> {
        let file = home.join("witcell.db");
        file::create_if_new(home, &file)?;
        let open = || -> Result<_, Abort> {
            let mut db = schema::connect(&file)?;
            schema::migrate(&mut db).map(|()| db)
        };
        let mut opened = open();
        // Even a reader needs a file beside the database.
        if opened.as_ref().is_err_and(Abort::is_lack_of_room)
            && (delete_abandoned(home, &file, leases) | reserve.release())
        {
            opened = open();
        }
        let cause = match opened {
            Ok(db) if db.is_readonly(rusqlite::MAIN_DB)? => "its file is read-only".into(),
            Ok(db) => return Ok((Self { file, read_only: None }, Some(db))),
            Err(cause) if cause.is_lack_of_room() || cause.is_read_only() => {
                if !connect_for_reading(&file).is_ok_and(|db| schema::is_readable(&db)) {
                    return Err(cause);
                }
                Error::from(cause).message().to_owned()
            }
            Err(cause) => return Err(cause),
        };
        let message =
            format!("the home folder was full or read-only when it was opened, so it can only be read ({cause})");
        Ok((Self { file, read_only: Some(Error::new(ErrorCode::RequestFailed, message)) }, None))
    }

    pub fn connect(&self) -> rusqlite::Result<Connection> {
        if self.read_only.is_some() { connect_for_reading(&self.file) } else { schema::connect(&self.file) }
    }
}

/// Such a connection may take no locks and see no later change, so it serves one read.
fn connect_for_reading(file: &Path) -> rusqlite::Result<Connection> {
    let open = |options: &str, setup: &str| {
        let uri = std::path::absolute(file).ok().and_then(|file| url::Url::from_file_path(file).ok());
        let uri = uri.ok_or_else(|| rusqlite::Error::InvalidPath(file.into()))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let db = Connection::open_with_flags(format!("{uri}?{options}"), flags)?;
        db.execute_batch(&format!(
            "{setup} PRAGMA temp_store = MEMORY; SELECT count(*) FROM sqlite_schema WHERE 0 LIMIT 0"
        ))?;
        Ok(db)
    };
    // This fails if SQLite cannot make the log's index, which shows that no other process has the database open.
    open("mode=ro", "").or_else(|_: rusqlite::Error| match file.with_extension("db-wal").metadata() {
        // An exclusive connection keeps that index in its own memory.
        Ok(log) if log.len() > 0 => {
            open(if cfg!(unix) { "vfs=unix-none" } else { "vfs=win32-none" }, "PRAGMA locking_mode = EXCLUSIVE;")
        }
        _ => open("immutable=1", ""),
    })
}

/// Deletes the bytes of dead processes' uploads, which needs no write. Returns whether there were any.
fn delete_abandoned(home: &Path, file: &Path, leases: &Leases) -> bool {
    let select = "SELECT id, lease FROM blobs WHERE lease NOT NULL";
    let uploads =
        connect_for_reading(file).map_err(Abort::from).and_then(|db| rows::<(String, String)>(&db, select, []));
    let uploads = uploads.unwrap_or_default();
    let dead = leases.dead(uploads.iter().map(|(_, lease)| lease.clone()).collect());
    let abandoned = uploads.iter().filter(|(_, lease)| dead.contains(lease));
    abandoned.filter(|(id, _)| std::fs::remove_file(home.join("blobs").join(id)).is_ok()).count() > 0
}
