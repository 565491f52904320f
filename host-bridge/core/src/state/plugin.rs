//! A running plugin's workers, grants and data.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use serde::Serialize;
use serde_json::json;
use tokio::sync::broadcast;
use witcell_runtime::{Component, Error, ErrorCode, Folder, Handles, Lifecycle, Result};

use crate::access::{Access, Identity};
use crate::grant::Grant;
use crate::i18n::Catalog;
use crate::manifest::Manifest;
use crate::package::Package;
use crate::state::compiled::Compiled;
use crate::state::extensions::Extensions;
use crate::state::host::{HostState, Tenant};
use crate::state::sessions::Sessions;
use crate::state::tenant::Loaded;
use crate::state::worker::Worker;
use crate::store::Space;

/// Lifecycle events kept for a listener that falls behind.
const EVENT_BACKLOG: usize = 64;

/// A loaded plugin, as capabilities see it.
pub struct PluginState {
    /// The tenant that it runs in.
    pub tenant: Tenant,
    /// Its manifest.
    pub manifest: Arc<Manifest>,
    pub(crate) catalogs: Arc<[Catalog]>,
    /// Kept only if a workspace has a page.
    pub(crate) pages: Option<Package>,
    /// Its `providers` are only those that can be called now.
    pub(crate) access: RwLock<Access>,
    /// What its stored data is kept under.
    pub space: Space,
    /// Which installation it is, if it is one.
    pub(crate) identity: Option<Identity>,
    /// That of its package, if it is installed.
    pub digest: Option<String>,
    /// Its workers, in the order of their ids.
    pub workers: Vec<Worker>,
    pub(crate) sessions: Arc<Sessions>,
    pub(super) shared_handles: OnceLock<Arc<Handles>>,
    extensions: Extensions,
    declared: BTreeSet<Grant>,
    _loaded: Vec<Arc<Loaded>>,
    pub(crate) events: broadcast::Sender<LifecycleEvent>,
}

impl PluginState {
    pub(crate) fn new(
        tenant: Tenant,
        compiled: Compiled,
        access: Access,
        owner: &str,
        installed: Option<(Identity, String)>,
    ) -> Result<Arc<Self>> {
        let (identity, digest) = installed.unzip();
        let Compiled { manifest, catalogs, components, package } = compiled;
        let pages = package.clone().filter(|_| manifest.has_pages());
        let code = components.iter().flat_map(Component::parts).map(|part| tenant.count_code(part));
        let (mounted, mounted_size) = package.as_ref().map_or_else(|| (Folder::in_memory([]), 0), Package::mounted);
        let files = tenant.count_loaded(pages.as_ref().map_or(mounted_size, Package::size));
        let loaded = code.chain([files]).collect::<Result<_>>()?;
        let (events, sessions) = (broadcast::Sender::new(EVENT_BACKLOG), Arc::<Sessions>::default());
        let observers: Arc<[_]> =
            tenant.host.capabilities.iter().filter_map(|capability| capability.observer(&tenant)).collect();
        let workers = manifest.workers.iter().zip(components).map(|((id, spec), component)| {
            let (events, sessions, worker_id) = (events.clone(), sessions.clone(), id.clone());
            // Delivering an event starts instances, so a handler's own lifecycle would feed itself.
            let is_handler =
                manifest.workspaces.iter().any(|workspace| workspace.worker.iter().any(|name| name.0 == *id));
            let listener = move |change| {
                let event = LifecycleEvent { worker_id: worker_id.clone(), change };
                sessions.announce_lifecycle(&event, !is_handler);
                // Nobody may be listening.
                let _ = events.send(event);
            };
            Worker::new(&tenant, (id, spec), identity.is_some(), (component, &mounted), listener, observers.clone())
        });
        let plugin = Arc::new(Self {
            workers: workers.collect::<Result<_>>()?,
            space: Space { tenant: tenant.id.clone(), owner: owner.into(), is_installed: identity.is_some() },
            declared: tenant.host.declared(&manifest),
            access: RwLock::new(access),
            shared_handles: OnceLock::new(),
            extensions: Extensions::default(),
            _loaded: loaded,
            tenant,
            manifest,
            catalogs,
            pages,
            identity,
            digest,
            sessions,
            events,
        });
        plugin.follow_plan();
        plugin
            .host()
            .capabilities
            .iter()
            .try_for_each(|capability| capability.plugin_loaded(&plugin, package.as_ref()))?;
        Ok(plugin)
    }

