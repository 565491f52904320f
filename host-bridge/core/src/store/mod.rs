//! Where installations are kept. Each method is one whole transaction.

mod memory;

use std::sync::Arc;

pub use memory::MemoryInstallations;
use serde_json::json;
use tokio::sync::Notify;
use witcell_runtime::{Error, ErrorCode, Result};

use crate::ids::{PluginId, TenantId};

/// Whose data it is. Every query is confined to one.
#[derive(Clone)]
pub struct Space {
    /// The plugin's tenant.
    pub tenant: TenantId,
    /// Names the plugin in a way that no other can claim.
    pub owner: Arc<str>,
    /// If so, the space is created with its installation, so that a late write cannot bring it back after a purge.
    pub is_installed: bool,
}

impl Space {
    /// The error for a write to the space of an installation that is gone.
    pub fn purged() -> Error {
        Error::new(ErrorCode::SessionExpired, "the session has ended: its plugin was uninstalled")
            .with_details(json!({ "reason": "uninstalled" }))
    }
}

/// Counts changes of installations, across all tenants. 0 is before any.
pub type Revision = i64;

/// A write of one installation.
pub struct Change {
    /// The plugin's id.
    pub id: PluginId,
    /// The revision that it was based on.
    pub revision: Revision,
    /// `None` frees the id.
    pub record: Option<String>,
    /// The package that the record needs. One that no record needs is deleted.
    pub digest: Option<String>,
    /// The packages of earlier versions, which it needs too. The store has them all.
    pub kept: Vec<String>,
    /// The most installations with a package that the tenant may have, if this one adds to those.
    pub max_installations: u64,
    /// The bytes of the package `digest`, if the store may not have them yet. They replace a copy that is damaged.
    pub package: Option<bytes::Bytes>,
    /// Its space is created with a record, and deleted with all its data without one.
    pub owner: String,
}

impl Change {
    /// Fails if it gives a package to an id that had none, in a tenant where `count` ids have one.
    pub fn check_room(&self, had_package: bool, count: u64) -> Result<()> {
        if had_package || self.digest.is_none() || count < self.max_installations {
            return Ok(());
        }
        let message =
            format!("the tenant's plan allows {} installed plugins; uninstall one first", self.max_installations);
        Err(Error::new(ErrorCode::StorageQuotaExceeded, message).with_details(json!({ "quota": "installations" })))
    }
}

/// Keeps installations and their packages. A record is text that the core writes and reads.
#[async_trait::async_trait]
pub trait InstallationStore: Send + Sync {
    /// The record under an id, with its revision. That is 0 for an id that was never used.
    async fn installation(&self, tenant: &TenantId, id: &PluginId) -> Result<(Revision, Option<String>)>;

    /// A tenant's ids and records, in the order of the ids.
    async fn installations(&self, tenant: &TenantId) -> Result<Vec<(String, String)>>;

    /// Returns false, and changes nothing, if the installation is past the change's revision.
    async fn change_installation(&self, tenant: &TenantId, change: Change) -> Result<bool>;

    /// The bytes of a package that some record needs.
    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>>;

    /// The revision of the last change in any tenant.
    async fn latest_revision(&self) -> Result<Revision>;

    /// The revision, tenant and id of each installation that has changed since, oldest first.
    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>>;

    /// Fails if its disk is full or read-only. A database server is left to say so at each write.
    async fn check_writable(&self) -> Result<()> {
        Ok(())
    }

    /// Its side as a cluster, if hosts on several machines share it.
    fn cluster(&self) -> Option<&dyn Cluster> {
        None
    }
}

/// What a store must also do when its hosts share no machine.
#[async_trait::async_trait]
pub trait Cluster: Send + Sync {
    /// Is notified when an installation has changed, and whenever word of that may have been missed.
    fn changed(&self) -> Arc<Notify>;

    /// Rises whenever this node may have come to another server, whose revisions can be behind the last one's.
    fn reconnections(&self) -> u64;

    /// The answers of those other nodes that have one.
    async fn ask(&self, tenant: &str, question: &str) -> Result<Vec<String>>;
}
