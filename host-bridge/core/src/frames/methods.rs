//! Finding a frame's method and running it, and the methods that need no capability.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use serde_json::json;
use witcell_runtime::{Error, Follow, Outcome, Result};

use super::{Answer, Connection, Work, encode_plain, updates};
use crate::error::invalid_request;
use crate::ids::random_id;
use crate::invoke::{Invocation, Target, invoke_worker};
use crate::manifest::Placement;
use crate::run::Run;
use crate::services::invoke_service;
use crate::state::caller::Caller;
use crate::state::ending::Ending;
use crate::state::method::{Request, bridge_timeout};
use crate::state::registry::{Registry, anyone};
use crate::state::session::Theme;
use crate::wire;
use crate::wire::Fields;

pub(crate) fn register(registry: &mut Registry) {
    registry.method("bridge.ready", crate::method!(ctx = anyone, || ctx.context()));
    registry.method(
        "worker.status",
        crate::method!(ctx = anyone, |request_id: String| json!({ "state": ctx.scope.status(&request_id) })),
    );
    registry.method(
        "worker.cancel",
        crate::method!(ctx = anyone, |request_id: String| json!({ "state": ctx.scope.cancel(&request_id) })),
    );
    registry.method(
        "worker.acknowledge",
        crate::method!(ctx = anyone, |request_id: String, items: u64| updates::acknowledge(&ctx, &request_id, items)),
    );
    registry.method(SERVICE_METHOD, |Request { ctx, format, mut params, .. }| {
        let (service_id, method, inner) = (params.take("service_id")?, params.take("method")?, params.raw("params"));
        params.finish()?;
        Ok(invoke_service((Caller { ctx, run: None, tag: None }, None), service_id, method, format, inner.into())
            .boxed())
    });

    registry
        .method("control.set_theme", crate::method!(ctx = anyone, |theme: Theme| ctx.set_theme(theme)))
        .sends_event();
    registry
        .method("control.set_locale", crate::method!(ctx = anyone, |locale: String| ctx.set_locale(&locale)))
        .sends_event();
    registry
        .method("control.set_focus", crate::method!(ctx = anyone, |focused: bool| ctx.set_focus(focused)))
        .sends_event();
    registry
        .method(
            "control.set_placement",
            crate::method!(ctx = anyone, |placement: Placement| ctx.set_placement(placement)?),
        )
        .sends_event();
    registry.method("control.close", crate::method!(ctx = anyone, || ctx.end(Ending::Closed))).sends_event();
    registry.method(
        "control.ping",
        crate::method!(ctx = anyone, || ctx
            .client()
            .iter()
            .for_each(|client| client.has_heartbeat.store(true, Relaxed))),
    );
}

const SERVICE_METHOD: &str = "host.service.invoke";

impl Connection {
    /// Whether a frame calls a service that [always answers](crate::Service::always_answers).
    pub(super) fn always_answers(&self, method: &str, params: &Fields<'_>) -> bool {
        let mut services = self.session.ctx.plugin.host().services.iter();
        method == SERVICE_METHOD && services.any(|(id, service)| service.always_answers && params.is("service_id", id))
    }

    pub(super) fn dispatch_control(&self, name: &str, mut params: Fields<'_>) -> Result<Work> {
        if name == "control.invoke" {
            let run = params.take("run")?;
            return self.invoke(params, Some(run));
        }
        let ctx = self.session.ctx.clone();
        let method = ctx.plugin.host().methods.get(name).ok_or_else(|| unknown_method(name))?;
        let (reply, sends_event) = (
            (method.handler)(Request { ctx: ctx.clone(), format: self.format, params, refusal: None })?,
            method.sends_event,
        );
        Ok(Box::pin(async move {
            let result = reply.await;
            // The other methods must not wait for the worker, which may be waiting for them.
            if sends_event {
                ctx.settled().await;
            }
            result.into()
        }))
    }

    /// `refusal` is the verdict of the limits on frames.
    pub(super) fn dispatch(&self, name: &str, params: Fields<'_>, refusal: Option<Error>) -> Result<Work> {
        let ctx = self.session.ctx.clone();
        let method = ctx.plugin.host().methods.get(name).filter(|_| !name.starts_with("control."));
        if let Some(refusal) = refusal.as_ref().filter(|_| method.is_none_or(|method| !method.decides_refusal)) {
            return Err(refusal.clone());
        }
        if name == "worker.invoke" {
            return self.invoke(params, None);
        }
        let (method, always_answers) =
            (method.ok_or_else(|| unknown_method(name))?, self.always_answers(name, &params));
        let reply = (method.handler)(Request { ctx: ctx.clone(), format: self.format, params, refusal })?;
        if always_answers {
            return Ok(reply.map(Answer::from).boxed());
        }
        let (order, time_limit) = (method.is_ordered.then(|| self.order.clone()), method.timeout);
        let reply = async move {
            let Some(order) = order else { return ctx.while_open(reply).await };
            let _turn = order.lock().await;
            ctx.check_open()?;
            reply.await
        };
        Ok(Box::pin(async move {
            tokio::time::timeout(time_limit, reply).await.unwrap_or_else(|_| Err(bridge_timeout(time_limit))).into()
        }))
    }

    fn invoke(&self, mut params: Fields<'_>, run: Option<Run>) -> Result<Work> {
        let (ctx, format) = (self.session.ctx.clone(), self.format);
        let request_id = params.take::<Option<String>>("request_id")?.unwrap_or_else(random_id);
        let mut invocation = Invocation {
            target: params.take("target")?,
            operation: params.take("operation")?,
            input: params.raw("input").into(),
            timeout_ms: params.take("timeout_ms")?,
            policy: params.take("policy")?,
            lend: params.take::<Option<_>>("lend")?.unwrap_or_default(),
            format,
            ticket: None,
            feed: None,
            parent: None,
            run,
        };
        let (names, window): (Option<Vec<String>>, Option<NonZeroU64>) =
            (params.take("follow")?, params.take("window")?);
        params.finish()?;
        // A provider's logs are none of its caller's business.
        let is_allowed = |name: &&str| *name != "logs" || !matches!(invocation.target, Target::Service { .. });
        let follow =
            names.map(|names| Follow::named(names.iter().map(String::as_str).filter(is_allowed))).transpose()?;
        let updates;
        (invocation.feed, updates) = follow.map(Follow::channel).unzip();
        invocation.ticket = Some(ctx.scope.ticket(&request_id)?);
        Ok(Box::pin(async move {
            let call = invoke_worker(ctx.clone(), invocation);
            let Outcome { result, receipt } = match updates {
                Some(updates) => {
                    Box::pin(updates::forward(&ctx, (&request_id, window.map(u64::from)), updates, call)).await
                }
                None => call.await,
            };
            let (request_id, receipt) = (encode_plain(format, &request_id), encode_plain(format, &receipt));
            match result {
                Ok(output) => {
                    let fields = vec![("request_id", request_id), ("output", output), ("receipt", receipt)];
                    Ok(wire::object(format, fields)).into()
                }
                Err(error) => Answer(Err(error), vec![("request_id", request_id), ("receipt", receipt)]),
            }
        }))
    }
}

fn unknown_method(method: &str) -> Error {
    invalid_request(format!("there is no method `{method:.100}`"))
}
