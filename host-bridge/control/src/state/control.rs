//! The capability's state.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use witcell_core::ids::{TenantId, random_id};
use witcell_core::{Host, HostState, Result, Role};

use super::budget::Standing;
use super::cipher::Keys;
use super::directory::Directory;
use super::entry::LoggedCall;
use super::meter::Meter;
use crate::store::{Batch, ControlStore};

type OnFailure = dyn Fn(&LoggedCall) + Send + Sync;

/// The capability. It has no permission and no import.
pub struct Control {
    pub(crate) store: Arc<dyn ControlStore>,
    pub(crate) on_failure: Option<Box<OnFailure>>,
    pub(crate) directory: RwLock<Arc<Directory>>,
    /// Held from reading the accounts until they are in force.
    pub(crate) applying: tokio::sync::Mutex<()>,
    /// Those of the tenants that have loaded a plugin.
    pub(crate) standings: Mutex<HashMap<TenantId, Arc<Standing>>>,
    /// Those that have counted something since the last write.
    pub(crate) unwritten: Mutex<Vec<Arc<Meter>>>,
    pub(crate) writer: tokio::sync::Mutex<Writer>,
    pub(crate) keys: RwLock<Keys>,
}

pub(crate) struct Writer {
    pub id: String,
    pub batches: i64,
    /// One that the store has not confirmed.
    pub unconfirmed: Option<Batch>,
}

impl Control {
    /// One that keeps its data in `store`. Give it [plans](crate::set_plans) once the host is built.
    pub fn new(store: Arc<dyn ControlStore>) -> Self {
        let (directory, applying, standings, unwritten, keys) = Default::default();
        let writer = Writer { id: random_id(), batches: 0, unconfirmed: None }.into();
        Self { store, on_failure: None, directory, applying, standings, unwritten, writer, keys }
    }

    /// Tells `observe` of each failed call as it is logged. It runs on the call's task, so it must not block.
    pub fn on_failure(&mut self, observe: impl Fn(&LoggedCall) + Send + Sync + 'static) {
        self.on_failure = Some(Box::new(observe));
    }

    pub(crate) fn of(host: &HostState) -> &Self {
        host.capability().expect("only a host with this capability comes here")
    }

    /// For what concerns all tenants.
    pub(crate) fn for_owner(host: &Host) -> Result<&Self> {
        Role::Owner.permissions().iter().try_for_each(|permission| host.member().require(permission))?;
        host.state().host.capability()
    }

    /// For reading what a tenant's plugins have done.
    pub(crate) fn for_viewer(host: &Host) -> Result<&Self> {
        Role::Viewer.permissions().iter().try_for_each(|permission| host.member().require(permission))?;
        host.state().host.capability()
    }

    /// All that have anything stored, in the order of their ids.
    pub(crate) async fn tenants(&self, host: &HostState) -> Result<Vec<TenantId>> {
        let mut ids = self.store.tenants().await?;
        ids.extend(host.store().changes_after(0).await?.into_iter().map(|(_, tenant, _)| tenant));
        ids.sort();
        ids.dedup();
        ids.iter().map(|id| TenantId::parse(id)).collect()
    }
}
