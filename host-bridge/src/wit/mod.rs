//! The door for workers: the imports of `witcell:host`, one module for each WIT file.

mod agent;
mod blobs;
mod clock;
mod context;
mod log;
mod net;
mod shell;
mod storage;
mod types;
mod workers;
mod workspace;

use serde::Serialize;
use serde::de::DeserializeOwned;
use witcell_runtime::wasmtime::component::Lower;
use witcell_runtime::{HostCall, Imports, Params};

use self::types::Failure;
use crate::session::{Ctx, SessionState};
use crate::{Caller, ErrorCode, LogLevel, Payload, Quotas, Result, Run};

/// The beginning of the names of our interfaces.
pub(crate) const PACKAGE: &str = "witcell:host/";

pub(crate) fn define(imports: &mut Imports, quotas: &Quotas) {
    agent::define(imports);
    blobs::define(imports);
    clock::define(imports);
    context::define(imports);
    log::define(imports);
    net::define(imports, quotas);
    shell::define(imports);
    storage::define(imports);
    workers::define(imports);
    workspace::define(imports);
}

pub(crate) fn ctx(call: &HostCall<'_>) -> Ctx {
    Ctx { scope: call.scope().clone() }
}

pub(crate) fn caller(call: &HostCall<'_>) -> Caller {
    Caller { ctx: ctx(call), run: Run::of(call.tag()) }
}

fn session<'a>(call: &'a HostCall<'_>) -> &'a SessionState {
    SessionState::of(call.scope())
}

/// Opens no capability, for a function that does its own checks or needs none.
fn anyone(ctx: &Ctx) -> Result<Ctx> {
    Ok(ctx.clone())
}

/// A worker may swallow a denial, and its host should still learn of it.
fn noting_denial<T>(call: &mut HostCall<'_>, result: Result<T>) -> Result<T> {
    if let Err(denial) = &result
        && denial.code() == ErrorCode::PermissionDenied
    {
        call.log(LogLevel::Warn, denial.message());
    }
    result
}

/// The imports of one interface, all served by the capability that `open` checks and returns.
struct Door<'a, C> {
    imports: &'a mut Imports,
    interface: &'static str,
    open: fn(&Ctx) -> Result<C>,
}

impl<C: Send + 'static> Door<'_, C> {
    /// Defines a function that returns `result<T, error>`.
    fn func<P, T, F>(&mut self, function: &str, run: fn(C, P) -> F)
    where
        P: Params,
        T: Lower + Payload + Serialize + DeserializeOwned + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let open = self.open;
        self.imports.async_func(self.interface, function, move |mut call, params| {
            let opened = open(&ctx(&call));
            let running = noting_denial(&mut call, opened).map(|capability| run(capability, params));
            async move { (async { running?.await }.await.map_err(Failure::from),) }
        });
    }
}
