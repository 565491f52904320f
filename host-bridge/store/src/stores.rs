//! A store for each domain.

use std::sync::Arc;

use witcell_control::store::{ControlStore, MemoryControl, SqlControl};
use witcell_core::store::{InstallationStore, MemoryInstallations};
use witcell_storage::MemoryStorage;
use witcell_storage::store::{BlobStorage, BlobStore, KvStore};
use witcell_workspace::store::{ActivityStore, MemoryActivity, MemoryWorkspace, WorkspaceStore};

use crate::database::Database;

/// Where a host keeps each kind of data. Start from [`in_memory`](Self::in_memory) or [`of`](Self::of), and replace
/// any field with a store of your own.
#[derive(Clone)]
#[non_exhaustive]
pub struct Stores {
    /// Installations and their packages.
    pub installations: Arc<dyn InstallationStore>,
    /// Plugins' values.
    pub kv: Arc<dyn KvStore>,
    /// The records of their blobs.
    pub blobs: Arc<dyn BlobStore>,
    /// The bytes of those.
    pub bytes: Arc<dyn BlobStorage>,
    /// Local workspaces.
    pub workspace: Arc<dyn WorkspaceStore>,
    /// The audit log and the journal of calls.
    pub activity: Arc<dyn ActivityStore>,
    /// Accounts, tokens, usage, call logs and the runs of schedules.
    pub control: Arc<dyn ControlStore>,
    /// With the `control` that is kept in it.
    database: Option<(Arc<dyn Database>, Arc<dyn ControlStore>)>,
}

impl Stores {
    /// Stores that last as long as they are held.
    pub fn in_memory() -> Self {
        let storage = Arc::new(MemoryStorage::default());
        Self {
            installations: Arc::new(MemoryInstallations::default()),
            kv: storage.clone(),
            blobs: storage.clone(),
            bytes: storage,
            workspace: Arc::new(MemoryWorkspace::default()),
            activity: Arc::new(MemoryActivity::default()),
            control: Arc::new(MemoryControl::default()),
            database: None,
        }
    }

    /// One database for all but the bytes of blobs.
    pub fn of(database: Arc<dyn Database>, bytes: Arc<dyn BlobStorage>) -> Self {
        let control: Arc<dyn ControlStore> = Arc::new(SqlControl(database.clone()));
        Self {
            control: control.clone(),
            installations: database.clone(),
            kv: database.clone(),
            blobs: database.clone(),
            bytes,
            workspace: database.clone(),
            activity: database.clone(),
            database: Some((database, control)),
        }
    }

    /// The database that all of them still are, without which an export would miss something.
    pub(crate) fn database(&self) -> Option<Arc<dyn Database>> {
        let addresses: [*const (); 5] = [
            Arc::as_ptr(&self.installations).cast(),
            Arc::as_ptr(&self.kv).cast(),
            Arc::as_ptr(&self.blobs).cast(),
            Arc::as_ptr(&self.workspace).cast(),
            Arc::as_ptr(&self.activity).cast(),
        ];
        let (database, control) = self.database.clone()?;
        (addresses == [Arc::as_ptr(&database).cast(); 5] && Arc::ptr_eq(&control, &self.control)).then_some(database)
    }
}
