//! Creating the database's file, and telling a new home folder from one that has lost its database.

use std::path::Path;
use std::{fs, io};

use witcell_core::{Error, ErrorCode, Result};

use super::schema;
use crate::query::{Abort, failure};

/// What a home folder has only if it has had a database.
const DATA: [&str; 4] = ["blobs", "skills", "witcell.db-wal", "reserve"];
/// What it may also have from a host whose store is elsewhere.
const TRACES: [&str; 1] = ["cache"];

pub(crate) fn create_if_new(home: &Path, file: &Path) -> Result<(), Abort> {
    // Before the file is looked at, because another process that starts now makes the file first.
    let (data, traces) = (first_used(home, &DATA), first_used(home, &TRACES));
    let (problem, sign) = match fs::metadata(file) {
        Ok(metadata) if metadata.len() > 0 => return Ok(()),
        Ok(_) => ("is empty", data.or(traces)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && data.is_none() => return create(home, file),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => ("is missing", data),
        Err(cause) => return Err(failure(cause).into()),
    };
    let Some(sign) = sign else { return Ok(()) };
    let message = format!(
        "it {problem}, but `{sign}` beside it shows that this folder has been used, so its data may be lost; \
         restore the file, or import an export into a new folder"
    );
    Err(Error::new(ErrorCode::RequestFailed, message).into())
}

fn first_used(home: &Path, names: &[&'static str]) -> Option<&'static str> {
    let is_used = |path: &Path| match fs::read_dir(path) {
        Ok(mut entries) => entries.any(|entry| entry.is_ok_and(|entry| entry.file_name() != "leases")),
        Err(_) => fs::metadata(path).is_ok_and(|file| file.len() > 0),
    };
    names.iter().copied().find(|name| is_used(&home.join(name)))
}

/// The file gets its name only once it has its tables, so an empty one is never Witcell's own.
fn create(home: &Path, file: &Path) -> Result<(), Abort> {
    // It will hold secrets, and a temporary file is private.
    let draft = tempfile::NamedTempFile::new_in(home).map_err(failure)?.into_temp_path();
    let mut db = schema::connect(&draft)?;
    db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    schema::migrate(&mut db)?;
    // Closing would not tell of a failure to move the log into the file.
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    drop(db);
    match draft.persist_noclobber(file) {
        Err(cause) if cause.error.kind() != io::ErrorKind::AlreadyExists => Err(failure(cause.error).into()),
        _ => Ok(()),
    }
}
