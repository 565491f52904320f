//! Where local workspaces and activity are kept. Each method is one whole transaction.

mod activity;
mod memory;
pub mod stems;

use std::collections::BTreeMap;

pub use activity::{Activity, ActivityStore, Filter, Group, GroupBy, OK, Page, STARTED, WORKER, WORKSPACE};
pub use memory::{MemoryActivity, MemoryWorkspace};
use witcell_core::ids::TenantId;
use witcell_core::store::Revision;
use witcell_core::{Error, Result, invalid_request};

/// The kind, the id and the JSON of a record in a local workspace.
pub type StoredRecord = (String, String, String);

/// A write to a tenant's local workspace.
#[derive(Default)]
pub struct Edit {
    /// The revision of the workspace that it was based on.
    pub revision: Revision,
    /// Kinds, ids and JSON. `None` deletes a record, and the passages of a file with its id.
    pub records: Vec<(String, String, Option<String>)>,
    /// A file to index.
    pub document: Option<Document>,
}

/// A file of a knowledge base.
pub struct Document {
    /// Its knowledge base's id.
    pub base: String,
    /// Its own id.
    pub file: String,
    /// Each one's text, and the terms that it is found by, with spaces between.
    pub passages: Vec<(String, String)>,
}

/// A passage that a search has found.
pub struct Hit {
    /// The id of its file.
    pub file: String,
    /// Its number within the file.
    pub position: i64,
    /// Its text.
    pub text: String,
    /// By BM25. Higher is better.
    pub score: f64,
}

/// The files of one tenant's skills, by path.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Keeps each tenant's settings, records and passages.
#[async_trait::async_trait]
pub trait WorkspaceStore: Send + Sync {
    /// One of a tenant's settings.
    async fn setting(&self, tenant: &TenantId, name: &'static str) -> Result<Option<String>>;

    /// Sets one, or with `None` deletes it. The old value may be a secret.
    async fn set_setting(&self, tenant: &TenantId, name: &'static str, value: Option<String>) -> Result<()>;

    /// The local workspace's revision, and its records, oldest first.
    async fn records(&self, tenant: &TenantId) -> Result<(Revision, Vec<StoredRecord>)>;

    /// The JSON of one record.
    async fn record(&self, tenant: &TenantId, kind: &str, id: &str) -> Result<Option<String>>;

    /// Returns false, and changes nothing, if the workspace is past the edit's revision.
    async fn edit_records(&self, tenant: &TenantId, edit: Edit) -> Result<bool>;

    /// The passages of a knowledge base that have any of the terms, best first.
    async fn search(&self, tenant: &TenantId, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>>;

    /// Keeps the files of skills, if hosts on several machines share the store. Otherwise a folder does.
    fn skills(&self) -> Option<&dyn SkillStore> {
        None
    }
}

/// Keeps a directory of skills for each tenant.
#[async_trait::async_trait]
pub trait SkillStore: Send + Sync {
    /// The names of the directories.
    async fn skill_dirs(&self) -> Result<Vec<String>>;

    /// A directory's stamp, which every change replaces, and its files unless the stamp is `known`. A new directory's
    /// stamp is empty.
    async fn skill_dir(&self, name: &str, known: Option<&str>) -> Result<(String, Option<Files>)>;

    /// Makes the directory that was `before` at `stamp` hold `after`. Returns the new stamp, or none if it has changed.
    async fn change_skill_dir(&self, name: &str, stamp: &str, before: &Files, after: &Files) -> Result<Option<String>>;
}

/// The error for an import into a store that has data.
pub fn not_empty() -> Error {
    invalid_request("the store has data already, and an import needs an empty one; nothing was changed")
}
