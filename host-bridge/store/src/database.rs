//! What a database must do to hold all of a host's data.

use tokio::sync::mpsc::{Receiver, Sender};
use witcell_control::store::Sql;
use witcell_core::store::{InstallationStore, Space};
use witcell_core::{Error, ErrorCode, Result, invalid_request};
use witcell_storage::store::{BlobStore, KvStore};
use witcell_workspace::store::{ActivityStore, WorkspaceStore};

use crate::tables::{Cells, Load, Table};

/// One database for every domain, which can therefore be read as of one moment.
#[async_trait::async_trait]
pub trait Database: InstallationStore + KvStore + BlobStore + WorkspaceStore + ActivityStore + Sql {
    /// What shows that a blob storage outside the home folder is this database's, if it has one.
    async fn storage_mark(&self) -> Result<Option<String>>;

    /// Sets that. It has no effect on a database that has a mark, or blobs elsewhere.
    async fn mark_storage(&self, mark: String) -> Result<()>;

    /// What the database's own checks find. A server does those as it reads.
    async fn check_integrity(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The bytes that [`shrink`](Self::shrink) would give back. A server vacuums by itself.
    async fn unused_bytes(&self) -> Result<u64> {
        Ok(0)
    }

    /// Gives unused space back.
    async fn shrink(&self) -> Result<()> {
        Ok(())
    }

    /// The ids of all bytes in the blob storage that a record accounts for, as of one moment.
    async fn stored_ids(&self) -> Result<Vec<String>>;

    /// Makes the count of a space's keys and values true again.
    async fn recount_kv(&self, space: &Space) -> Result<()>;

    /// Whether it has no data.
    async fn is_empty(&self) -> Result<bool>;

    /// Sends the rows of all tables, in their order, as of one moment.
    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()>;

    /// Fills an empty store, with all or nothing.
    async fn fill(&self, steps: Receiver<Load>) -> Result<()>;
}

/// The error for a stored format that is too new.
pub fn newer_format(version: usize, known: usize) -> Error {
    let message = format!("it has format {version}, and this Witcell reads up to format {known}; use a newer Witcell");
    Error::new(ErrorCode::RequestFailed, message)
}

/// The error for a database whose blobs are not where the host was told.
pub fn elsewhere() -> Error {
    invalid_request(
        "this store keeps its blobs in another place; give every node the same one, or move with export and import",
    )
}
