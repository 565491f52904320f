//! What capabilities add to a host: permissions, WIT imports, frame methods and services.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::{FutureExt, Map, Ready, TryFlatten, TryFutureExt, ready};
use serde::Serialize;
use serde::de::DeserializeOwned;
use witcell_runtime::wasmtime::component::{ComponentNamedList, Lower};
use witcell_runtime::{ErrorCode, Format, HostCall, Imports, LogLevel, Params, Payload, Result, Results};

use crate::bindings::{Function, types};
use crate::grant::Permission;
use crate::state::caller::Caller;
use crate::state::method::{Method, Reply, Request};
use crate::state::session::Context;

/// Collects what the capabilities of a host offer.
#[derive(Default)]
pub struct Registry {
    pub(crate) imports: Imports,
    pub(crate) permissions: BTreeMap<String, Permission>,
    pub(crate) methods: HashMap<String, Method>,
    pub(crate) services: HashMap<String, Service>,
}

type ServiceHandler = Box<dyn Fn(Caller, String, Format, Vec<u8>) -> Reply + Send + Sync>;

/// A service of the host, which workers and frame clients call by its id.
pub struct Service {
    pub(crate) handler: ServiceHandler,
    pub(crate) always_answers: bool,
}

impl Service {
    /// The service gives an answer of its own when time is up, its session ends or its plugin is disabled.
    pub fn always_answers(&mut self) {
        self.always_answers = true;
    }
}

impl Registry {
    /// Adds a permission, unless one has its name.
    pub fn permission(&mut self, permission: Permission) {
        self.permissions.entry(permission.name.clone()).or_insert(permission);
    }

    /// Defines an import that answers at once. It must not block.
    pub fn func<P: Params, R: Results>(
        &mut self,
        function: Function<P, R>,
        run: impl Fn(HostCall<'_>, P) -> R + Send + Sync + 'static,
    ) {
        self.imports.func(function.interface, function.name, run);
    }

    /// Defines an import that waits. Its future is dropped when the call stops.
    pub fn async_func<P: Params, R: Results, F>(
        &mut self,
        function: Function<P, R>,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = R> + Send + 'static,
    {
        self.imports.async_func(function.interface, function.name, run);
    }

    /// Defines an import that returns `result<T, error>`. `open` checks the permission, and `run` gets what it returns.
    pub fn guarded_func<C, P, T, F>(
        &mut self,
        function: Function<P, (Result<T, types::Error>,)>,
        open: fn(&Context) -> Result<C>,
        run: fn(C, P) -> F,
    ) where
        C: Send + 'static,
        P: Params,
        T: Lower + Payload + Serialize + DeserializeOwned + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.async_func(function, move |call, params| guarded(call, open, |handle| run(handle, params)));
    }

    /// Like [`async_func`](Self::async_func), for an `async func` of the WIT.
    pub fn concurrent_func<P: Params, R: ComponentNamedList + Lower + Payload + 'static, F>(
        &mut self,
        function: Function<P, R>,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = R> + Send + 'static,
    {
        self.imports.concurrent_func(function.interface, function.name, run);
    }

    /// Like [`guarded_func`](Self::guarded_func), for an `async func` of the WIT.
    pub fn guarded_concurrent_func<C, P, T, F>(
        &mut self,
        function: Function<P, (Result<T, types::Error>,)>,
        open: fn(&Context) -> Result<C>,
        run: fn(C, P) -> F,
    ) where
        C: Send + 'static,
        P: Params,
        T: Lower + Payload + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.concurrent_func(function, move |call, params| guarded(call, open, |handle| run(handle, params)));
    }

    /// Defines an import that only writes to the receipt.
    pub(crate) fn diagnostic<P: Params>(&mut self, function: Function<P, ()>, run: fn(HostCall<'_>, P)) {
        self.imports.diagnostic(function.interface, function.name, run);
    }

    /// The runtime's imports, for the kinds that have no method here.
    pub fn imports(&mut self) -> &mut Imports {
        &mut self.imports
    }

    /// Defines a frame method. [`method!`](crate::method) writes the usual handler. A name that begins with `control.`
    /// is for trusted clients only, and has no rate limit or time-out.
    pub fn method(
        &mut self,
        name: &str,
        handler: impl Fn(Request<'_>) -> Result<Reply> + Send + Sync + 'static,
    ) -> &mut Method {
        self.methods.entry(name.into()).insert_entry(Method::new(handler)).into_mut()
    }

    /// Defines a service. `handler` gets the method's name and its encoded params, and answers in the same format.
    /// It checks its own permission.
    pub fn service(
        &mut self,
        id: &str,
        handler: impl Fn(Caller, String, Format, Vec<u8>) -> Reply + Send + Sync + 'static,
    ) -> &mut Service {
        self.services
            .entry(id.into())
            .insert_entry(Service { handler: Box::new(handler), always_answers: false })
            .into_mut()
    }
}

fn guarded<C, T, F: Future<Output = Result<T>> + Send + 'static>(
    mut call: HostCall<'_>,
    open: fn(&Context) -> Result<C>,
    run: impl FnOnce(C) -> F,
) -> Guarded<T, F> {
    let opened = open(&Context::of(&call));
    ready(noting_denial(&mut call, opened).map(run)).try_flatten().map(|result| (result.map_err(types::Error::from),))
}

type Guarded<T, F> = Map<TryFlatten<Ready<Result<F>>, F>, fn(Result<T>) -> (Result<T, types::Error>,)>;

/// The `open` of an import or a method that needs no permission, or checks it by itself.
pub fn anyone(ctx: &Context) -> Result<Context> {
    Ok(ctx.clone())
}

/// Puts a denial on the call's receipt. A worker may swallow it, and its host should still learn of it.
pub fn noting_denial<T>(call: &mut HostCall<'_>, result: Result<T>) -> Result<T> {
    if let Err(denial) = &result
        && denial.code() == ErrorCode::PermissionDenied
    {
        call.log(LogLevel::Warn, denial.message());
    }
    result
}
