//! The WIT imports that need no capability: the session's context, the clock, logs, progress, mounts, and calls of workers and services.

use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use witcell_runtime::{CallState, Format, HostCall, LogLevel};

use crate::bindings::types::Json;
use crate::bindings::{self, clock, clock_async, context, i18n, log, mounts, progress, types, workers, workers_async};
use crate::invoke::{Invocation, Target, invoke_worker};
use crate::services::invoke_service;
use crate::state::caller::Caller;
use crate::state::registry::{Registry, anyone};
use crate::state::session::{Context, SessionState, Theme};

pub(crate) fn register(registry: &mut Registry) {
    register_context(registry);
    register_clock(registry);
    register_log(registry);
    register_mounts(registry);
    register_calls(registry);
}

fn register_context(registry: &mut Registry) {
    macro_rules! getter {
        ($function:path, |$session:ident| $value:expr) => {
            registry.func($function, |call, ()| {
                let $session = SessionState::of(call.scope());
                ($value,)
            })
        };
    }
    getter!(context::PLUGIN_ID, |session| session.plugin.manifest.id.clone());
    getter!(context::TENANT_ID, |session| session.plugin.tenant.id.to_string());
    getter!(context::INSTANCE_ID, |session| session.id.clone());
    getter!(context::WORKSPACE_ID, |session| session.workspace().map(|workspace| workspace.id.clone()));
    getter!(context::GRANTED_PERMISSIONS, |session| session.granted_permissions());
    getter!(context::PLACEMENT, |session| session.view.lock().placement.as_str().to_owned());
    getter!(context::THEME, |session| String::from(if session.view.lock().theme == Theme::Dark {
        "dark"
    } else {
        "light"
    }));
    getter!(context::FOCUSED, |session| session.view.lock().focused);
    getter!(context::TITLE, |session| session.title());
    getter!(context::USER_ID, |session| session.user.as_ref().map(|user| user.user_id.clone()));
    getter!(context::DEVICE_ID, |session| session.user.as_ref().map(|user| user.device_id.clone()));
    getter!(context::CALLER, |session| session.caller.clone());
    registry.func(context::CONFIG, |call, (key,): (String,)| {
        (SessionState::of(call.scope()).config(&key).map(|value| Json { text: value.to_string() }),)
    });
    registry
        .func(context::VARIABLE, |call, (name,): (String,)| (call.environment().variable(&name).map(String::from),));
    getter!(i18n::LOCALE, |session| session.language().0);
    getter!(i18n::MESSAGES, |session| Vec::from_iter(session.language().1.clone()));
    registry.func(i18n::MESSAGE, |call, (key,): (String,)| {
        (SessionState::of(call.scope()).language().1.get(&key).cloned(),)
    });
}

fn register_clock(registry: &mut Registry) {
    let origin = Instant::now();
    registry.func(clock::NOW, |_, ()| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,));
    registry.func(clock::MONOTONIC, move |_, ()| (origin.elapsed().as_nanos() as u64,));
    let sleep = |_: HostCall<'_>, (nanoseconds,)| tokio::time::sleep(Duration::from_nanos(nanoseconds));
    registry.async_func(clock::SLEEP, sleep);
    registry.concurrent_func(clock_async::SLEEP, sleep);
}

fn register_log(registry: &mut Registry) {
    registry.diagnostic(log::WRITE, |mut call, (level, message)| {
        let level = match level {
            log::Level::Trace => LogLevel::Trace,
            log::Level::Debug => LogLevel::Debug,
            log::Level::Info => LogLevel::Info,
            log::Level::Warn => LogLevel::Warn,
            log::Level::Error => LogLevel::Error,
        };
        call.log(level, &message);
    });
    registry.diagnostic(progress::REPORT, |call, (done, total, message)| call.report_progress(done, total, &message));
    registry.diagnostic(log::REPORT_PANIC, |mut call, (location, message)| {
        call.report_panic(&format!("at {location}: {message}"))
    });
}

fn register_mounts(registry: &mut Registry) {
    let open = |call: &HostCall<'_>| (call.environment(), SessionState::of(call.scope()).plugin.tenant.tenancy());
    registry.async_func(mounts::READ, move |call, (path, offset, length)| {
        let (environment, tenancy) = open(&call);
        async move { (environment.read(&tenancy, &path, offset, length as usize).await.map_err(types::Error::from),) }
    });
    registry.async_func(mounts::LIST, move |call, (path,)| {
        let (environment, tenancy) = open(&call);
        async move { (environment.list(&tenancy, &path).await.map_err(types::Error::from),) }
    });
}

fn register_calls(registry: &mut Registry) {
    registry.async_func(workers::INVOKE, invoke);
    registry.concurrent_func(workers_async::INVOKE, invoke);
    registry.guarded_func(workers::STATUS, anyone, |ctx, (id,)| async move { Ok(ctx.scope.status(&id).into()) });
    registry.guarded_func(workers::CANCEL, anyone, |ctx, (id,)| async move { Ok(ctx.scope.cancel(&id).into()) });
    registry.async_func(bindings::services::INVOKE, |mut call, (service, method, params)| {
        let caller = Caller::of(&call);
        // Only a service that was defined by name can make calls on its caller's account.
        let parent = caller.ctx.plugin.host().definitions.service(&service).map(|_| call.as_parent());
        let answer = invoke_service((caller, parent), service, method, Format::Json, params.text.into());
        async { (answer.await.map(Json::from_bytes).map_err(types::Error::from),) }
    });
}

type InvokeParams = (workers::Target, String, Json, Option<u64>, Option<String>, Option<String>, Vec<String>);

fn invoke(
    mut call: HostCall<'_>,
    (target, operation, input, timeout_ms, policy, request_id, lend): InvokeParams,
) -> impl Future<Output = (Result<Json, types::Error>,)> + use<> {
    let (ctx, parent) = (Context::of(&call), Some(call.as_parent()));
    let target = match target {
        workers::Target::Worker(worker_id) => Target::Worker { worker_id },
        workers::Target::Service(service_id) => Target::Service { service_id },
    };
    let output = async move {
        let ticket = request_id.map(|id| ctx.scope.ticket(&id)).transpose()?;
        let (input, lend) = (input.text.into(), lend.into_iter().map(Value::from).collect());
        let (format, run, feed) = (Format::Json, None, None);
        let invocation =
            Invocation { target, operation, format, input, timeout_ms, policy, lend, ticket, feed, parent, run };
        invoke_worker(ctx, invocation).await.result.map(Json::from_bytes)
    };
    async { (output.await.map_err(types::Error::from),) }
}

impl From<CallState> for workers::State {
    fn from(state: CallState) -> Self {
        match state {
            CallState::Queued => Self::Queued,
            CallState::Running => Self::Running,
            CallState::Succeeded => Self::Succeeded,
            CallState::Failed => Self::Failed,
            CallState::Cancelled => Self::Cancelled,
            CallState::Unknown => Self::Unknown,
        }
    }
}
