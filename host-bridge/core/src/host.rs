//! The host: one engine and one store, seen from a tenant.

use std::sync::Arc;

use witcell_runtime::{Replay, Reservation, Result};

use crate::ids::TenantId;
use crate::member::Member;
use crate::state::definitions::Definition;
use crate::state::host::{HostGuard, HostState, Tenant};
use crate::state::request::{HostAnswer, HostRequest};
use crate::state::worker::Worker;

/// Loads and installs plugins, and keeps their data. Clones share everything.
#[derive(Clone)]
pub struct Host {
    pub(crate) tenant: Tenant,
    pub(crate) guard: Arc<HostGuard>,
    pub(crate) member: Member,
}

impl Host {
    pub(crate) fn new(host: Arc<HostState>) -> Self {
        Self {
            guard: Arc::new(HostGuard(host.clone())),
            tenant: Tenant::new(host, TenantId::default()),
            member: Member::default(),
        }
    }

    /// The same host, acting in another tenant. Tenants share compiled code and
    /// nothing else. A new host acts in the tenant `default`.
    pub fn tenant(&self, id: &str) -> Result<Self> {
        Ok(Self { tenant: Tenant::new(self.tenant.host.clone(), TenantId::parse(id)?), ..self.clone() })
    }

    /// The same host, acting for a member with just these permissions. Changing an installation then needs
    /// [`Member::MANAGE`]. Grants outlive the member's role.
    pub fn for_member(&self, permissions: &[impl AsRef<str>]) -> Self {
        Self { member: self.member.narrowed(permissions), ..self.clone() }
    }

    /// Defines a host function with no Rust types: they come from each component that imports it.
    ///
    /// `name` is a function such as `acme:shop/customers#lookup`, with or without a version, or a whole interface, or `*`
    /// for every import that nothing else provides. `service:ID` defines a service. A plugin needs `permission`, which
    /// for a service is its id unless you name one.
    ///
    /// The future is dropped when the call stops. If it fails, the call does, with your error as the source of one whose
    /// message says nothing of it.
    pub fn define<F>(
        &self,
        name: &str,
        permission: Option<&str>,
        run: impl Fn(HostRequest) -> F + Send + Sync + 'static,
    ) -> Result<()>
    where
        F: Future<Output = Result<HostAnswer>> + Send + 'static,
    {
        self.tenant.host.define(Definition::new(name, permission, run))
    }

    /// Whom it acts for.
    pub fn member(&self) -> &Member {
        &self.member
    }

    /// The host and its tenant, as capabilities see them.
    pub fn state(&self) -> &Tenant {
        &self.tenant
    }

    /// Counts memory that you are about to hold for this tenant, such as a request's body or an answer that its client
    /// has not read, against [its cap](crate::Bounds::tenant_memory). It fails with `Busy` if there is no room.
    pub fn reserve(&self, bytes: usize) -> Result<Reservation> {
        self.tenant.reserve(bytes)
    }

    /// Puts a question to the other hosts on the same store, and returns their answers. There are none unless the store
    /// is a [`Cluster`](crate::store::Cluster).
    pub async fn ask_nodes(&self, question: &str) -> Result<Vec<String>> {
        match self.tenant.host.store.cluster() {
            Some(cluster) => cluster.ask(&self.tenant.id, question).await,
            None => Ok(Vec::new()),
        }
    }

    /// Fails while this host refuses the calls of installed plugins, because it cannot confirm their grants, and while
    /// its store is full or read-only.
    pub async fn check_ready(&self) -> Result<()> {
        self.tenant.host.start_watching().await?;
        self.tenant.host.live.watch.check_confirmed()?;
        self.tenant.host.store.check_writable().await
    }

    /// Runs a [recording](witcell_runtime::Recording::to_bytes) again, on the component in it or on that of `changed`.
    /// It needs no grant, and uses no capability.
    pub async fn replay(&self, recording: Vec<u8>, changed: Option<&Worker>) -> Result<Replay> {
        let (runtime, ceilings) = (&self.tenant.host.runtime, self.tenant.plan().ceilings);
        runtime.replay(recording, changed.map(|worker| worker.component.clone()), ceilings).await
    }
}
