//! The door for workers: the imports of `witcell:host`, one module for each WIT file.

mod clock;
mod context;
mod log;
mod storage;
mod types;

use std::sync::Arc;

use witcell_runtime::wasmtime::component::{ComponentNamedList, Lift, Lower};
use witcell_runtime::{HostCall, Imports};

use self::types::Failure;
use crate::session::SessionState;
use crate::{ErrorCode, LogLevel, Payload, Result};

pub(crate) fn define(imports: &mut Imports) {
    clock::define(imports);
    context::define(imports);
    log::define(imports);
    storage::define(imports);
}

pub(crate) fn session<'a>(call: &'a HostCall<'_>) -> &'a Arc<SessionState> {
    call.data().expect("every call is made through a session")
}

/// The imports of one interface, all served by the capability that `open` checks and returns.
struct Door<'a, C> {
    imports: &'a mut Imports,
    interface: &'static str,
    open: fn(&SessionState) -> Result<C>,
}

impl<C: Send + 'static> Door<'_, C> {
    /// Defines a function that returns `result<T, error>`.
    fn func<P, T, F>(&mut self, function: &str, run: fn(C, P) -> F)
    where
        P: ComponentNamedList + Lift + Payload + 'static,
        T: Lower + Payload + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let open = self.open;
        self.imports.async_func(self.interface, function, move |mut call, params| {
            let running = open(session(&call)).map(|capability| run(capability, params));
            // A worker may swallow a denial, and its host should still learn of it.
            if let Err(denial) = &running
                && denial.code() == ErrorCode::PermissionDenied
            {
                call.log(LogLevel::Warn, denial.message());
            }
            async move { (async { running?.await }.await.map_err(Failure::from),) }
        });
    }
}
