//! The host: one engine and one store, seen from a tenant.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use witcell_runtime::{Backlog, Runtime};

use crate::store::Store;
use crate::{Error, ErrorCode, HostBuilder, Limits, Load, Quotas, Result};

/// Loads plugins and keeps their data. Clones share everything.
#[derive(Clone)]
pub struct Host {
    pub(crate) shared: Arc<Shared>,
    pub(crate) tenant: Arc<str>,
}

pub(crate) struct Shared {
    pub runtime: Runtime,
    pub store: Box<dyn Store>,
    pub settings: Settings,
    pub backlogs: Mutex<HashMap<Arc<str>, Backlog>>,
}

pub(crate) struct Settings {
    pub limits: Limits,
    pub ceilings: Limits,
    pub quotas: Quotas,
    /// The built-in permissions and the host's own.
    pub permissions: BTreeSet<String>,
}

impl Host {
    /// A host with default settings that keeps its state in the folder `home`.
    pub async fn open(home: impl Into<PathBuf>) -> Result<Self> {
        Self::builder(home).build().await
    }

    /// Starts configuring a host that keeps its state in the folder `home`.
    pub fn builder(home: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder::new(home.into())
    }

    pub(crate) fn new(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), tenant: "default".into() }
    }

    /// The same host, acting in another tenant. Tenants share compiled code and
    /// nothing else. A new host acts in the tenant `default`.
    pub fn tenant(&self, id: &str) -> Result<Self> {
        if !(1..=128).contains(&id.len()) || id.contains(char::is_control) {
            let message = "a tenant's id has 1 to 128 bytes and no control characters";
            return Err(Error::new(ErrorCode::InvalidRequest, message));
        }
        Ok(Self { shared: self.shared.clone(), tenant: id.into() })
    }

    /// Loads a plugin folder, or a bare `.wasm` or `.wat` component, with no grants.
    /// Its data is kept under its path. Add grants, then await it.
    pub fn load(&self, path: impl Into<PathBuf>) -> Load {
        Load::new(self.clone(), path.into())
    }

    pub(crate) fn backlog(&self) -> Backlog {
        self.shared.backlogs.lock().entry(self.tenant.clone()).or_default().clone()
    }
}
