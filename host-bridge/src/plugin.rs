//! A plugin in a tenant, with its workers, grants and data.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::broadcast;
use witcell_runtime::Component;

use crate::grants::Grants;
use crate::host::{Settings, Shared};
use crate::manifest::{self, Asked};
use crate::store::Space;
use crate::{Error, ErrorCode, Host, Lifecycle, Limits, Manifest, Operation, Result, Session, Unsupported};

/// Lifecycle events kept for a listener that falls behind.
const EVENT_BACKLOG: usize = 64;

/// A loaded plugin. Clones share its workers.
#[derive(Clone)]
pub struct Plugin(Arc<PluginState>);

pub(crate) struct PluginState {
    pub host: Arc<Shared>,
    pub manifest: Manifest,
    pub grants: Grants,
    pub space: Space,
    workers: Vec<Worker>,
    events: broadcast::Sender<LifecycleEvent>,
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

impl Plugin {
    /// `forced` holds the limits that the host puts in place of the manifest's.
    pub(crate) fn new(
        host: &Host,
        manifest: Manifest,
        components: BTreeMap<String, Component>,
        grants: Grants,
        space: Space,
        forced: Asked,
    ) -> Result<Self> {
        let Settings { limits: defaults, ceilings, .. } = host.shared.settings;
        let events = broadcast::Sender::new(EVENT_BACKLOG);
        let mut workers = Vec::new();
        for (id, component) in components {
            let spec = &manifest.workers[&id];
            let most = host.shared.runtime.bounds().worker_instances;
            if spec.instances.is_some_and(|count| count.get() > most) {
                return Err(manifest::invalid(format!("workers.{id} may have at most {most} instances on this host")));
            }
            let resolve = |asked: Asked, base| {
                within(forced.over(asked.over(base)), forced.over(ceilings))
                    .map_err(|problem| manifest::invalid(format!("workers.{id} {problem}")))
            };
            let limits = resolve(spec.limits, Asked::from(defaults).under(ceilings))?;
            let policies = spec.policies.iter().map(|(name, asked)| Ok((name.0.clone(), resolve(*asked, limits)?)));
            let policies = policies.collect::<Result<_>>()?;
            let (sender, worker_id) = (events.clone(), id.clone());
            let runner = witcell_runtime::Worker::new(&component, spec.mode(), host.backlog(), move |change| {
                // Nobody may be listening.
                let _ = sender.send(LifecycleEvent { worker_id: worker_id.clone(), change });
            });
            workers.push(Worker { id, component, runner, limits, policies });
        }
        Ok(Self(Arc::new(PluginState { host: host.shared.clone(), manifest, grants, space, workers, events })))
    }

    /// The manifest. A bare component gets one with a single worker, `main`.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// The workers, in the order of their ids.
    pub fn workers(&self) -> &[Worker] {
        &self.0.workers
    }

    /// Opens a session, through which calls are made.
    pub fn connect(&self) -> Session {
        Session::new(self.0.clone())
    }

    /// Listens to the workers' lifecycle from now on. A slow listener loses the oldest events.
    pub fn lifecycle(&self) -> broadcast::Receiver<LifecycleEvent> {
        self.0.events.subscribe()
    }
}

fn within(limits: Limits, ceilings: Limits) -> Result<Limits, String> {
    let (asked, ceiling) = if limits.fuel > ceilings.fuel {
        (format!("{} units of fuel", limits.fuel), ceilings.fuel.to_string())
    } else if limits.timeout > ceilings.timeout {
        (format!("a time-out of {:?}", limits.timeout), format!("{:?}", ceilings.timeout))
    } else if limits.memory > ceilings.memory {
        (format!("{} bytes of memory", limits.memory), ceilings.memory.to_string())
    } else {
        return Ok(limits);
    };
    Err(format!("asks for {asked}, and this host allows at most {ceiling}"))
}

impl PluginState {
    /// The worker that is named, or else the only one that has `operation`.
    pub fn worker(&self, id: Option<&str>, operation: &str) -> Result<&Worker> {
        let mut candidates = self.workers.iter().filter(|worker| match id {
            Some(id) => worker.id == id,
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
            format!("`{}` ({})", worker.id, names.join(", "))
        };
        let workers: Vec<_> = self.workers.iter().map(describe).collect();
        let workers = if workers.is_empty() { "none".into() } else { workers.join(", ") };
        Err(Error::new(ErrorCode::OperationUnknown, format!("{problem}; the workers are: {workers}")))
    }
}

/// One of a plugin's workers.
pub struct Worker {
    id: String,
    component: Component,
    pub(crate) runner: witcell_runtime::Worker,
    limits: Limits,
    pub(crate) policies: BTreeMap<String, Limits>,
}

impl Worker {
    /// Its id in the manifest.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The exported functions that can be called.
    pub fn operations(&self) -> &[Operation] {
        self.component.operations()
    }

    /// The exported functions that cannot be called, and why.
    pub fn unsupported(&self) -> &[Unsupported] {
        self.component.unsupported()
    }

    /// The interfaces that it imports.
    pub fn imports(&self) -> &[String] {
        self.component.imports()
    }

    /// The limits of a call that names no policy.
    pub fn limits(&self) -> Limits {
        self.limits
    }
}