    pub(crate) fn missing_dependency(&self, service: &str) -> Error {
        self.denial(&Grant::service(format_args!("{service:.128}")), ErrorCode::DependencyMissing)
    }

    /// A capability's state for this plugin, made on first use. It ends when the plugin expires or is unloaded.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> &T {
        self.extensions.get_or_insert_with(T::default)
    }

    /// Whether it has a grant now.
    pub fn has_grant(&self, grant: &str) -> bool {
        self.access.read().grants.contains(grant)
    }

    /// Whether one of its grants passes a test.
    pub fn has_grant_like(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.access.read().grants.iter().any(|grant| is_wanted(grant))
    }

    /// The header's value for one of its `[secrets]`, and the secret alone, if that is set.
    pub fn secret(&self, name: &str) -> Option<(String, String)> {
        let spec = self.manifest.secrets.get(name)?;
        self.access.read().secret(name, spec).map(|secret| (format!("{}{secret}", spec.prefix), secret.into()))
    }

    /// Whether it has expired because it was disabled.
    pub fn is_disabled(&self) -> bool {
        self.sessions.is_disabled()
    }

    /// The ids of its open sessions.
    pub fn session_ids(&self) -> Vec<String> {
        self.sessions.open_ids()
    }

    /// The host that it runs in.
    pub fn host(&self) -> &Arc<HostState> {
        &self.tenant.host
    }

    /// Fails while its grants may have changed without this node's hearing of it.
    #[inline]
    pub fn check_confirmed(&self) -> Result<()> {
        if self.identity.is_some() { self.host().live.watch.check_confirmed() } else { Ok(()) }
    }

    /// Fails with `code` unless the plugin has `grant`.
    pub fn check_grant(&self, grant: &str, code: ErrorCode) -> Result<()> {
        if self.has_grant(grant) { Ok(()) } else { Err(self.denial(grant, code)) }
    }

    /// The error for a grant that it lacks, which says whether the manifest declares it.
    #[cold]
    pub fn denial(&self, grant: &str, code: ErrorCode) -> Error {
        let error = if self.declared.contains(grant) || self.host().chosen(&self.manifest, &grant.into()).is_some() {
            let problem = if code == ErrorCode::DependencyMissing { "has no provider" } else { "is not granted" };
            self.advise(Error::new(code, format!("`{grant}` {problem}")), grant)
        } else {
            Error::new(code, format!("`{grant}` is not declared in plugin.toml"))
        };
        error.with_details(json!({ "grant": grant }))
    }

    /// Adds the host's words on how to give what is missing.
    pub fn advise(&self, denial: Error, missing: &str) -> Error {
        let installed = self.identity.as_ref().map(|_| self.manifest.id.as_str());
        self.host().settings.hint.map(|hint| hint(missing, installed)).into_iter().fold(denial, Error::advise)
    }

    /// The worker that is named, or else the only one that has `operation`.
    #[inline]
    pub fn worker(&self, id: Option<&str>, operation: &str) -> Result<&Worker> {
        match (&self.workers[..], id) {
            ([only], None) => Ok(only),
            _ => self.find_worker(id, operation),
        }
    }

    fn find_worker(&self, id: Option<&str>, operation: &str) -> Result<&Worker> {
        let mut candidates = self.workers.iter().filter(|worker| match id {
            Some(id) => worker.id() == id,
            None => worker.component.operation(operation).is_ok(),
        });
        let problem = match (candidates.next(), candidates.next(), id) {
            (Some(worker), None, _) => return Ok(worker),
            (Some(_), Some(_), _) => format!("several workers have `{operation:.120}`, so name one"),
            (None, _, Some(id)) => format!("there is no worker `{id:.120}`"),
            (None, _, None) => format!("no worker has `{operation:.120}`"),
        };
        let describe = |worker: &Worker| {
            let names: Vec<_> =
                worker.operations().iter().take(40).map(|operation| format!("{:.120}", operation.name())).collect();
            format!("`{}` ({})", worker.id(), names.join(", "))
        };
        let workers: Vec<_> = self.workers.iter().map(describe).collect();
        let workers = if workers.is_empty() { "none".into() } else { workers.join(", ") };
        Err(Error::new(ErrorCode::OperationUnknown, format!("{problem}; the workers are: {workers}")))
    }
}

/// A change in one of a plugin's workers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LifecycleEvent {
    /// The worker's id.
    pub worker_id: String,
    /// What happened.
    #[serde(flatten)]
    pub change: Lifecycle,
}
