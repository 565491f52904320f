//! A component that comes without a plugin around it.

use serde::Serialize;
use witcell_runtime::{Component, Operation, Result, blocking};

use crate::error::invalid_request;
use crate::host::Host;
use crate::ids::PluginId;
use crate::manifest::{Installer, Manifest, Permissions, WorkerSpec};
use crate::package::{Package, is_archive};
use crate::state::host::HostState;

const PATH: &str = "payload/main.wasm";

impl HostState {
    /// The stand-in for its manifest. It declares what the component's imports need, and leaves the rest to the user.
    pub(crate) fn manifest_for(&self, component: &Component, name: String) -> Manifest {
        let mut permissions = Permissions::default();
        let known = self.permissions.read().clone();
        permissions.optional = known.into_values().filter(|it| it.is_implied_by(component)).map(|it| it.name).collect();
        self.grant_rules().for_each(|rules| rules.declare_for(component, &mut permissions));
        let worker = if is_only_a_handler(component) { WorkerSpec::fresh() } else { WorkerSpec::default() };
        let (workers, installer) = ([("main".into(), worker)].into(), Installer { hosts: true, config: true });
        Manifest {
            id: name.clone(),
            version: "0.0.0".into(),
            name,
            workers,
            permissions,
            installer,
            ..Manifest::default()
        }
    }
}

/// Other hosts give each request an instance of its own, and such components rely on that.
fn is_only_a_handler(component: &Component) -> bool {
    component.operations().len() == 1 && component.operation(Operation::HTTP_HANDLER).is_ok()
}

#[derive(Serialize)]
struct File<'a> {
    id: &'a str,
    version: &'a str,
    permissions: &'a Permissions,
    installer: &'a Installer,
    workers: toml::Table,
}

impl Host {
    /// Makes a package of a bare component, so that it can be installed or signed. It compiles the component, to learn
    /// which permissions to declare.
    pub async fn package_component(&self, id: &str, version: &str, component: Vec<u8>) -> Result<Package> {
        if PluginId::parse(id).is_none() || semver::Version::parse(version).is_err() || is_archive(&component) {
            return Err(invalid_request(format!(
                "a bare component needs an id like \"com.example.notes\" and a version like \"1.0.0\", and a package has \
                 its own; these are {id:.130?} and {version:.64?}"
            )));
        }
        let host = &self.tenant.host;
        let loaded = host.runtime.load_within(component.clone(), None, self.tenant.plan().bounds).await?;
        let Manifest { permissions, installer, .. } = &host.manifest_for(&loaded, id.into());
        let mode = if is_only_a_handler(&loaded) { "fresh" } else { "resident" };
        let workers = toml::toml! { main = { component = PATH, mode = mode } };
        let manifest =
            toml::to_string(&File { id, version, permissions, installer, workers }).expect("it is plain data");
        blocking(move || Package::of_component(&manifest, PATH, &component)).await
    }
}
