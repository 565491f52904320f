//! The capability's settings and stores.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use witcell_core::{Caller, HostState, Result};

use crate::catalogue::{Catalogue, WorkspaceOperation};
use crate::error::WorkspaceError;
use crate::journals::Journals;
use crate::store::{ActivityStore, MemoryActivity, MemoryWorkspace, WorkspaceStore};

/// The limits of the workspace API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkspaceQuotas {
    /// Wall time of one call of the workspace API. `pipeline.run` has a `timeout` of its own.
    pub workspace_timeout: Duration,
    /// Rows that the audit log and the journal keep of each class of call.
    pub audit_rows: u64,
    /// Bytes of all records in a tenant's local workspace.
    pub workspace_records: u64,
    /// Bytes of all files in its knowledge bases.
    pub knowledge_total: u64,
    /// Bytes of all its skills.
    pub skills_total: u64,
}

impl Default for WorkspaceQuotas {
    fn default() -> Self {
        Self {
            workspace_timeout: Duration::from_secs(60),
            audit_rows: 5000,
            workspace_records: 2 << 20,
            knowledge_total: 64 << 20,
            skills_total: 16 << 20,
        }
    }
}

/// The capability. Files in knowledge bases need `witcell-storage` too, and a LangBot needs `witcell-net`.
pub struct WorkspaceApi {
    /// Its quotas, for a tenant whose plan has none.
    pub quotas: WorkspaceQuotas,
    /// Keeps the local workspaces.
    pub store: Arc<dyn WorkspaceStore>,
    /// Keeps the audit log and the journal of calls.
    pub activity: Arc<dyn ActivityStore>,
    /// The folder of the local workspaces' skills, or of this node's copies if the store [has them](WorkspaceStore::skills).
    /// Without one, the operations on skills fail.
    pub skills: Option<PathBuf>,
    pub(crate) catalogue: Catalogue,
    pub(crate) journals: Journals,
}

impl WorkspaceApi {
    /// It keeps skills in this folder, and all else in memory.
    pub fn new(skills: Option<PathBuf>) -> Self {
        Self {
            quotas: WorkspaceQuotas::default(),
            store: Arc::new(MemoryWorkspace::default()),
            activity: Arc::new(MemoryActivity::default()),
            skills,
            catalogue: Catalogue::default(),
            journals: Journals::default(),
        }
    }

    /// Adds an operation, which needs a [handler](Self::handle).
    pub fn add(&mut self, operation: WorkspaceOperation) {
        self.catalogue.add(operation);
    }

    /// Serves an operation in every tenant, in place of its backend.
    pub fn handle<F>(&mut self, id: &str, serve: impl Fn(Caller, Value) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Value, WorkspaceError>> + Send + 'static,
    {
        self.catalogue
            .handlers
            .insert(id.into(), Box::new(move |caller, arguments| Box::pin(serve(caller, arguments))));
    }
}

/// Held for the work on a tenant's workspace that is done one piece at a time.
#[derive(Default)]
pub(crate) struct WorkspaceLock(pub tokio::sync::Mutex<()>);

pub(crate) trait HostExt {
    fn workspace_api(&self) -> &WorkspaceApi;
}

impl HostExt for HostState {
    fn workspace_api(&self) -> &WorkspaceApi {
        self.capability().expect("only its own imports and methods come here")
    }
}

impl WorkspaceQuotas {
    pub(crate) fn of(tenant: &witcell_core::Tenant) -> Self {
        tenant.plan_part().unwrap_or_else(|| tenant.host.workspace_api().quotas)
    }
}
