//! The store as one SQLite file, which several processes may share.

mod kv;
mod schema;
mod threads;

use std::path::Path;

use self::threads::Threads;
use super::{KvWrite, Space, Store};
use crate::{Error, ErrorCode, Result};

pub(crate) struct Sqlite(Threads);

impl Sqlite {
    pub fn open(file: &Path) -> Result<Self> {
        Threads::start(file).map(Self).map_err(|abort| Error::from(abort).about(file.display()))
    }
}

#[async_trait::async_trait]
impl Store for Sqlite {
    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>> {
        let space = space.clone();
        self.0.read(move |db| kv::get(db, &space, &key)).await
    }

    async fn kv_write(&self, space: &Space, writes: Vec<KvWrite>, quota: u64) -> Result<()> {
        let space = space.clone();
        self.0.write(move |db| kv::write(db, &space, &writes, quota)).await
    }
}

/// Why a piece of database work stopped.
enum Abort {
    /// By our own rules. Only its own changes are undone.
    Refused(Error),
    /// SQLite failed, and may have undone the whole transaction.
    Failed(rusqlite::Error),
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
            Abort::Failed(cause) => failure(cause),
        }
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the database failed: {cause}"))
}
