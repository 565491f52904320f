//! Host functions. Each is counted, charged for and interruptible.

use std::collections::{BTreeSet, HashSet};
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{BoxFuture, Either};
use futures_util::{FutureExt, StreamExt, TryFutureExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower};
use wasmtime::{AsContextMut, Engine};
use witcell_error::text::clip;

use crate::operation::{short_name, unversioned};
use crate::sandbox::{Meter, Sandbox, Sender, link_http, link_wasi, link_wasi_0_3, run_errand};
use crate::trace::Question;
use crate::{
    Environment, Error, ErrorCode, GuestValue, HostValue, Import, LogLevel, Parent, Payload, Result, Scope,
    StreamedResponse, Tag,
};

type Define = Box<dyn Fn(&mut LinkerInstance<'_, Sandbox>, &str, Arc<str>) -> wasmtime::Result<()> + Send + Sync>;

/// Serves an import by name. An error stops the call.
pub type Provider =
    Arc<dyn Fn(HostCall<'_>, &Arc<Import>, GuestValue) -> BoxFuture<'static, Result<HostValue>> + Send + Sync>;
type Find = Box<dyn Fn(&str) -> Option<Provider> + Send + Sync>;

/// The WASI packages that the runtime itself provides.
const WASI: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];

/// Finds the providers of imports that have no Rust types.
pub(crate) struct ByName {
    find: Find,
    /// The functions that have them, without their versions.
    typed: HashSet<(String, String)>,
}

impl ByName {
    pub fn find(&self, wit_name: &str) -> Option<Provider> {
        let is_typed = |(interface, function): (&str, &str)| {
            self.typed.contains(&(unversioned(interface).into(), function.into()))
        };
        (self.find)(wit_name).filter(|_| !Imports::is_wasi(wit_name) && !wit_name.split_once('#').is_some_and(is_typed))
    }
}

/// The tuple that an import takes. A recording notes it with serde.
pub trait Params: ComponentNamedList + Lift + Payload + Serialize + 'static {}

impl<T: ComponentNamedList + Lift + Payload + Serialize + 'static> Params for T {}

/// The tuple that an import returns. A recording keeps it with serde.
pub trait Results: ComponentNamedList + Lower + Payload + Serialize + DeserializeOwned + 'static {}

impl<T: ComponentNamedList + Lower + Payload + Serialize + DeserializeOwned + 'static> Results for T {}

/// The functions that components may import, besides WASI.
///
/// Parameters and results are tuples. A function cannot trap its caller: it
/// reports a failure through its result type.
#[derive(Default)]
pub struct Imports {
    functions: Vec<(String, String, Define)>,
    /// The `async func`s, which only a concurrent engine can link.
    concurrent: Vec<(String, String, Define)>,
    by_name: Option<Find>,
    pub(crate) http_sender: Arc<Sender>,
}

impl Imports {
    /// `define` gets the interface, the item's name, and the name that receipts count it under.
    pub(crate) fn define(
        &mut self,
        interface: &str,
        item: &str,
        define: impl Fn(&mut LinkerInstance<'_, Sandbox>, &str, Arc<str>) -> wasmtime::Result<()> + Send + Sync + 'static,
    ) {
        self.functions.push((interface.into(), item.into(), Box::new(define)));
    }

    /// Defines `function` of `interface`. It must not block.
    pub fn func<P, R>(
        &mut self,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> R + Send + Sync + 'static,
    ) where
        P: Params,
        R: Results,
    {
        let run = Arc::new(run);
        self.define(interface, function, move |linker, function, name| {
            let run = run.clone();
            linker.func_wrap(function, move |mut store, params: P| {
                Meter::enter_import(&mut store, &name, params.size())?;
                let sandbox = store.data_mut();
                let (results, fuel, question) = match sandbox.consult(&name, &params)? {
                    Source::Tape(results, fuel) => (results, fuel, None),
                    Source::Host(question) => (run(HostCall(sandbox), params), 0, question),
                };
                sandbox.settle(results, fuel, question)
            })
        });
    }

    /// Defines a function that only writes to the receipt. It stays off recordings, and runs in a replay too.
    pub fn diagnostic<P>(&mut self, interface: &str, function: &str, run: fn(HostCall<'_>, P))
    where
        P: ComponentNamedList + Lift + Payload + 'static,
    {
        self.define(interface, function, move |linker, function, name| {
            linker.func_wrap(function, move |mut store, params: P| {
                Meter::enter_import(&mut store, &name, params.size()).map(|()| run(HostCall(store.data_mut()), params))
            })
        });
    }

    /// Defines a function that waits. Its future is dropped when the call stops.
    pub fn async_func<P, R, F>(
        &mut self,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        P: Params,
        R: Results,
        F: Future<Output = R> + Send + 'static,
    {
        let run = Arc::new(run);
        self.define(interface, function, move |linker, function, name| {
            let run = run.clone();
            linker.func_wrap_async(function, move |mut store, params: P| {
                let entered = Meter::enter_import(&mut store, &name, params.size());
                let source = entered.and_then(|()| store.data_mut().consult(&name, &params));
                let running = source.map(|source| match source {
                    Source::Tape(results, fuel) => Either::Left((results, fuel)),
                    Source::Host(question) => Either::Right((run(HostCall(store.data_mut()), params), question)),
                });
                Box::new(async move {
                    let (results, question) = match running? {
                        Either::Left((results, fuel)) => return store.data_mut().settle(results, fuel, None),
                        Either::Right((running, question)) => (running.await, question),
                    };
                    let sandbox = store.data_mut();
                    sandbox.settle(results, sandbox.take_children_fuel(), question)
                })
            })
        });
    }

    /// Defines an `async func`, of which a guest can have several running. Its future is dropped when the guest cancels
    /// it, or the call ends. Calls of components that import one are not recorded.
    pub fn concurrent_func<P, R, F>(
        &mut self,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        P: ComponentNamedList + Lift + Payload + 'static,
        R: ComponentNamedList + Lower + Payload + 'static,
        F: Future<Output = R> + Send + 'static,
    {
        let run = Arc::new(run);
        let define: Define = Box::new(move |linker, function, name| {
            let run = run.clone();
            linker.func_wrap_concurrent(function, move |accessor, params: P| {
                let (run, name) = (run.clone(), name.clone());
                Box::pin(async move {
                    let _held = accessor.with(|mut store| {
                        Meter::enter_import(&mut store.as_context_mut(), &name, params.size())?;
                        wasmtime::error::Ok((store.data_mut().add_pending()?, store.data_mut().held.take()))
                    })?;
                    let results = run_errand(accessor, move |sandbox| run(HostCall(sandbox), params).boxed()).await?;
                    accessor.with(|mut store| store.data_mut().charge_for(results))
                })
            })
        });
        self.concurrent.push((interface.into(), function.into(), define));
    }

    /// Has `find` asked for each other function that a component imports, by its full name: as the component is loaded,
    /// and at each call while it finds none. The function's types are then the component's.
    pub fn by_name(&mut self, find: impl Fn(&str) -> Option<Provider> + Send + Sync + 'static) {
        self.by_name = Some(Box::new(find));
    }

    /// Whether a name is in one of the WASI packages that the runtime itself provides.
    pub fn is_wasi(name: &str) -> bool {
        name.strip_prefix("wasi:")
            .and_then(|rest| rest.split_once('/'))
            .is_some_and(|(package, _)| WASI.contains(&package))
    }

    pub(crate) fn is_wasi_0_3(name: &str) -> bool {
        Self::is_wasi(name) && name.contains("@0.3.")
    }

    /// The full names of the interfaces that have a definition with Rust types.
    pub fn interfaces(&self) -> BTreeSet<String> {
        self.functions.iter().chain(&self.concurrent).map(|(interface, ..)| interface.clone()).collect()
    }

    pub(crate) fn take_by_name(&mut self) -> Option<ByName> {
        let all = self.functions.iter().chain(&self.concurrent);
        let typed = all.map(|(interface, function, _)| (unversioned(interface).into(), function.clone()));
        Some(ByName { find: self.by_name.take()?, typed: typed.collect() })
    }

    /// Has each request of `wasi:http`, with a body of at most `max_body` bytes, go to `send`. By default all are denied.
    #[expect(clippy::type_complexity, reason = "an async function pointer")]
    pub fn http(
        &mut self,
        max_body: usize,
        send: fn(
            Arc<Scope>,
            http::Request<Bytes>,
        ) -> Pin<Box<dyn Future<Output = Result<http::Response<Bytes>>> + Send>>,
    ) {
        let whole = |body| stream::iter([Ok(body)]).boxed();
        self.http_streaming(
            move |_| max_body,
            move |scope, request| send(scope, request).map_ok(move |it| it.map(whole)),
        );
    }

    /// Like [`http`](Self::http), with responses that the guest reads as they arrive, and a limit for each caller.
    pub fn http_streaming<F>(
        &mut self,
        max_body: impl Fn(&Scope) -> usize + Send + Sync + 'static,
        send: impl Fn(Arc<Scope>, http::Request<Bytes>) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<StreamedResponse>> + Send + 'static,
    {
        let send = Box::new(move |scope, request| send(scope, request).boxed());
        self.http_sender = Arc::new(Sender { send, max_body: Box::new(max_body) });
    }

    pub(crate) fn linker(&self, engine: &Engine, is_concurrent: bool) -> Result<Linker<Sandbox>> {
        let mut linker = Linker::new(engine);
        let linked = link_wasi(&mut linker).and_then(|()| {
            link_http(&mut linker)?;
            if is_concurrent {
                link_wasi_0_3(&mut linker)?;
            }
            let concurrent = self.concurrent.iter().filter(|_| is_concurrent);
            self.functions.iter().chain(concurrent).try_for_each(|(interface, function, define)| {
                define(&mut linker.instance(interface)?, function, short_name(interface, function).into())
            })
        });
        linked.map_err(|cause| Error::new(ErrorCode::InvalidRequest, format!("cannot define an import: {cause:#}")))?;
        Ok(linker)
    }
}

/// Who answers a host call.
enum Source<R> {
    /// With the question, if the answer is to be recorded.
    Host(Option<Box<Question>>),
    /// With the fuel of the calls that it made.
    Tape(R, u64),
}

impl Sandbox {
    #[inline]
    fn consult<R: Results>(&mut self, name: &str, params: &impl Params) -> wasmtime::Result<Source<R>> {
        let Some(tape) = &mut self.tape else { return Ok(Source::Host(None)) };
        let question = Question::new(name, params);
        if !tape.is_replay() {
            return Ok(Source::Host(Some(Box::new(question))));
        }
        let (results, fuel) = tape.read(&question)?;
        Ok(Source::Tape(results, fuel))
    }

    #[inline]
    fn settle<R: Results>(&mut self, results: R, fuel: u64, question: Option<Box<Question>>) -> wasmtime::Result<R> {
        if let (Some(question), Some(tape)) = (question, &mut self.tape) {
            tape.write(*question, &results, fuel);
        }
        self.meter.owed = self.meter.owed.saturating_add(fuel);
        self.charge_for(results)
    }

    #[inline]
    pub fn charge_for<R: Payload>(&mut self, results: R) -> wasmtime::Result<R> {
        let size = results.size();
        self.meter.charge(size);
        // The guest's allocator decides how long the host holds them.
        self.hold(size)?;
        Ok(results)
    }
}

/// The call that a host function is serving.
pub struct HostCall<'a>(pub(crate) &'a mut Sandbox);

impl HostCall<'_> {
    /// The scope that the call belongs to.
    pub fn scope(&self) -> &Arc<Scope> {
        &self.0.watch().scope
    }

    /// The call's tag.
    pub fn tag(&self) -> Option<&Tag> {
        self.0.watch().tag.as_ref()
    }

    /// For an async function to make a call on this one's account.
    pub fn as_parent(&mut self) -> Parent {
        self.0.as_parent()
    }

    /// The folders and variables that its worker was given.
    pub fn environment(&self) -> Arc<Environment> {
        self.0.environment.clone().unwrap_or_default()
    }

    /// Adds a record to the call's receipt.
    pub fn log(&mut self, level: LogLevel, message: &str) {
        self.0.logs().lock().record(level, message);
    }

    /// Tells the caller how far the call has come, if it follows that.
    pub fn report_progress(&self, done: u64, total: Option<u64>, message: &str) {
        self.0.watch().feed.iter().for_each(|feed| feed.report(done, total, message));
    }

    /// Notes why the guest is about to trap, for the call's error.
    pub fn report_panic(&mut self, report: &str) {
        self.0.panic = Some(clip(report, 4096).into());
    }
}
