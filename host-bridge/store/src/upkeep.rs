//! A host with the database that holds its data.

use std::sync::Arc;

use witcell_core::ids::{PluginId, TenantId};
use witcell_core::{Host, Result, Role, Tenant, invalid_request, needs_package};
use witcell_storage::Storage;
use witcell_storage::store::BlobStorage;
use witcell_workspace::WorkspaceApi;

use crate::database::Database;
use crate::stores::Stores;

/// The right to export, import, check and repair all of a host's data, in every tenant.
#[derive(Clone)]
pub struct Upkeep {
    pub(crate) tenant: Tenant,
    pub(crate) store: Arc<dyn Database>,
    pub(crate) blobs: Arc<dyn BlobStorage>,
}

impl Upkeep {
    /// `stores` are those of the host's [`Storage`] and [`WorkspaceApi`]. They must be one database, and the host must
    /// act for an owner.
    pub fn new(host: &Host, stores: &Stores) -> Result<Self> {
        Role::Owner.permissions().iter().try_for_each(|permission| host.member().require(permission))?;
        let store = stores
            .database()
            .ok_or_else(|| invalid_request("this needs one database that holds all of the host's data"))?;
        Ok(Self { tenant: host.state().clone(), store, blobs: stores.bytes.clone() })
    }

    pub(crate) fn storage(&self) -> Result<&Storage> {
        self.tenant.host.capability()
    }

    pub(crate) fn workspace(&self) -> Result<&WorkspaceApi> {
        self.tenant.host.capability()
    }

    /// Whether one of those who used a package when the rows were read still does.
    pub(crate) async fn is_in_use(&self, users: &[(String, String)], digest: &str) -> Result<bool> {
        for (tenant, id) in users {
            let (Ok(tenant), Some(id)) = (TenantId::parse(tenant), PluginId::parse(id)) else { continue };
            if self.store.installation(&tenant, &id).await?.1.is_some_and(|record| needs_package(&record, digest)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
