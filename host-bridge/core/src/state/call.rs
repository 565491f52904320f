//! The options of one call, checked against the plugin's limits and grants.

use std::any::Any;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::Either;
use serde::Deserializer;
use serde_json::Value;
use tokio::sync::mpsc;
use witcell_runtime::wasmtime::component::{ComponentNamedList, Lift, Lower};
use witcell_runtime::{
    Error, ErrorCode, Feed, Format, GuestValue, HostValue, Limits, Outcome, Payload, Result, exact_tree,
};

use crate::grant::Grant;
use crate::manifest::Asked;
use crate::run::Run;
use crate::state::request::HostRequest;
use crate::state::session::{Context, SessionState};
use crate::state::worker::Worker;
use crate::tag::{self, Data};

/// A call being prepared. Give it options, then its input, and await that.
/// Dropping the future cancels the call.
#[must_use = "nothing runs until it is given its input and awaited"]
pub struct Call<'a> {
    ctx: &'a Context,
    operation: &'a str,
    worker: Option<&'a str>,
    policy: Option<&'a str>,
    request_id: Option<&'a str>,
    run: Option<&'a Run>,
    within: Option<&'a HostRequest>,
    data: Option<Data>,
    limits: Asked,
    feed: Option<Feed>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new(ctx: &'a Context, operation: &'a str) -> Self {
        Self {
            ctx,
            operation,
            worker: None,
            policy: None,
            request_id: None,
            run: None,
            within: None,
            data: None,
            limits: Asked::default(),
            feed: None,
        }
    }

    /// Names the worker. It is needed only when several have the operation.
    pub fn worker(self, id: &'a str) -> Self {
        Self { worker: Some(id), ..self }
    }

    /// Uses a set of limits that the manifest declares and the plugin was granted.
    pub fn policy(self, name: &'a str) -> Self {
        Self { policy: Some(name), ..self }
    }

    /// Names the call for [`status`](crate::Session::status) and [`cancel`](crate::Session::cancel).
    pub fn request_id(self, id: &'a str) -> Self {
        Self { request_id: Some(id), ..self }
    }

    /// Binds it to a run, with the calls that it makes. Their workspace calls are recorded under that run.
    pub fn run(self, run: &'a Run) -> Self {
        Self { run: Some(run), ..self }
    }

    /// Makes it a part of the call that waits for `request`, for a host function that calls a plugin. It draws on that
    /// call's fuel and time, and is refused where waiting could only deadlock.
    pub fn within(self, request: &'a HostRequest) -> Self {
        Self { within: Some(request), ..self }
    }

    /// Gives the host functions that it calls something of your own, such as the request that it serves. They get it
    /// from [`Caller::data`](crate::Caller::data), in the calls that it makes too.
    pub fn data(self, data: Arc<impl Any + Send + Sync>) -> Self {
        Self { data: Some(data), ..self }
    }

    /// Sends its progress, its logs or the items of its stream to the other end of a [`Follow::channel`](crate::Follow::channel).
    ///
    /// ```
    /// # async fn rows(session: witcell_core::Session) {
    /// use witcell_core::{Follow, Update};
    ///
    /// let (feed, updates) = (Follow::PROGRESS | Follow::ITEMS).channel();
    /// let call = session.call("rows").feed(feed).value(&serde_json::json!({ "count": 3 }));
    /// let outcome = updates.during(call, |update| match update {
    ///     Update::Item(row) => println!("{row:?}"),
    ///     Update::Progress(progress) => eprintln!("{} rows so far", progress.done),
    ///     _ => {}
    /// });
    /// assert!(outcome.await.result.is_ok());
    /// # }
    /// ```
    pub fn feed(self, feed: Feed) -> Self {
        Self { feed: Some(feed), ..self }
    }

    /// Lowers the fuel. A higher value has no effect.
    pub fn fuel(mut self, fuel: u64) -> Self {
        self.limits.fuel = Some(fuel);
        self
    }

    /// Lowers the wall time. A higher value has no effect.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// Lowers the memory cap. A higher value has no effect. An instance that
    /// already holds more is replaced by a new one.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Calls with a JSON value: an object keyed by parameter name, or `null`.
    pub fn value(self, input: &Value) -> impl Future<Output = Outcome<Value>> + Send + use<'a> {
        let (call, input) = (self.prepare(), input.to_string());
        async move {
            let Outcome { result, receipt } = run(call, |call| call.encoded(Format::Json, input.as_bytes())).await;
            let misfit =
                |cause| Error::new(ErrorCode::PayloadTooLarge, format!("the output does not fit a `Value`: {cause}"));
            Outcome { result: result.and_then(|json| exact_tree(&json).map_err(misfit)), receipt }
        }
    }

    /// Calls with JSON text, and returns JSON text.
    #[inline(always)]
    pub fn json(self, input: &'a [u8]) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        run(self.prepare(), |call| call.encoded(Format::Json, input))
    }

    /// Calls with CBOR, and returns CBOR.
    #[inline(always)]
    pub fn cbor(self, input: &'a [u8]) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        run(self.prepare(), |call| call.encoded(Format::Cbor, input))
    }

    /// Checks an input from any self-describing serde source, such as the objects of another language, and lays it out
    /// as the guest will have it. [`native`](Self::native) calls with it.
    pub fn input<'de>(&self, source: impl Deserializer<'de>) -> Result<HostValue> {
        self.ctx.plugin.worker(self.worker, self.operation)?.component.operation(self.operation)?.input(source)
    }

    /// Calls with what [`input`](Self::input) has made for the same operation. No encoding lies between the guest and
    /// either value.
    #[inline(always)]
    pub fn native(self, input: HostValue) -> impl Future<Output = Outcome<GuestValue>> + Send + 'a {
        run(self.prepare(), |call| call.native(input))
    }

    /// Calls with a tuple of Rust values, and returns a tuple of no or one result.
    /// A WIT `result` comes back as a Rust `Result` inside a successful outcome.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> witcell_core::Result<()> {
    /// # let component = r#"(component
    /// #     (core module $m (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))
    /// #     (core instance $i (instantiate $m))
    /// #     (func (export "add") (param "a" u32) (param "b" u32) (result u32) (canon lift (core func $i "add"))))"#;
    /// # let session = witcell_core::Host::builder().build().await?.load_bytes("adder", component).await?.connect();
    /// let (sum,): (u32,) = session.call("add").typed((2_u32, 3_u32)).await.result?;
    /// assert_eq!(sum, 5);
    /// # Ok(())
    /// # }
    /// ```
    #[inline(always)]
    pub fn typed<P, R>(self, params: P) -> impl Future<Output = Outcome<R>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        run(self.prepare(), |call| call.typed(params))
    }

    /// The same for an operation that returns a `stream<T>`. Its items go to `batches`, whose closing cancels the call.
    pub fn typed_stream<P, T>(
        self,
        params: P,
        batches: mpsc::Sender<Vec<T>>,
    ) -> impl Future<Output = Outcome<()>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        T: Lift + Payload + 'static,
    {
        run(self.prepare(), |call| call.typed_stream(params, batches))
    }

    /// The same for an operation that returns a `future<T>`, which is awaited.
    pub fn typed_future<P, T>(self, params: P) -> impl Future<Output = Outcome<T>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        T: Lift + 'static,
    {
        run(self.prepare(), |call| call.typed_future(params))
    }

    /// Runs before the future is returned, so the request id is known at once.
    #[inline(always)]
    fn prepare(self) -> Result<witcell_runtime::Call<'a>> {
        let Self { ctx, operation, .. } = self;
        let worker = ctx.plugin.worker(self.worker, operation)?;
        let limits = self.limits.under(admit(ctx, worker, self.policy, self.within.is_some())?);
        let ticket = self.request_id.map(|id| ctx.scope.ticket(id)).transpose()?;
        let call = worker.runner.call(&ctx.scope, operation, limits).ticket(ticket).feed(self.feed);
        let Some(request) = self.within else { return Ok(call.tag(tag::join(self.run.map(Run::tag), self.data))) };
        let run = request.caller.run().or(self.run).map(Run::tag);
        Ok(call.parent(request.parent.as_deref()).tag(tag::join(run, self.data)))
    }
}

