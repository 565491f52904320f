//! Calls to a plugin's own workers, and to the services of other plugins.

use std::pin::pin;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::timeout;
use witcell_runtime::{Parent, Ticket};

use super::blobs::Blobs;
use crate::manifest::Asked;
use crate::session::{Ctx, Ending, Loan, Setup};
use crate::worker::belongs_to;
use crate::{Error, ErrorCode, Format, Outcome, Result, Run, call, invalid_request};

/// How long the Bridge waits for any request but a call or a dialog.
pub(crate) const BRIDGE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long it waits for a call beyond that call's own deadline.
const GRACE: Duration = Duration::from_secs(5);
const MAX_LENT: usize = 64;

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
    /// Blobs for a provider to read.
    pub lend: Vec<String>,
    pub ticket: Option<Ticket>,
    /// The call that makes this one, if a worker does.
    pub parent: Option<Parent>,
    /// A call with a parent is in that one's run.
    pub run: Option<Run>,
}

/// Where a call runs: in which session, on which worker, as which operation.
struct Route {
    ctx: Ctx,
    worker: String,
    operation: String,
}

pub(crate) fn bridge_timeout(patience: Duration) -> Error {
    Error::new(ErrorCode::BridgeTimeout, format!("the host gave no answer within {patience:?}"))
}

pub(crate) async fn invoke(caller: Ctx, mut invocation: Invocation) -> Outcome<Vec<u8>> {
    let mut ticket = invocation.ticket.take();
    let outcome = attempt(&caller, &invocation, &mut ticket).await;
    outcome.unwrap_or_else(|refusal| {
        ticket.into_iter().for_each(Ticket::fail);
        refusal.into()
    })
}

async fn attempt(caller: &Ctx, invocation: &Invocation, ticket: &mut Option<Ticket>) -> Result<Outcome<Vec<u8>>> {
    let routed = timeout(BRIDGE_TIMEOUT, route(caller, invocation)).await;
    let Route { ctx, worker, operation } = routed.map_err(|_| bridge_timeout(BRIDGE_TIMEOUT))??;
    let worker = ctx.plugin.worker(Some(&worker), &operation)?;
    let asked = Asked { timeout: invocation.timeout_ms.map(Duration::from_millis), ..Asked::default() };
    let limits = asked.under(call::admit(&ctx, worker, invocation.policy.as_deref())?);
    let call = worker.runner.call(&ctx.scope, &operation, limits).ticket(ticket.take());
    let call = call.tag(invocation.run.as_ref().map(Run::tag)).parent(invocation.parent.as_ref());
    let patience = limits.timeout.saturating_add(GRACE);
    let mut running = pin!(timeout(patience, call.encoded(invocation.format, &invocation.input)));
    let ended = tokio::select! {
        biased;
        ended = &mut running => ended,
        // A provider's session lasts no longer than its caller's.
        () = caller.scope.closed() => {
            ctx.close(Ending::Closed);
            running.await
        }
    };
    let mut outcome = ended.map_err(|_| bridge_timeout(patience))?;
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

async fn route(caller: &Ctx, invocation: &Invocation) -> Result<Route> {
    caller.check_open()?;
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
        Ctx::open(provider, Setup { loan: Some(lend(caller, &invocation.lend).await?), ..Setup::default() })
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

async fn lend(caller: &Ctx, names: &[String]) -> Result<Loan> {
    if names.len() > MAX_LENT {
        return Err(invalid_request(format!("one call lends at most {MAX_LENT} blobs")));
    }
    let mut blobs = Vec::new();
    for name in names {
        Blobs::open(caller)?;
        blobs.push(caller.own_blob(name).await?);
    }
    // Any folder can claim an id. Only an installed plugin holds one.
    let plugin = &caller.plugin;
    let caller = if plugin.identity.is_some() { &*plugin.manifest.id } else { &*plugin.space.owner };
    Ok(Loan { caller: caller.into(), blobs })
}
