//! The database as a whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::Connection;
use witcell_core::fs::private_folder;
use witcell_core::{Error, Result, blocking};

use super::space;
use crate::leases::Leases;
use crate::open::Access;
use crate::query::{Abort, failure};
use crate::recent::RecentKeys;
use crate::space::Reserve;
use crate::threads::Threads;

/// The file `witcell.db` in a home folder.
pub struct Sqlite {
    pub(crate) threads: Threads,
    pub(crate) home: PathBuf,
    pub(crate) access: Access,
    pub(crate) reserve: Arc<Reserve>,
    pub(crate) leases: Leases,
    pub(crate) recent: RecentKeys,
}

impl Sqlite {
    /// Opens it, creating or migrating it if need be. It blocks.
    pub fn open(home: &Path) -> Result<Self> {
        let open = || {
            private_folder(home).map_err(failure)?;
            let (reserve, leases) = (Arc::new(Reserve::new(home)), Leases::new(home.join("blobs/leases")));
            let (access, writer) = Access::open(home, &reserve, &leases)?;
            let threads = Threads::start(&access, writer, reserve.clone())?;
            reserve.refill_if_short();
            Ok(Self { threads, home: home.into(), access, reserve, leases, recent: RecentKeys::default() })
        };
        open().map_err(|abort: Abort| Error::from(abort).about(home.join("witcell.db").display()))
    }

    /// For a write that may replace a secret. What it deletes is overwritten, and if it returns
    /// true, SQLite's log is emptied of it too.
    pub(crate) async fn write_and_erase(
        &self,
        frees_space: bool,
        work: impl Fn(&Connection) -> Result<bool, Abort> + Send + Sync + 'static,
    ) -> Result<bool> {
        let work = Arc::new(work);
        let write = |erasure: &'static str| {
            let work = work.clone();
            self.threads.write_or_free(frees_space, move |db| {
                db.pragma_update(None, "secure_delete", erasure)?;
                let written = work(db);
                db.pragma_update(None, "secure_delete", false)?;
                written
            })
        };
        let written = match write("ON").await {
            // Overwriting a package takes its size in the log. This overwrites only pages that change anyway.
            Err(_) if frees_space => write("FAST").await?,
            written => written?,
        };
        if written
            && let Err(cause) = self.threads.read(|db| Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)).await
        {
            tracing::warn!("cannot empty the database's log: {cause}");
        }
        Ok(written)
    }

    pub(crate) async fn give_space_back(&self, may_rebuild: bool) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let (file, reserve) = (self.access.file.clone(), self.reserve.clone());
        Ok(blocking(move || space::shrink(&file, &reserve, may_rebuild)).await?)
    }
}