/// Checks that the session may call `worker` under `policy`, and returns the limits.
#[inline]
pub(crate) fn admit(ctx: &Context, worker: &Worker, policy: Option<&str>, is_nested: bool) -> Result<Limits> {
    check_ready(ctx, worker, is_nested)?;
    policy.map_or_else(|| Ok(worker.limits()), |policy| policy_limits(ctx, worker, policy))
}

fn check_ready(ctx: &Context, worker: &Worker, is_nested: bool) -> Result<()> {
    let session: &SessionState = ctx;
    ctx.check_open()?;
    if !is_nested {
        session.check_new_call()?;
    }
    session.plugin.check_confirmed()?;
    let missing = worker.requires.iter().find(|service| !session.plugin.access.read().providers.contains_key(*service));
    missing.map_or(Ok(()), |service| Err(session.plugin.missing_dependency(service)))
}

fn policy_limits(ctx: &Context, worker: &Worker, policy: &str) -> Result<Limits> {
    let undeclared = || format!("the worker `{}` has no policy `{policy:.120}`", worker.id());
    let limits = worker.limits.of_policy(policy, &ctx.plugin.tenant.plan());
    let limits = limits.ok_or_else(|| Error::new(ErrorCode::PolicyDenied, undeclared()))?;
    ctx.plugin.check_grant(&Grant::policy(policy), ErrorCode::PolicyDenied)?;
    Ok(limits)
}

/// No `async fn`, which would store the call and then copy it once more.
#[inline(always)]
fn run<'a, T, F: Future<Output = Outcome<T>>>(
    call: Result<witcell_runtime::Call<'a>>,
    start: impl FnOnce(witcell_runtime::Call<'a>) -> F,
) -> Either<F, Ready<Outcome<T>>> {
    match call {
        Ok(call) => Either::Left(start(call)),
        Err(refusal) => Either::Right(ready(refusal.into())),
    }
}
