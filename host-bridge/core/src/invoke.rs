//! Calls to a plugin's own workers, and to the services of other plugins.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use witcell_runtime::{Error, ErrorCode, Feed, Format, Outcome, Parent, Result, Ticket};

use crate::manifest::Asked;
use crate::run::Run;
use crate::state::call::admit;
use crate::state::ending::Ending;
use crate::state::method::{BRIDGE_TIMEOUT, bridge_timeout};
use crate::state::plugin::PluginState;
use crate::state::session::{Context, Setup};
use crate::state::worker::belongs_to;

/// How long it waits for a call beyond that call's own deadline.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a worker's id, {\"worker_id\"} or {\"service_id\"}")]
pub(crate) enum Target {
    Id(String),
    Worker { worker_id: String },
    Service { service_id: String },
}

pub(crate) struct Invocation {
    pub target: Target,
    pub operation: String,
    pub format: Format,
    pub input: Vec<u8>,
    pub timeout_ms: Option<u64>,
    pub policy: Option<String>,
    /// What the caller lends to a provider.
    pub lend: Vec<Value>,
    pub ticket: Option<Ticket>,
    pub feed: Option<Feed>,
    /// The call that makes this one, if a worker does.
    pub parent: Option<Parent>,
    /// A call with a parent is in that one's run.
    pub run: Option<Run>,
}

/// Where a call runs: in which session, on which worker, as which operation.
struct Route {
    ctx: Context,
    worker: String,
    operation: String,
}

pub(crate) async fn invoke_worker(caller: Context, mut invocation: Invocation) -> Outcome<Vec<u8>> {
    let (mut ticket, feed) = (invocation.ticket.take(), invocation.feed.take());
    let outcome = attempt(&caller, &invocation, &mut ticket, feed).await;
    outcome.unwrap_or_else(|refusal| {
        ticket.into_iter().for_each(Ticket::fail);
        refusal.into()
    })
}

async fn attempt(
    caller: &Context,
    invocation: &Invocation,
    ticket: &mut Option<Ticket>,
    feed: Option<Feed>,
) -> Result<Outcome<Vec<u8>>> {
    let routed = timeout(BRIDGE_TIMEOUT, route(caller, invocation)).await;
    let Route { ctx, worker, operation } = routed.map_err(|_| bridge_timeout(BRIDGE_TIMEOUT))??;
    let worker = ctx.plugin.worker(Some(&worker), &operation)?;
    let asked = Asked { timeout: invocation.timeout_ms.map(Duration::from_millis), ..Asked::default() };
    let limits = asked.under(admit(&ctx, worker, invocation.policy.as_deref(), invocation.parent.is_some())?);
    let call = worker.runner.call(&ctx.scope, &operation, limits).ticket(ticket.take()).feed(feed);
    let call = call.tag(invocation.run.as_ref().map(Run::tag)).parent(invocation.parent.as_ref());
    let time_limit = limits.timeout.saturating_add(GRACE);
    let mut running = pin!(timeout(time_limit, call.encoded(invocation.format, &invocation.input)));
    let ended = tokio::select! {
        biased;
        ended = &mut running => ended,
        // A provider's session lasts no longer than its caller's.
        () = caller.scope.closed() => {
            ctx.end(caller.ending().unwrap_or(Ending::Closed));
            running.await
        }
    };
    let mut outcome = ended.map_err(|_| bridge_timeout(time_limit))?;
    if ctx.id != caller.id {
        for entry in std::mem::take(&mut outcome.receipt.logs) {
            tracing::info!(plugin = ctx.plugin.manifest.id, level = ?entry.level, "{:?}", entry.message);
        }
        outcome.receipt.logs_cut = false;
    } else if let Some(parent) = &invocation.parent {
        parent.adopt_logs(&outcome.receipt);
    }
    Ok(outcome)
}

async fn route(caller: &Context, invocation: &Invocation) -> Result<Route> {
    caller.check_open()?;
    if invocation.parent.is_none() {
        caller.check_new_call()?;
    }
    let service = match &invocation.target {
        Target::Id(worker) | Target::Worker { worker_id: worker } => {
            return Ok(Route { ctx: caller.clone(), worker: worker.clone(), operation: invocation.operation.clone() });
        }
        Target::Service { service_id } => service_id,
    };
    let ctx = if caller.plugin.manifest.provider_of(service).is_some() {
        caller.clone()
    } else {
        let provider = caller.plugin.provider(service, invocation.timeout_ms.map(Duration::from_millis)).await?;
        open_provider(caller, provider, &invocation.lend).await?
    };
    let (worker, interface) = ctx.plugin.manifest.provider_of(service).expect("checked on the way here");
    let name = &invocation.operation;
    let component = &ctx.plugin.worker(Some(worker), name)?.component;
    let wanted = component.operation(name).ok();
    let Some(operation) = wanted.filter(|operation| belongs_to(operation, interface)) else {
        // Its other operations are none of the caller's business, even by name.
        let exposed = component.operations().iter().filter(|operation| belongs_to(operation, interface));
        let names: Vec<_> = exposed.take(40).map(|operation| format!("`{:.120}`", operation.name())).collect();
        let message = format!("`{name:.120}` is not an operation of {service}; they are: {}", names.join(", "));
        return Err(Error::new(ErrorCode::OperationUnknown, message));
    };
    Ok(Route { worker: worker.into(), operation: operation.name().into(), ctx: ctx.clone() })
}

async fn open_provider(caller: &Context, provider: Arc<PluginState>, lent: &[Value]) -> Result<Context> {
    // Any folder can claim an id. Only an installed plugin holds one.
    let plugin = &caller.plugin;
    let name = if plugin.identity.is_some() { &*plugin.manifest.id } else { &*plugin.space.owner };
    let handles = caller.handles_in(&provider);
    let ctx = Context::open(
        provider,
        Setup { caller: Some(name.into()), handles, outlasts_upgrades: true, ..Setup::default() },
    );
    for capability in plugin.host().capabilities.iter().filter(|_| !lent.is_empty()) {
        capability.lend(caller, &ctx, lent).await?;
    }
    Ok(ctx)
}
