//! Host functions. Each is counted, charged for and interruptible.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use wasmtime::Engine;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower};

use crate::error::clip;
use crate::operation::short_name;
use crate::sandbox::{Meter, Sandbox, Sender, link_http, link_wasi};
use crate::{Error, ErrorCode, LogLevel, Parent, Payload, Result, Scope, Tag, Worker};

type Define = Box<dyn FnOnce(&mut LinkerInstance<'_, Sandbox>, &str, Arc<str>) -> wasmtime::Result<()> + Send>;

/// The functions that components may import, besides WASI.
///
/// Parameters and results are tuples. A function cannot trap its caller: it
/// reports a failure through its result type.
#[derive(Default)]
pub struct Imports {
    functions: Vec<(String, String, Define)>,
    pub(crate) http_sender: Option<Sender>,
}

impl Imports {
    /// Defines `function` of `interface`. It must not block.
    pub fn func<P, R>(
        &mut self,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> R + Send + Sync + 'static,
    ) where
        P: ComponentNamedList + Lift + Payload + 'static,
        R: ComponentNamedList + Lower + Payload + 'static,
    {
        let define: Define = Box::new(|linker, function, name| {
            linker.func_wrap(function, move |mut store, params: P| {
                Meter::enter_import(&mut store, &name, params.size())?;
                let results = run(HostCall(store.data_mut()), params);
                store.data_mut().meter.charge(results.size());
                Ok(results)
            })
        });
        self.functions.push((interface.into(), function.into(), define));
    }

    /// Defines a function that waits. Its future is dropped when the call stops.
    pub fn async_func<P, R, F>(
        &mut self,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        P: ComponentNamedList + Lift + Payload + 'static,
        R: ComponentNamedList + Lower + Payload + 'static,
        F: Future<Output = R> + Send + 'static,
    {
        let define: Define = Box::new(|linker, function, name| {
            linker.func_wrap_async(function, move |mut store, params: P| {
                let entered = Meter::enter_import(&mut store, &name, params.size());
                let running = entered.map(|()| run(HostCall(store.data_mut()), params));
                Box::new(async move {
                    let results = running?.await;
                    let sandbox = store.data_mut();
                    let children = sandbox.children_fuel.as_ref().map_or(0, |fuel| fuel.swap(0, Ordering::Relaxed));
                    sandbox.meter.owed = sandbox.meter.owed.saturating_add(children);
                    sandbox.meter.charge(results.size());
                    Ok(results)
                })
            })
        });
        self.functions.push((interface.into(), function.into(), define));
    }

    /// Links `wasi:http`. Each request, with a body of at most `max_body` bytes, goes to `send`.
    #[expect(clippy::type_complexity, reason = "an async function pointer")]
    pub fn http(
        &mut self,
        max_body: usize,
        send: fn(
            Arc<Scope>,
            http::Request<Bytes>,
        ) -> Pin<Box<dyn Future<Output = Result<http::Response<Bytes>>> + Send>>,
    ) {
        self.http_sender = Some(Sender { send, max_body });
    }

    pub(crate) fn into_linker(self, engine: &Engine) -> Result<Linker<Sandbox>> {
        let mut linker = Linker::new(engine);
        let linked = link_wasi(&mut linker).and_then(|()| {
            if self.http_sender.is_some() {
                link_http(&mut linker)?;
            }
            self.functions.into_iter().try_for_each(|(interface, function, define)| {
                define(&mut linker.instance(&interface)?, &function, short_name(&interface, &function).into())
            })
        });
        linked.map_err(|cause| Error::new(ErrorCode::InvalidRequest, format!("cannot define an import: {cause:#}")))?;
        Ok(linker)
    }
}

/// The call that a host function is serving.
pub struct HostCall<'a>(&'a mut Sandbox);

impl HostCall<'_> {
    /// The scope that the call belongs to.
    pub fn scope(&self) -> &Arc<Scope> {
        &self.0.watch().scope
    }

    /// The call's tag.
    pub fn tag(&self) -> Option<&Tag> {
        self.0.watch().tag.as_ref()
    }

    /// Whether the caller is an instance of `worker`.
    pub fn runs_on(&self, worker: &Worker) -> bool {
        self.0.claim.is_on(&worker.0)
    }

    /// For an async function to make a call on this one's account.
    pub fn as_parent(&mut self) -> Parent {
        self.0.as_parent()
    }

    /// Adds a record to the call's receipt.
    pub fn log(&mut self, level: LogLevel, message: &str) {
        self.0.logs().lock().record(level, message);
    }

    /// Notes why the guest is about to trap, for the call's error.
    pub fn report_panic(&mut self, report: &str) {
        self.0.panic = Some(clip(report, 4096).into());
    }
}
