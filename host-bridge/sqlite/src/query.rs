//! Running queries, and how they fail.

use rusqlite::ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
use rusqlite::{Connection, Params, Row};
use witcell_core::store::Space;
use witcell_core::{Error, ErrorCode, Result};
use witcell_storage::store::TenantQuota;
use witcell_store::sql::STORED_BYTES;

/// All the rows of a query, as tuples.
pub(crate) fn rows<T>(db: &Connection, select: &str, params: impl Params) -> Result<Vec<T>, Abort>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    Ok(db.prepare_cached(select)?.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
}

pub(crate) fn run(db: &Connection, statement: &str, params: impl Params) -> rusqlite::Result<()> {
    db.prepare_cached(statement)?.execute(params).map(drop)
}

pub(crate) fn column(db: &Connection, select: &str) -> Result<Vec<String>, Abort> {
    Ok(rows(db, select, [])?.into_iter().map(|(text,)| text).collect())
}

/// Why a piece of database work stopped.
pub(crate) enum Abort {
    /// By our own rules. Only its own changes are undone.
    Refused(Error),
    /// SQLite failed, and may have undone the whole transaction.
    Failed(rusqlite::Error),
}

impl Abort {
    /// Only a write to the database or its log reports a full disk as such. Other files and quotas give the others.
    pub(crate) fn is_lack_of_room(&self) -> bool {
        matches!(self, Self::Failed(cause) if matches!(cause.sqlite_error_code(), Some(DiskFull | SystemIoFailure | CannotOpen)))
    }

    pub(crate) fn is_read_only(&self) -> bool {
        matches!(self, Self::Failed(cause) if cause.sqlite_error_code() == Some(ReadOnly))
    }
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<rusqlite::Error> for Abort {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Abort> for Error {
    fn from(abort: Abort) -> Self {
        match abort {
            Abort::Refused(error) => error,
            Abort::Failed(cause) => failure(&cause).with_source(cause),
        }
    }
}

pub(crate) fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the database failed: {cause}"))
}

/// The id of a space's row, and its bytes of keys and values.
pub(crate) fn find_space(db: &Connection, space: &Space) -> Result<Option<(i64, i64)>, Abort> {
    Ok(rows(db, "SELECT id, kv_bytes FROM spaces WHERE tenant = ? AND owner = ?", [&*space.tenant, &*space.owner])?
        .pop())
}

/// The same for writing to it.
pub(crate) fn open_space(db: &Connection, space: &Space) -> Result<(i64, i64), Abort> {
    let create = "INSERT INTO spaces (tenant, owner) VALUES (?, ?)";
    match find_space(db, space)? {
        Some(found) => Ok(found),
        None if space.is_installed => Err(Space::purged().into()),
        None => Ok((db.prepare_cached(create)?.insert([&*space.tenant, &*space.owner])?, 0)),
    }
}

/// Fails if the space's tenant may not add `more` bytes.
pub(crate) fn check_tenant(db: &Connection, space: &Space, quota: Option<TenantQuota>, more: i64) -> Result<(), Abort> {
    let Some(quota) = quota.filter(|_| more > 0) else { return Ok(()) };
    Ok(quota.check(db.prepare_cached(STORED_BYTES)?.query_row([&*space.tenant], |row| row.get(0))?, more)?)
}
