//! A running plugin's workers, grants and data.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde_json::json;
use tokio::sync::{Semaphore, broadcast};

use super::{Compiled, LifecycleEvent};
use crate::access::Access;
use crate::activity::Journal;
use crate::capability::net::LookupPermits;
use crate::host::{Shared, Tenant};
use crate::i18n::Catalog;
use crate::install::Identity;
use crate::session::{Bucket, Sessions};
use crate::store::Space;
use crate::tenant::Loaded;
use crate::{Error, ErrorCode, Manifest, Package, Result, Skill, Worker};

/// Lifecycle events kept for a listener that falls behind.
const EVENT_BACKLOG: usize = 64;
/// Fetches of one plugin that run at once. Others wait.
const FETCHES: usize = 16;
/// The same for its calls of the workspace API.
const WORKSPACE_CALLS: usize = 4;

pub(crate) struct PluginState {
    pub tenant: Tenant,
    pub manifest: Arc<Manifest>,
    pub catalogs: Arc<[Catalog]>,
    pub skill: Option<Arc<Skill>>,
    pub pages: Option<Package>,
    /// Its `providers` are only those that can be called now.
    pub access: RwLock<Access>,
    pub space: Space,
    /// Which installation it is, if it is one.
    pub identity: Option<Identity>,
    pub workers: Vec<Worker>,
    pub sessions: Arc<Sessions>,
    pub fetches: Semaphore,
    pub lookups: LookupPermits,
    /// By the id of the user.
    pub triggers: Mutex<HashMap<Option<String>, Bucket>>,
    pub workspace_calls: Arc<Semaphore>,
    declared: BTreeSet<String>,
    _loaded: Vec<Arc<Loaded>>,
    pub(super) events: broadcast::Sender<LifecycleEvent>,
}

impl PluginState {
    pub fn new(
        tenant: Tenant,
        compiled: Compiled,
        access: Access,
        owner: &str,
        identity: Option<Identity>,
    ) -> Result<Arc<Self>> {
        let Compiled { manifest, catalogs, skill, components, pages } = compiled;
        let code = components.iter().map(|component| tenant.count_code(component));
        let loaded = code.chain(pages.iter().map(|pages| tenant.count_loaded(pages.size()))).collect::<Result<_>>()?;
        let (events, sessions) = (broadcast::Sender::new(EVENT_BACKLOG), Arc::<Sessions>::default());
        let journal = Journal::new(tenant.id.clone());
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
            Worker::new(&tenant, id, spec, component, listener, journal.clone())
        });
        let plugin = Arc::new(Self {
            workers: workers.collect::<Result<_>>()?,
            space: Space { tenant: tenant.id.clone(), owner: owner.into(), is_installed: identity.is_some() },
            declared: manifest.declared(&tenant.shared.settings.catalogue),
            workspace_calls: Arc::new(Semaphore::new(WORKSPACE_CALLS)),
            access: RwLock::new(access),
            fetches: Semaphore::new(FETCHES),
            lookups: LookupPermits::for_plugin(),
            triggers: Mutex::default(),
            _loaded: loaded,
            tenant,
            manifest,
            catalogs,
            skill,
            pages,
            identity,
            sessions,
            events,
        });
        plugin.host().journals.enrol(&plugin);
        Ok(plugin)
    }

    pub fn host(&self) -> &Arc<Shared> {
        &self.tenant.shared
    }

    /// Fails while its grants may have changed without this node's hearing of it.
    #[inline]
    pub fn check_confirmed(&self) -> Result<()> {
        if self.identity.is_some() { self.host().live.watch.check_confirmed() } else { Ok(()) }
    }

    /// Fails with `code` unless the plugin has `grant`.
    pub fn check_grant(&self, grant: &str, code: ErrorCode) -> Result<()> {
        if self.access.read().grants.contains(grant) { Ok(()) } else { Err(self.denial(grant, code)) }
    }

    pub fn denial(&self, grant: &str, code: ErrorCode) -> Error {
        let error = if self.declared.contains(grant) {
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
    pub fn worker(&self, id: Option<&str>, operation: &str) -> Result<&Worker> {
        let mut candidates = self.workers.iter().filter(|worker| match id {
            Some(id) => worker.id() == id,
            None => self.workers.len() == 1 || worker.component.operation(operation).is_ok(),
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
