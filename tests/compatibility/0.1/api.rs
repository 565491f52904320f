//! Every public item of the three library crates as 0.1 released it, with its signature. It only has to compile.

#![allow(dead_code, unused_imports, clippy::all, reason = "it mirrors signatures, and nothing calls it")]

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::hash::Hash;
use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{any::Any, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

macro_rules! implements {
    ($type:ty: $($trait:path),+) => {
        const _: () = {
            const fn check<T: $($trait +)+>() {}
            check::<$type>()
        };
    };
}

mod runtime {
    use axum::body::Bytes;
    use tokio::task::JoinHandle;
    use witcell_runtime::wasmtime::component::{ComponentNamedList, Lift, Lower};
    use witcell_runtime::*;

    use super::*;

    implements!(Outcome<u8>: Debug, From<Error>, Send, Sync);
    fn outcome_fields(it: &Outcome<u8>) {
        let _: &Result<u8> = &it.result;
        let _: &Receipt = &it.receipt;
    }
    fn outcome_literal(it: Outcome<u8>) -> Outcome<u8> {
        Outcome { result: it.result, receipt: it.receipt }
    }
    implements!(Ended<'static>: Send, Sync);
    fn ended_fields(it: &Ended<'static>) {
        let _: &&'static Scope = &it.scope;
        let _: &&'static str = &it.operation;
        let _: &Option<&'static Tag> = &it.tag;
        let _: &Option<&'static Error> = &it.error;
        let _: &&'static Receipt = &it.receipt;
    }
    implements!(Call<'static>: Send, Sync);
    fn call_ticket<'a>(it: Call<'a>, ticket: Option<Ticket>) -> Call<'a> {
        Call::ticket(it, ticket)
    }
    fn call_parent<'a>(it: Call<'a>, parent: Option<&'a Parent>) -> Call<'a> {
        Call::parent(it, parent)
    }
    fn call_tag<'a>(it: Call<'a>, tag: Option<Tag>) -> Call<'a> {
        Call::tag(it, tag)
    }
    fn call_reserved<'a>(it: Call<'a>) -> Call<'a> {
        Call::reserved(it)
    }
    fn call_encoded<'a>(
        it: Call<'a>,
        format: Format,
        input: &'a [u8],
    ) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        Call::encoded(it, format, input)
    }
    fn call_typed<'a, P, R>(it: Call<'a>, params: P) -> impl Future<Output = Outcome<R>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        Call::typed::<P, R>(it, params)
    }
    implements!(Compiler: Clone, Debug, Send, Sync);
    fn compiler_new(program: impl Into<PathBuf>) -> Compiler {
        Compiler::new(program)
    }
    fn compiler_timeout(it: Compiler, timeout: Duration) -> Compiler {
        Compiler::timeout(it, timeout)
    }
    fn compiler_memory(it: Compiler, memory: u64) -> Compiler {
        Compiler::memory(it, memory)
    }
    fn compiler_serve_if_asked() {
        Compiler::serve_if_asked()
    }
    implements!(Component: Clone, Send, Sync);
    fn component_operations(it: &Component) -> &[Operation] {
        Component::operations(it)
    }
    fn component_operation<'s>(it: &'s Component, name: &str) -> Result<&'s Operation> {
        Component::operation(it, name)
    }
    fn component_has_reserved(it: &Component, name: &str) -> bool {
        Component::has_reserved(it, name)
    }
    fn component_unsupported(it: &Component) -> &[Unsupported] {
        Component::unsupported(it)
    }
    fn component_imports(it: &Component) -> &[String] {
        Component::imports(it)
    }
    implements!(Error: Clone, Serialize, Display, Debug, std::error::Error, Send, Sync);
    fn error_new(code: ErrorCode, message: impl Into<String>) -> Error {
        Error::new(code, message)
    }
    fn error_with_details(it: Error, details: impl Into<JsonText>) -> Error {
        Error::with_details(it, details)
    }
    fn error_retryable(it: Error) -> Error {
        Error::retryable(it)
    }
    fn error_about(it: Error, subject: impl fmt::Display) -> Error {
        Error::about(it, subject)
    }
    fn error_advise(it: Error, advice: impl fmt::Display) -> Error {
        Error::advise(it, advice)
    }
    fn error_code(it: &Error) -> ErrorCode {
        Error::code(it)
    }
    fn error_message(it: &Error) -> &str {
        Error::message(it)
    }
    fn error_is_retryable(it: &Error) -> bool {
        Error::is_retryable(it)
    }
    fn error_details(it: &Error) -> Option<&JsonText> {
        Error::details(it)
    }
    implements!(Executor: Clone, Copy, Debug, Default, PartialEq, Eq, Send, Sync);
    fn executor_cases(it: Executor) {
        match it {
            Executor::Inline => {}
            Executor::Dedicated(value) => {
                let _: NonZeroUsize = value;
            }
            _ => {}
        }
    }
    implements!(Threads: Send, Sync);
    fn threads_start(name: &str, count: NonZeroUsize) -> Result<Threads> {
        Threads::start(name, count)
    }
    fn threads_spawn<T: Send + 'static>(it: &Threads, work: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        Threads::spawn::<T>(it, work)
    }
    fn threads_handle(it: &Threads) -> &tokio::runtime::Handle {
        Threads::handle(it)
    }
    async fn threads_run<T: Send + 'static>(it: &Threads, work: impl Future<Output = T> + Send + 'static) -> T {
        Threads::run::<T>(it, work).await
    }
    implements!(Imports: Default, Send);
    implements!(HostCall<'static>: Send);
    fn imports_func<P, R>(
        it: &mut Imports,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> R + Send + Sync + 'static,
    ) where
        P: Params,
        R: Results,
    {
        Imports::func::<P, R>(it, interface, function, run)
    }
    fn imports_diagnostic<P>(it: &mut Imports, interface: &str, function: &str, run: fn(HostCall<'_>, P))
    where
        P: ComponentNamedList + Lift + Payload + 'static,
    {
        Imports::diagnostic::<P>(it, interface, function, run)
    }
    fn imports_async_func<P, R, F>(
        it: &mut Imports,
        interface: &str,
        function: &str,
        run: impl Fn(HostCall<'_>, P) -> F + Send + Sync + 'static,
    ) where
        P: Params,
        R: Results,
        F: Future<Output = R> + Send + 'static,
    {
        Imports::async_func::<P, R, F>(it, interface, function, run)
    }
    fn imports_http(
        it: &mut Imports,
        max_body: usize,
        send: fn(
            Arc<Scope>,
            http::Request<Bytes>,
        ) -> Pin<Box<dyn Future<Output = Result<http::Response<Bytes>>> + Send>>,
    ) {
        Imports::http(it, max_body, send)
    }
    fn host_call_scope<'s>(it: &'s HostCall<'_>) -> &'s Arc<Scope> {
        HostCall::scope(it)
    }
    fn host_call_tag<'s>(it: &'s HostCall<'_>) -> Option<&'s Tag> {
        HostCall::tag(it)
    }
    fn host_call_runs_on(it: &HostCall<'_>, worker: &Worker) -> bool {
        HostCall::runs_on(it, worker)
    }
    fn host_call_as_parent(it: &mut HostCall<'_>) -> Parent {
        HostCall::as_parent(it)
    }
    fn host_call_log(it: &mut HostCall<'_>, level: LogLevel, message: &str) {
        HostCall::log(it, level, message)
    }
    fn host_call_report_panic(it: &mut HostCall<'_>, report: &str) {
        HostCall::report_panic(it, report)
    }
    implements!(Limits: Clone, Copy, Debug, PartialEq, Eq, Default, Send, Sync);
    fn limits_fields(it: &Limits) {
        let _: &u64 = &it.fuel;
        let _: &Duration = &it.timeout;
        let _: &u64 = &it.memory;
    }
    implements!(Bounds: Clone, Copy, Debug, PartialEq, Eq, Default, Send, Sync);
    fn bounds_fields(it: &Bounds) {
        let _: &u32 = &it.instances;
        let _: &u32 = &it.worker_instances;
        let _: &u32 = &it.tenant_instances;
        let _: &u64 = &it.tenant_memory;
        let _: &u32 = &it.tenant_calls;
        let _: &u64 = &it.start_fuel;
        let _: &usize = &it.input;
        let _: &usize = &it.output;
        let _: &usize = &it.logs;
        let _: &usize = &it.waiting_calls;
        let _: &usize = &it.waiting_bytes;
        let _: &usize = &it.finished_calls;
        let _: &usize = &it.component;
    }
    fn limits_new(fuel: u64, timeout: Duration, memory: u64) -> Limits {
        Limits::new(fuel, timeout, memory)
    }
    implements!(Operation: Debug, Display, Send, Sync);
    implements!(Unsupported: Clone, Debug, Serialize, Send, Sync);
    fn unsupported_fields(it: &Unsupported) {
        let _: &String = &it.name;
        let _: &String = &it.reason;
    }
    fn operation_name(it: &Operation) -> &str {
        Operation::name(it)
    }
    fn operation_wit_name(it: &Operation) -> &str {
        Operation::wit_name(it)
    }
    fn operation_description(it: &Operation) -> Option<&str> {
        Operation::description(it)
    }
    fn operation_input_schema(it: &Operation) -> serde_json::Value {
        Operation::input_schema(it)
    }
    fn operation_output_schema(it: &Operation) -> serde_json::Value {
        Operation::output_schema(it)
    }
    fn operation_error_schema(it: &Operation) -> Option<serde_json::Value> {
        Operation::error_schema(it)
    }
    implements!(Receipt: Clone, Debug, Default, Serialize, Send, Sync);
    fn receipt_fields(it: &Receipt) {
        let _: &u64 = &it.fuel;
        let _: &u64 = &it.start_fuel;
        let _: &u64 = &it.wall_us;
        let _: &u64 = &it.queue_us;
        let _: &u64 = &it.peak_memory;
        let _: &HostCalls = &it.host_calls;
        let _: &bool = &it.cold;
        let _: &Vec<LogEntry> = &it.logs;
        let _: &bool = &it.logs_cut;
    }
    implements!(HostCalls: Clone, Debug, Default, Serialize, Send, Sync);
    implements!(LogEntry: Clone, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn log_entry_fields(it: &LogEntry) {
        let _: &LogLevel = &it.level;
        let _: &String = &it.message;
    }
    implements!(LogLevel: Clone, Copy, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn log_level_cases(it: LogLevel) {
        match it {
            LogLevel::Trace => {}
            LogLevel::Debug => {}
            LogLevel::Info => {}
            LogLevel::Warn => {}
            LogLevel::Error => {}
            LogLevel::Stdout => {}
            LogLevel::Stderr => {}
            _ => {}
        }
    }
    fn receipt_recording(it: &Receipt) -> Option<&Recording> {
        Receipt::recording(it)
    }
    fn receipt_samples(it: &Receipt) -> &[Sample] {
        Receipt::samples(it)
    }
    fn host_calls_get(it: &HostCalls, name: &str) -> u64 {
        HostCalls::get(it, name)
    }
    fn host_calls_iter(it: &HostCalls) -> impl Iterator<Item = (&str, u64)> {
        HostCalls::iter(it)
    }
    implements!(Runtime: Clone, Send, Sync);
    implements!(RuntimeBuilder: Default, Send);
    fn runtime_builder_fields(it: &RuntimeBuilder) {
        let _: &Bounds = &it.bounds;
        let _: &Executor = &it.executor;
        let _: &Option<PathBuf> = &it.cache;
        let _: &Option<Compiler> = &it.compiler;
        let _: &Imports = &it.imports;
        let _: &Option<&'static str> = &it.reserved;
        let _: &Option<usize> = &it.recording;
        let _: &bool = &it.sampling;
    }
    async fn runtime_load(it: &Runtime, source: Vec<u8>) -> Result<Component> {
        Runtime::load(it, source).await
    }
    fn runtime_bounds(it: &Runtime) -> &Bounds {
        Runtime::bounds(it)
    }
    fn runtime_builder_build(it: RuntimeBuilder) -> Result<Runtime> {
        RuntimeBuilder::build(it)
    }
    implements!(CallState: Clone, Copy, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn call_state_cases(it: CallState) {
        match it {
            CallState::Queued => {}
            CallState::Running => {}
            CallState::Succeeded => {}
            CallState::Failed => {}
            CallState::Cancelled => {}
            CallState::Unknown => {}
        }
    }
    implements!(Scope: Send, Sync);
    implements!(Ticket: Send, Sync);
    fn scope_new(runtime: &Runtime, data: impl Any + Send + Sync) -> Arc<Scope> {
        Scope::new(runtime, data)
    }
    fn scope_data<T: Any>(it: &Scope) -> Option<&T> {
        Scope::data::<T>(it)
    }
    fn scope_ticket(it: &Arc<Scope>, id: &str) -> Result<Ticket> {
        Scope::ticket(it, id)
    }
    fn scope_status(it: &Scope, id: &str) -> CallState {
        Scope::status(it, id)
    }
    fn scope_cancel(it: &Scope, id: &str) -> CallState {
        Scope::cancel(it, id)
    }
    fn scope_close(it: &Scope) {
        Scope::close(it)
    }
    async fn scope_closed(it: &Scope) {
        Scope::closed(it).await
    }
    fn scope_is_closed(it: &Scope) -> bool {
        Scope::is_closed(it)
    }
    fn ticket_fail(it: Ticket) {
        Ticket::fail(it)
    }
    implements!(Recording: Clone, Debug, Send, Sync);
    fn recording_to_bytes(it: &Recording) -> Result<Vec<u8>> {
        Recording::to_bytes(it)
    }
    implements!(Replay: Debug, Send, Sync);
    fn replay_fields(it: &Replay) {
        let _: &Outcome<Vec<u8>> = &it.outcome;
        let _: &u64 = &it.recorded_fuel;
        let _: &Option<String> = &it.divergence;
    }
    async fn runtime_replay(
        it: &Runtime,
        recording: Vec<u8>,
        changed: Option<Component>,
        ceilings: Limits,
    ) -> Result<Replay> {
        Runtime::replay(it, recording, changed, ceilings).await
    }
    implements!(Sample: Clone, Debug, Send, Sync);
    fn sample_fields(it: &Sample) {
        let _: &Vec<String> = &it.stack;
        let _: &Option<String> = &it.host_call;
        let _: &Duration = &it.time;
    }
    implements!(JsonText: Clone, Debug, From<serde_json::Value>, Serialize, DeserializeOwned, Send, Sync);
    fn json_text_parse(text: &str) -> serde_json::Result<JsonText> {
        JsonText::parse(text)
    }
    fn json_text_as_str(it: &JsonText) -> &str {
        JsonText::as_str(it)
    }
    fn json_text_decode<'a, T: Deserialize<'a>>(it: &'a JsonText) -> serde_json::Result<T> {
        JsonText::decode::<T>(it)
    }
    implements!(Format: Clone, Copy, Debug, PartialEq, Eq, Send, Sync);
    fn format_cases(it: Format) {
        match it {
            Format::Json => {}
            Format::Cbor => {}
            _ => {}
        }
    }
    implements!(Lifecycle: Clone, Copy, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn lifecycle_cases(it: Lifecycle) {
        match it {
            Lifecycle::Started => {}
            Lifecycle::Stopped { reason } => {
                let _: (StopReason,) = (reason,);
            }
            Lifecycle::BackingOff { retry_after_ms } => {
                let _: (u64,) = (retry_after_ms,);
            }
            _ => {}
        }
    }
    implements!(StopReason: Clone, Copy, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn stop_reason_cases(it: StopReason) {
        match it {
            StopReason::Finished => {}
            StopReason::Evicted => {}
            StopReason::Recycled => {}
            StopReason::Cancelled => {}
            StopReason::Limit => {}
            StopReason::Crashed => {}
            _ => {}
        }
    }
    implements!(Mode: Clone, Copy, Debug, Default, PartialEq, Eq, Send, Sync);
    fn mode_cases(it: Mode) {
        match it {
            Mode::Resident => {}
            Mode::Pooled(value) => {
                let _: NonZeroU32 = value;
            }
            Mode::Fresh(value) => {
                let _: NonZeroU32 = value;
            }
        }
    }
    implements!(Recycle: Clone, Copy, Debug, Default, Send, Sync);
    fn recycle_fields(it: &Recycle) {
        let _: &Option<u64> = &it.calls;
        let _: &Option<u64> = &it.memory;
    }
    fn recycle_literal(it: Recycle) -> Recycle {
        Recycle { calls: it.calls, memory: it.memory }
    }
    implements!(Worker: Send, Sync);
    fn worker_new(
        component: &Component,
        pair: (Mode, Recycle),
        tenancy: Tenancy,
        listener: impl Fn(Lifecycle) + Send + Sync + 'static,
        observer: impl Fn(&Ended<'_>) + Send + Sync + 'static,
    ) -> Worker {
        Worker::new(component, pair, tenancy, listener, observer)
    }
    fn worker_call<'a>(it: &'a Worker, scope: &'a Arc<Scope>, operation: &'a str, limits: Limits) -> Call<'a> {
        Worker::call(it, scope, operation, limits)
    }
    fn worker_load(it: &Worker) -> (usize, usize) {
        Worker::load(it)
    }
    implements!(Parent: Send, Sync);
    fn parent_adopt_logs(it: &Parent, child: &Receipt) {
        Parent::adopt_logs(it, child)
    }
    implements!(Tenancy: Clone, Default, Send, Sync);
    const _: &str = ENGINE;
    const _: fn(Tag) -> Arc<dyn Any + Send + Sync> = |it| it;
    const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |it| it;
    const _: &[ErrorCode] = ErrorCode::ALL;
    const _: &[ErrorCode] = &[
        ErrorCode::FuelExhausted,
        ErrorCode::Timeout,
        ErrorCode::MemoryExceeded,
        ErrorCode::PayloadTooLarge,
        ErrorCode::Busy,
        ErrorCode::Cancelled,
        ErrorCode::Crashed,
        ErrorCode::Unavailable,
        ErrorCode::OperationUnknown,
        ErrorCode::InputInvalid,
        ErrorCode::WorkerRequestFailed,
        ErrorCode::PolicyDenied,
        ErrorCode::DependencyMissing,
        ErrorCode::PackageInvalid,
        ErrorCode::InvalidRequest,
        ErrorCode::SessionExpired,
        ErrorCode::PermissionDenied,
        ErrorCode::KvItemTooLarge,
        ErrorCode::KvTotalQuotaExceeded,
        ErrorCode::BlobItemTooLarge,
        ErrorCode::BlobTotalQuotaExceeded,
        ErrorCode::StorageQuotaExceeded,
        ErrorCode::RateLimited,
        ErrorCode::BridgeTimeout,
        ErrorCode::ExternalOpenFailed,
        ErrorCode::ContextTooLarge,
        ErrorCode::NotActive,
        ErrorCode::SnapshotNotUpdated,
        ErrorCode::TriggerBusy,
        ErrorCode::CaptureFailed,
        ErrorCode::RequestFailed,
    ];
    const _: (fn(ErrorCode) -> &'static str, fn(ErrorCode) -> bool) = (ErrorCode::as_str, ErrorCode::is_retryable);
    implements!(ErrorCode: Copy, Debug, Display, Eq, Hash, Serialize, Send, Sync);
    implements!((String, Vec<u8>, Option<u64>, std::result::Result<bool, char>): Params, Results);
    fn guess<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        nearest(given, candidates)
    }
    async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        blocking(work).await
    }
    struct Own;
    impl Payload for Own {
        fn size(&self) -> usize {
            0
        }
    }
}

mod host {
    use tokio::io::AsyncRead;
    use tokio::sync::broadcast;
    use witcell::wasmtime::component::{ComponentNamedList, Lift, Lower};
    use witcell::*;

    use super::*;

    const _: fn(witcell_runtime::Bounds) -> Bounds = |it| it;
    const _: fn(witcell_runtime::CallState) -> CallState = |it| it;
    const _: fn(witcell_runtime::Compiler) -> Compiler = |it| it;
    const _: fn(witcell_runtime::Error) -> Error = |it| it;
    const _: fn(witcell_runtime::ErrorCode) -> ErrorCode = |it| it;
    const _: fn(witcell_runtime::Executor) -> Executor = |it| it;
    const _: fn(witcell_runtime::Format) -> Format = |it| it;
    const _: fn(witcell_runtime::HostCalls) -> HostCalls = |it| it;
    const _: fn(witcell_runtime::JsonText) -> JsonText = |it| it;
    const _: fn(witcell_runtime::Lifecycle) -> Lifecycle = |it| it;
    const _: fn(witcell_runtime::Limits) -> Limits = |it| it;
    const _: fn(witcell_runtime::LogEntry) -> LogEntry = |it| it;
    const _: fn(witcell_runtime::LogLevel) -> LogLevel = |it| it;
    const _: fn(witcell_runtime::Operation) -> Operation = |it| it;
    const _: fn(witcell_runtime::Outcome<u8>) -> Outcome<u8> = |it| it;
    const _: fn(witcell_runtime::Receipt) -> Receipt = |it| it;
    const _: fn(witcell_runtime::Recording) -> Recording = |it| it;
    const _: fn(witcell_runtime::Replay) -> Replay = |it| it;
    const _: fn(witcell_runtime::Result<u8>) -> Result<u8> = |it| it;
    const _: fn(witcell_runtime::Sample) -> Sample = |it| it;
    const _: fn(witcell_runtime::StopReason) -> StopReason = |it| it;
    const _: fn(witcell_runtime::Unsupported) -> Unsupported = |it| it;
    const _: &str = ENGINE;
    implements!(AuditEntry: Clone, Debug, PartialEq, Serialize, Send, Sync);
    fn audit_entry_fields(it: &AuditEntry) {
        let _: &i64 = &it.id;
        let _: &String = &it.time;
        let _: &String = &it.plugin_id;
        let _: &bool = &it.installed;
        let _: &String = &it.instance_id;
        let _: &Option<String> = &it.run_id;
        let _: &String = &it.operation;
        let _: &Option<Risk> = &it.risk;
        let _: &String = &it.outcome;
        let _: &Value = &it.subject;
        let _: &i64 = &it.duration_us;
    }
    implements!(AuditQuery: Clone, Debug, Default, Send, Sync);
    fn audit_query_fields(it: &AuditQuery) {
        let _: &Option<String> = &it.plugin_id;
        let _: &Option<String> = &it.run_id;
        let _: &Option<i64> = &it.before;
        let _: &Option<usize> = &it.limit;
    }
    async fn host_audit(it: &Host, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        Host::audit(it, query).await
    }
    async fn host_flush(it: &Host) {
        Host::flush(it).await
    }
    implements!(Binding: Clone, Debug, PartialEq, Eq, Serialize, Display, Send, Sync);
    fn binding_fields(it: &Binding) {
        let _: &bool = &it.bound;
        let _: &Vec<Condition> = &it.missing;
    }
    implements!(Condition: Clone, Copy, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn condition_cases(it: Condition) {
        match it {
            Condition::Workspace => {}
            Condition::Skill => {}
            Condition::Permission => {}
            Condition::Snapshot => {}
            _ => {}
        }
    }
    implements!(Capture: Clone, Debug, Serialize, Send, Sync);
    fn capture_fields(it: &Capture) {
        let _: &String = &it.provider_id;
        let _: &Blob = &it.blob;
        let _: &u32 = &it.width;
        let _: &u32 = &it.height;
    }
    fn capture_png(it: &Capture) -> &[u8] {
        Capture::png(it)
    }
    implements!(Skill: Debug, Default, Send, Sync);
    fn skill_name(it: &Skill) -> &str {
        Skill::name(it)
    }
    fn skill_description(it: &Skill) -> Option<&str> {
        Skill::description(it)
    }
    fn skill_allows(it: &Skill, tool: AgentTool) -> bool {
        Skill::allows(it, tool)
    }
    fn skill_instructions(it: &Skill) -> String {
        Skill::instructions(it)
    }
    implements!(AgentTool: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeserializeOwned, Serialize, Send, Sync);
    fn agent_tool_cases(it: AgentTool) {
        match it {
            AgentTool::Workspace => {}
            AgentTool::Worker => {}
            _ => {}
        }
    }
    fn agent_tool_name(it: AgentTool) -> &'static str {
        AgentTool::name(it)
    }
    fn agent_tool_description(it: AgentTool) -> &'static str {
        AgentTool::description(it)
    }
    fn agent_tool_input_schema(it: AgentTool) -> Value {
        AgentTool::input_schema(it)
    }
    implements!(Trigger: Clone, Debug, Serialize, Send, Sync);
    fn trigger_fields(it: &Trigger) {
        let _: &String = &it.plugin_id;
        let _: &String = &it.instance_id;
        let _: &String = &it.message;
        let _: &Option<Capture> = &it.capture;
    }
    implements!(Ask: Clone, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn ask_fields(it: &Ask) {
        let _: &String = &it.grant;
        let _: &bool = &it.required;
        let _: &String = &it.meaning;
        let _: &Option<Risk> = &it.risk;
        let _: &bool = &it.carries_endpoint;
    }
    async fn host_export(it: &Host, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        Host::export(it, file).await
    }
    async fn host_import(it: &Host, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        Host::import(it, file).await
    }
    implements!(HostBuilder: Send);
    fn host_builder_limits(it: HostBuilder, limits: Limits) -> HostBuilder {
        HostBuilder::limits(it, limits)
    }
    fn host_builder_ceilings(it: HostBuilder, ceilings: Limits) -> HostBuilder {
        HostBuilder::ceilings(it, ceilings)
    }
    fn host_builder_override_limits(
        it: HostBuilder,
        fuel: Option<u64>,
        timeout: Option<Duration>,
        memory: Option<u64>,
    ) -> HostBuilder {
        HostBuilder::override_limits(it, fuel, timeout, memory)
    }
    fn host_builder_bounds(it: HostBuilder, bounds: Bounds) -> HostBuilder {
        HostBuilder::bounds(it, bounds)
    }
    fn host_builder_quotas(it: HostBuilder, quotas: Quotas) -> HostBuilder {
        HostBuilder::quotas(it, quotas)
    }
    fn host_builder_executor(it: HostBuilder, executor: Executor) -> HostBuilder {
        HostBuilder::executor(it, executor)
    }
    fn host_builder_compiler(it: HostBuilder, compiler: Compiler) -> HostBuilder {
        HostBuilder::compiler(it, compiler)
    }
    fn host_builder_cache(it: HostBuilder, folder: impl Into<PathBuf>) -> HostBuilder {
        HostBuilder::cache(it, folder)
    }
    fn host_builder_store(it: HostBuilder, url: impl Into<String>) -> HostBuilder {
        HostBuilder::store(it, url)
    }
    fn host_builder_blobs(it: HostBuilder, url: impl Into<String>) -> HostBuilder {
        HostBuilder::blobs(it, url)
    }
    fn host_builder_answer_nodes(
        it: HostBuilder,
        answer: impl Fn(&str, &str) -> Option<String> + Send + Sync + 'static,
    ) -> HostBuilder {
        HostBuilder::answer_nodes(it, answer)
    }
    fn host_builder_record(it: HostBuilder, max_bytes: usize) -> HostBuilder {
        HostBuilder::record(it, max_bytes)
    }
    fn host_builder_sample(it: HostBuilder) -> HostBuilder {
        HostBuilder::sample(it)
    }
    fn host_builder_answer_fetches<F>(
        it: HostBuilder,
        answer: impl Fn(http::Request<Vec<u8>>) -> F + Send + Sync + 'static,
    ) -> HostBuilder
    where
        F: Future<Output = Result<http::Response<Vec<u8>>>> + Send + 'static,
    {
        HostBuilder::answer_fetches::<F>(it, answer)
    }
    fn host_builder_allow_addresses(
        it: HostBuilder,
        allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static,
    ) -> HostBuilder {
        HostBuilder::allow_addresses(it, allows)
    }
    fn host_builder_root_certificate(it: HostBuilder, der: Vec<u8>) -> HostBuilder {
        HostBuilder::root_certificate(it, der)
    }
    fn host_builder_grant_hint(it: HostBuilder, hint: fn(&str, Option<&str>) -> String) -> HostBuilder {
        HostBuilder::grant_hint(it, hint)
    }
    fn host_builder_on_call(it: HostBuilder, observe: impl Fn(&EndedCall<'_>) + Send + Sync + 'static) -> HostBuilder {
        HostBuilder::on_call(it, observe)
    }
    fn host_builder_service<F>(
        it: HostBuilder,
        id: &str,
        permission: &str,
        serve: impl Fn(Caller, String, JsonText) -> F + Send + Sync + 'static,
    ) -> HostBuilder
    where
        F: Future<Output = Result<JsonText>> + Send + 'static,
    {
        HostBuilder::service::<F>(it, id, permission, serve)
    }
    fn host_builder_workspace_handler<F>(
        it: HostBuilder,
        id: &str,
        serve: impl Fn(Caller, Value) -> F + Send + Sync + 'static,
    ) -> HostBuilder
    where
        F: Future<Output = Result<Value, WorkspaceError>> + Send + 'static,
    {
        HostBuilder::workspace_handler::<F>(it, id, serve)
    }
    fn host_builder_workspace_operation<F>(
        it: HostBuilder,
        operation: WorkspaceOperation,
        serve: impl Fn(Caller, Value) -> F + Send + Sync + 'static,
    ) -> HostBuilder
    where
        F: Future<Output = Result<Value, WorkspaceError>> + Send + 'static,
    {
        HostBuilder::workspace_operation::<F>(it, operation, serve)
    }
    fn host_builder_permission(it: HostBuilder, name: impl Into<String>) -> HostBuilder {
        HostBuilder::permission(it, name)
    }
    fn host_builder_import<P, R, F>(
        it: HostBuilder,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> F + Send + Sync + 'static,
    ) -> HostBuilder
    where
        P: Params,
        R: Results,
        F: Future<Output = R> + Send + 'static,
    {
        HostBuilder::import::<P, R, F>(it, interface, function, run)
    }
    fn host_builder_import_sync<P: Params, R: Results>(
        it: HostBuilder,
        interface: &str,
        function: &str,
        run: impl Fn(Caller, P) -> R + Send + Sync + 'static,
    ) -> HostBuilder {
        HostBuilder::import_sync::<P, R>(it, interface, function, run)
    }
    async fn host_builder_build(it: HostBuilder) -> Result<Host> {
        HostBuilder::build(it).await
    }
    implements!(Call<'static>: Send, Sync);
    fn call_worker<'a>(it: Call<'a>, id: &'a str) -> Call<'a> {
        Call::worker(it, id)
    }
    fn call_policy<'a>(it: Call<'a>, name: &'a str) -> Call<'a> {
        Call::policy(it, name)
    }
    fn call_request_id<'a>(it: Call<'a>, id: &'a str) -> Call<'a> {
        Call::request_id(it, id)
    }
    fn call_run<'a>(it: Call<'a>, run: &'a Run) -> Call<'a> {
        Call::run(it, run)
    }
    fn call_fuel<'a>(it: Call<'a>, fuel: u64) -> Call<'a> {
        Call::fuel(it, fuel)
    }
    fn call_timeout<'a>(it: Call<'a>, timeout: Duration) -> Call<'a> {
        Call::timeout(it, timeout)
    }
    fn call_memory<'a>(it: Call<'a>, bytes: u64) -> Call<'a> {
        Call::memory(it, bytes)
    }
    fn call_value<'a>(it: Call<'a>, input: &Value) -> impl Future<Output = Outcome<Value>> + Send + use<'a> {
        Call::value(it, input)
    }
    fn call_json<'a>(it: Call<'a>, input: &'a [u8]) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        Call::json(it, input)
    }
    fn call_cbor<'a>(it: Call<'a>, input: &'a [u8]) -> impl Future<Output = Outcome<Vec<u8>>> + Send + 'a {
        Call::cbor(it, input)
    }
    fn call_typed<'a, P, R>(it: Call<'a>, params: P) -> impl Future<Output = Outcome<R>> + Send + 'a
    where
        P: ComponentNamedList + Lower + Payload + 'static,
        R: ComponentNamedList + Lift + 'static,
    {
        Call::typed::<P, R>(it, params)
    }
    implements!(Caller: Send, Sync);
    fn caller_plugin_id(it: &Caller) -> &str {
        Caller::plugin_id(it)
    }
    fn caller_tenant(it: &Caller) -> &str {
        Caller::tenant(it)
    }
    fn caller_session_id(it: &Caller) -> &str {
        Caller::session_id(it)
    }
    fn caller_run_id(it: &Caller) -> Option<&str> {
        Caller::run_id(it)
    }
    fn caller_require(it: &Caller, permission: &str) -> Result<()> {
        Caller::require(it, permission)
    }
    implements!(Blob: Clone, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn blob_fields(it: &Blob) {
        let _: &String = &it.blob_id;
        let _: &String = &it.reference;
        let _: &u64 = &it.size;
        let _: &String = &it.media_type;
        let _: &Option<String> = &it.filename;
    }
    implements!(Consent: Clone, Default, Send, Sync);
    fn consent_grant(it: Consent, grant: impl AsRef<str>) -> Consent {
        Consent::grant(it, grant)
    }
    fn consent_required(it: Consent) -> Consent {
        Consent::required(it)
    }
    fn consent_all(it: Consent) -> Consent {
        Consent::all(it)
    }
    fn consent_config(it: Consent, key: impl Into<String>, value: impl Into<Value>) -> Consent {
        Consent::config(it, key, value)
    }
    fn consent_secret(it: Consent, name: impl Into<String>, value: impl Into<String>) -> Consent {
        Consent::secret(it, name, value)
    }
    implements!(Bridge: Send, Sync);
    fn session_builder_bridge(it: SessionBuilder, format: Format) -> Result<(Bridge, Outgoing)> {
        SessionBuilder::bridge(it, format)
    }
    fn session_builder_trusted_bridge(it: SessionBuilder, format: Format) -> Result<(Bridge, Outgoing)> {
        SessionBuilder::trusted_bridge(it, format)
    }
    fn session_builder_web_bridge(it: SessionBuilder, address: impl Into<String>) -> Result<(Bridge, Outgoing)> {
        SessionBuilder::web_bridge(it, address)
    }
    fn bridge_session(it: &Bridge) -> &Session {
        Bridge::session(it)
    }
    fn bridge_receive(it: &Bridge, frame: &[u8]) {
        Bridge::receive(it, frame)
    }
    const _: usize = Bridge::MAX_FRAME;
    implements!(Outgoing: Send, Sync);
    fn outgoing_has_overflowed(it: &Outgoing) -> bool {
        Outgoing::has_overflowed(it)
    }
    async fn outgoing_next(it: &mut Outgoing) -> Option<Vec<u8>> {
        Outgoing::next(it).await
    }
    implements!(Host: Clone, Send, Sync);
    async fn host_open(home: impl Into<PathBuf>) -> Result<Host> {
        Host::open(home).await
    }
    fn host_builder(home: impl Into<PathBuf>) -> HostBuilder {
        Host::builder(home)
    }
    fn host_tenant(it: &Host, id: &str) -> Result<Host> {
        Host::tenant(it, id)
    }
    fn host_load(it: &Host, path: impl Into<PathBuf>) -> Load {
        Host::load(it, path)
    }
    async fn host_ask_nodes(it: &Host, question: &str) -> Result<Vec<String>> {
        Host::ask_nodes(it, question).await
    }
    async fn host_check_ready(it: &Host) -> Result<()> {
        Host::check_ready(it).await
    }
    async fn host_replay(it: &Host, recording: Vec<u8>, changed: Option<&Worker>) -> Result<Replay> {
        Host::replay(it, recording, changed).await
    }
    async fn host_check(it: &Host, package: &Package) -> Result<Vec<String>> {
        Host::check(it, package).await
    }
    implements!(Installation: Clone, Debug, PartialEq, Serialize, Send, Sync);
    fn installation_fields(it: &Installation) {
        let _: &String = &it.id;
        let _: &String = &it.version;
        let _: &String = &it.name;
        let _: &String = &it.digest;
        let _: &Option<String> = &it.signer;
        let _: &bool = &it.enabled;
        let _: &Vec<String> = &it.grants;
        let _: &Vec<String> = &it.not_granted;
        let _: &BTreeMap<String, String> = &it.providers;
        let _: &BTreeMap<String, serde_json::Value> = &it.config;
        let _: &BTreeMap<String, bool> = &it.secrets;
    }
    async fn host_install(it: &Host, package: &Package, consent: Consent) -> Result<Installation> {
        Host::install(it, package, consent).await
    }
    async fn host_upgrade(it: &Host, package: &Package, consent: Consent) -> Result<Installation> {
        Host::upgrade(it, package, consent).await
    }
    async fn host_asks(it: &Host, package: &Package) -> Result<Vec<Ask>> {
        Host::asks(it, package).await
    }
    async fn host_plugin(it: &Host, id: &str) -> Result<Plugin> {
        Host::plugin(it, id).await
    }
    async fn host_installation(it: &Host, id: &str) -> Result<Option<Installation>> {
        Host::installation(it, id).await
    }
    async fn host_installations(it: &Host) -> Result<Vec<Installation>> {
        Host::installations(it).await
    }
    async fn host_grant(it: &Host, id: &str, consent: Consent) -> Result<Installation> {
        Host::grant(it, id, consent).await
    }
    async fn host_revoke(it: &Host, id: &str, grants: &[impl AsRef<str> + Sync]) -> Result<Installation> {
        Host::revoke(it, id, grants).await
    }
    async fn host_enable(it: &Host, id: &str) -> Result<Installation> {
        Host::enable(it, id).await
    }
    async fn host_disable(it: &Host, id: &str) -> Result<Installation> {
        Host::disable(it, id).await
    }
    async fn host_uninstall(it: &Host, id: &str) -> Result<()> {
        Host::uninstall(it, id).await
    }
    async fn host_purge(it: &Host, id: &str) -> Result<()> {
        Host::purge(it, id).await
    }
    implements!(Load: IntoFuture, Send, Sync);
    fn load_grant(it: Load, grant: impl AsRef<str>) -> Load {
        Load::grant(it, grant)
    }
    fn load_grant_all(it: Load) -> Load {
        Load::grant_all(it)
    }
    fn load_consent(it: Load, consent: Consent) -> Load {
        Load::consent(it, consent)
    }
    fn load_package(it: Load, package: Package) -> Load {
        Load::package(it, package)
    }
    implements!(Workspace: Debug, DeserializeOwned, Send, Sync);
    fn workspace_fields(it: &Workspace) {
        let _: &String = &it.id;
    }
    implements!(Placement: Clone, Copy, Debug, Default, PartialEq, Eq, DeserializeOwned, Serialize, FromStr, Send, Sync);
    fn placement_cases(it: Placement) {
        match it {
            Placement::ReplaceFiles => {}
            Placement::ReplaceEditor => {}
            Placement::ReplaceBoth => {}
            _ => {}
        }
    }
    implements!(Manifest: Debug, Default, Send, Sync);
    fn manifest_fields(it: &Manifest) {
        let _: &String = &it.id;
        let _: &String = &it.version;
        let _: &String = &it.name;
        let _: &Permissions = &it.permissions;
        let _: &BTreeMap<String, SecretSpec> = &it.secrets;
        let _: &BTreeMap<String, WorkerSpec> = &it.workers;
        let _: &Vec<Workspace> = &it.workspaces;
    }
    implements!(Permissions: Debug, Default, DeserializeOwned, Serialize, Send, Sync);
    fn permissions_fields(it: &Permissions) {
        let _: &Vec<String> = &it.required;
        let _: &Vec<String> = &it.optional;
        let _: &Vec<String> = &it.hosts;
        let _: &Vec<String> = &it.workspace_operations;
    }
    fn manifest_locales(it: &Manifest) -> impl Iterator<Item = &str> {
        Manifest::locales(it)
    }
    fn manifest_read(folder: impl AsRef<Path>) -> Result<Manifest> {
        Manifest::read(folder)
    }
    implements!(SecretSpec: Debug, DeserializeOwned, Send, Sync);
    fn secret_spec_fields(it: &SecretSpec) {
        let _: &String = &it.origin;
        let _: &String = &it.header;
    }
    implements!(WorkerSpec: Debug, Default, DeserializeOwned, Send, Sync);
    fn worker_spec_fields(it: &WorkerSpec) {
        let _: &String = &it.component;
        let _: &Option<String> = &it.source;
    }
    implements!(Package: Clone, Send, Sync);
    fn package_read(path: impl AsRef<Path>) -> Result<Package> {
        Package::read(path)
    }
    fn package_from_archive(bytes: &[u8]) -> Result<Package> {
        Package::from_archive(bytes)
    }
    fn package_manifest(it: &Package) -> &Manifest {
        Package::manifest(it)
    }
    fn package_digest(it: &Package) -> String {
        Package::digest(it)
    }
    fn package_signer(it: &Package) -> Option<&str> {
        Package::signer(it)
    }
    fn package_to_archive(it: &Package, key: Option<&SigningKey>) -> Vec<u8> {
        Package::to_archive(it, key)
    }
    implements!(SigningKey: Send, Sync);
    fn signing_key_generate() -> SigningKey {
        SigningKey::generate()
    }
    fn signing_key_from_pem(pem: &str) -> Result<SigningKey> {
        SigningKey::from_pem(pem)
    }
    fn signing_key_to_pem(it: &SigningKey) -> String {
        SigningKey::to_pem(it)
    }
    fn signing_key_signer(it: &SigningKey) -> String {
        SigningKey::signer(it)
    }
    implements!(Plugin: Clone, Send, Sync);
    implements!(LifecycleEvent: Clone, Debug, PartialEq, Eq, Serialize, Send, Sync);
    fn lifecycle_event_fields(it: &LifecycleEvent) {
        let _: &String = &it.worker_id;
        let _: &Lifecycle = &it.change;
    }
    fn plugin_manifest(it: &Plugin) -> &Manifest {
        Plugin::manifest(it)
    }
    fn plugin_asks(it: &Plugin) -> Vec<Ask> {
        Plugin::asks(it)
    }
    fn plugin_grants(it: &Plugin) -> Vec<String> {
        Plugin::grants(it)
    }
    fn plugin_skill(it: &Plugin) -> Option<&Skill> {
        Plugin::skill(it)
    }
    fn plugin_workers(it: &Plugin) -> &[Worker] {
        Plugin::workers(it)
    }
    fn plugin_connect(it: &Plugin) -> Session {
        Plugin::connect(it)
    }
    fn plugin_session(it: &Plugin) -> SessionBuilder {
        Plugin::session(it)
    }
    fn plugin_lifecycle(it: &Plugin) -> broadcast::Receiver<LifecycleEvent> {
        Plugin::lifecycle(it)
    }
    implements!(Quotas: Clone, Copy, Debug, PartialEq, Eq, Default, Send, Sync);
    fn quotas_fields(it: &Quotas) {
        let _: &u64 = &it.kv_key;
        let _: &u64 = &it.kv_value;
        let _: &u64 = &it.kv_total;
        let _: &u64 = &it.blob;
        let _: &u64 = &it.blob_total;
        let _: &u64 = &it.blob_count;
        let _: &usize = &it.fetch_body;
        let _: &usize = &it.fetch_redirects;
        let _: &Duration = &it.fetch_timeout;
        let _: &u32 = &it.frame_rate;
        let _: &u64 = &it.snapshot;
        let _: &u32 = &it.publish_rate;
        let _: &u32 = &it.trigger_rate;
        let _: &Duration = &it.workspace_timeout;
        let _: &u64 = &it.audit_rows;
        let _: &usize = &it.unread_frames;
        let _: &u64 = &it.workspace_records;
        let _: &u64 = &it.knowledge_total;
        let _: &u64 = &it.skills_total;
    }
    implements!(SessionBuilder: Send, Sync);
    fn session_builder_workspace(it: SessionBuilder, id: impl Into<String>) -> SessionBuilder {
        SessionBuilder::workspace(it, id)
    }
    fn session_builder_placement(it: SessionBuilder, placement: Placement) -> SessionBuilder {
        SessionBuilder::placement(it, placement)
    }
    fn session_builder_theme(it: SessionBuilder, theme: Theme) -> SessionBuilder {
        SessionBuilder::theme(it, theme)
    }
    fn session_builder_locale(it: SessionBuilder, locale: impl Into<String>) -> SessionBuilder {
        SessionBuilder::locale(it, locale)
    }
    fn session_builder_user(
        it: SessionBuilder,
        user_id: impl Into<String>,
        device_id: impl Into<String>,
    ) -> SessionBuilder {
        SessionBuilder::user(it, user_id, device_id)
    }
    fn session_builder_shell(it: SessionBuilder, shell: Arc<dyn Shell>) -> SessionBuilder {
        SessionBuilder::shell(it, shell)
    }
    fn session_builder_agent(it: SessionBuilder, agent: Arc<dyn Agent>) -> SessionBuilder {
        SessionBuilder::agent(it, agent)
    }
    fn session_builder_open(it: SessionBuilder) -> Result<Session> {
        SessionBuilder::open(it)
    }
    implements!(Session: Clone, Send, Sync);
    implements!(Theme: Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned, Send, Sync);
    fn theme_cases(it: Theme) {
        match it {
            Theme::Light => {}
            Theme::Dark => {}
        }
    }
    fn session_id(it: &Session) -> &str {
        Session::id(it)
    }
    fn session_title(it: &Session) -> String {
        Session::title(it)
    }
    fn session_call<'a>(it: &'a Session, operation: &'a str) -> Call<'a> {
        Session::call(it, operation)
    }
    fn session_status(it: &Session, request_id: &str) -> CallState {
        Session::status(it, request_id)
    }
    fn session_cancel(it: &Session, request_id: &str) -> CallState {
        Session::cancel(it, request_id)
    }
    fn session_set_theme(it: &Session, theme: Theme) {
        Session::set_theme(it, theme)
    }
    fn session_set_locale(it: &Session, locale: &str) {
        Session::set_locale(it, locale)
    }
    fn session_set_focus(it: &Session, focused: bool) {
        Session::set_focus(it, focused)
    }
    fn session_set_placement(it: &Session, placement: Placement) -> Result<()> {
        Session::set_placement(it, placement)
    }
    async fn session_drop_files(it: &Session, files: Vec<File>) -> Result<Vec<Blob>> {
        Session::drop_files(it, files).await
    }
    fn session_binding(it: &Session) -> Binding {
        Session::binding(it)
    }
    async fn session_use_tool(it: &Session, tool: AgentTool, arguments: &JsonText) -> Result<JsonText> {
        Session::use_tool(it, tool, arguments).await
    }
    async fn session_capture(it: &Session, provider_id: &str) -> Result<Capture> {
        Session::capture(it, provider_id).await
    }
    async fn session_settled(it: &Session) {
        Session::settled(it).await
    }
    fn session_close(it: &Session) {
        Session::close(it)
    }
    fn session_is_closed(it: &Session) -> bool {
        Session::is_closed(it)
    }
    async fn session_web_file(it: &Session, path: &str) -> Result<(File, u64)> {
        Session::web_file(it, path).await
    }
    implements!(Notice: Clone, Debug, Serialize, Send, Sync);
    fn notice_cases(it: Notice) {
        match it {
            Notice::Title { title } => {
                let _: (String,) = (title,);
            }
            Notice::Dirty { dirty } => {
                let _: (bool,) = (dirty,);
            }
            Notice::Placement { placement } => {
                let _: (Placement,) = (placement,);
            }
            Notice::Crash { message } => {
                let _: (String,) = (message,);
            }
            Notice::Event { name, payload } => {
                let _: (String, JsonText) = (name, payload);
            }
            Notice::Handled { event, error, receipt } => {
                let _: (String, Option<Error>, Receipt) = (event, error, receipt);
            }
            _ => {}
        }
    }
    implements!(FileRequest: Clone, Debug, Serialize, Send, Sync);
    fn file_request_fields(it: &FileRequest) {
        let _: &Vec<String> = &it.extensions;
        let _: &u64 = &it.max_bytes;
        let _: &Option<String> = &it.title;
    }
    implements!(File: Send);
    fn file_fields(it: &File) {
        let _: &String = &it.name;
        let _: &String = &it.media_type;
        let _: &Pin<Box<dyn AsyncRead + Send>> = &it.content;
    }
    fn file_new(name: impl Into<String>, content: impl AsyncRead + Send + 'static) -> File {
        File::new(name, content)
    }
    async fn file_open(path: impl AsRef<Path>) -> Result<File> {
        File::open(path).await
    }
    async fn file_save(it: File, path: impl AsRef<Path>) -> Result<()> {
        File::save(it, path).await
    }
    implements!(EndedCall<'static>: Debug, Send, Sync);
    fn ended_call_fields(it: &EndedCall<'static>) {
        let _: &&'static str = &it.tenant;
        let _: &&'static str = &it.plugin_id;
        let _: &&'static str = &it.worker_id;
        let _: &&'static str = &it.operation;
        let _: &Option<&'static Error> = &it.error;
        let _: &&'static Receipt = &it.receipt;
    }
    implements!(Worker: Send, Sync);
    fn worker_id(it: &Worker) -> &str {
        Worker::id(it)
    }
    fn worker_operations(it: &Worker) -> &[Operation] {
        Worker::operations(it)
    }
    fn worker_unsupported(it: &Worker) -> &[Unsupported] {
        Worker::unsupported(it)
    }
    fn worker_imports(it: &Worker) -> &[String] {
        Worker::imports(it)
    }
    fn worker_limits(it: &Worker) -> Limits {
        Worker::limits(it)
    }
    implements!(Availability: Clone, Debug, Serialize, Send, Sync);
    fn availability_fields(it: &Availability) {
        let _: &WorkspaceOperation = &it.operation;
        let _: &&'static str = &it.backend;
        let _: &Option<String> = &it.unavailable;
    }
    async fn host_workspace_operations(it: &Host) -> Result<Vec<Availability>> {
        Host::workspace_operations(it).await
    }
    async fn host_set_langbot(it: &Host, langbot: Option<LangBot>) -> Result<()> {
        Host::set_langbot(it, langbot).await
    }
    implements!(Risk: Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeserializeOwned, Serialize, Send, Sync);
    fn risk_cases(it: Risk) {
        match it {
            Risk::Read => {}
            Risk::Write => {}
            Risk::Dangerous => {}
        }
    }
    implements!(WorkspaceOperation: Clone, Debug, DeserializeOwned, Serialize, Send, Sync);
    fn workspace_operation_fields(it: &WorkspaceOperation) {
        let _: &String = &it.id;
        let _: &String = &it.summary;
        let _: &Risk = &it.risk;
        let _: &String = &it.permission;
        let _: &bool = &it.carries_endpoint;
        let _: &Value = &it.input_schema;
    }
    fn risk_as_str(it: Risk) -> &'static str {
        Risk::as_str(it)
    }
    fn workspace_operation_new(
        id: &str,
        summary: &str,
        risk: Risk,
        permission: &str,
        input_schema: Value,
    ) -> WorkspaceOperation {
        WorkspaceOperation::new(id, summary, risk, permission, input_schema)
    }
    implements!(WorkspaceError: Clone, Debug, Serialize, From<Error>, Display, std::error::Error, Send, Sync);
    fn workspace_error_invalid_input(message: impl Into<String>) -> WorkspaceError {
        WorkspaceError::invalid_input(message)
    }
    fn workspace_error_not_found(message: impl Into<String>) -> WorkspaceError {
        WorkspaceError::not_found(message)
    }
    fn workspace_error_application(message: impl Into<String>) -> WorkspaceError {
        WorkspaceError::application(message)
    }
    implements!(LangBot: Clone, Send, Sync);
    fn lang_bot_new(url: impl Into<String>) -> LangBot {
        LangBot::new(url)
    }
    fn lang_bot_api_key(it: LangBot, key: impl Into<String>) -> LangBot {
        LangBot::api_key(it, key)
    }
    fn lang_bot_token(it: LangBot, token: impl Into<String>) -> LangBot {
        LangBot::token(it, token)
    }
    implements!(Role: Clone, Copy, Debug, PartialEq, Eq, Send, Sync);
    fn role_cases(it: Role) {
        match it {
            Role::Viewer => {}
            Role::Operator => {}
            Role::Developer => {}
            Role::Admin => {}
            Role::Owner => {}
            _ => {}
        }
    }
    fn role_permissions(it: Role) -> &'static [&'static str] {
        Role::permissions(it)
    }
    fn host_for_member(it: &Host, permissions: &[impl AsRef<str>]) -> Host {
        Host::for_member(it, permissions)
    }
    implements!(Run: Clone, Debug, DeserializeOwned, Send, Sync);
    fn run_new(id: impl Into<String>, workspace_operations: &[impl AsRef<str>]) -> Result<Run> {
        Run::new(id, workspace_operations)
    }
    async fn load_output(it: Load) -> Result<Plugin> {
        it.await
    }
    struct Application;
    #[async_trait]
    impl Shell for Application {
        async fn notify(&self, _: Notice) -> Result<()> {
            Ok(())
        }
        async fn open_file(&self, _: FileRequest) -> Result<Option<File>> {
            Ok(None)
        }
        async fn save_file(&self, _: File) -> Result<bool> {
            Ok(false)
        }
        fn take_user_activation(&self) -> bool {
            false
        }
        async fn open_external(&self, _: &str) -> Result<()> {
            Ok(())
        }
        fn closed(&self) {}
    }
    #[async_trait]
    impl Agent for Application {
        async fn trigger(&self, _: Trigger) -> Result<()> {
            Ok(())
        }
        fn is_busy(&self) -> bool {
            false
        }
    }
    struct Defaults;
    impl Shell for Defaults {}
    #[async_trait]
    impl Agent for Defaults {
        async fn trigger(&self, _: Trigger) -> Result<()> {
            Ok(())
        }
    }
}

mod guest {
    use schemars::JsonSchema;
    use witcell_guest::blobs::Blob;
    use witcell_guest::{log, on_event, worker};

    use super::*;

    mod agent {
        use super::*;
        use witcell_guest::events::Event;
        use witcell_guest::{
            agent::{self, *},
            *,
        };

        fn agent_publish<T: Serialize + ?Sized>(snapshot: &T) -> Result<i64> {
            agent::publish::<T>(snapshot)
        }
        fn agent_trigger(message: &str) -> Result<()> {
            agent::trigger(message)
        }
        fn agent_trigger_with(message: &str, provider_id: &str, picture: Option<&Picture>) -> Result<()> {
            agent::trigger_with(message, provider_id, picture)
        }
        fn agent_capture(provider_id: &str, capture_id: Option<&str>, picture: Result<&Picture, &str>) -> Result<Blob> {
            agent::capture(provider_id, capture_id, picture)
        }
        implements!(Failure: Clone, Debug, PartialEq, Eq, Serialize, From<Error>, Send, Sync);
        fn failure_fields(it: &Failure) {
            let _: &String = &it.code;
            let _: &String = &it.message;
        }
        fn failure_new(code: &str, message: impl AsRef<str>) -> Failure {
            Failure::new(code, message)
        }
        fn agent_load<S: State>() -> Result<S> {
            agent::load::<S>()
        }
        fn agent_update<S: State, T>(change: impl FnMut(&mut S) -> Result<T, Failure>) -> Result<T, Failure> {
            agent::update::<S, T>(change)
        }
        fn agent_act<S: State>(event: &str, payload: &Value) -> Result<(), Failure> {
            agent::act::<S>(event, payload)
        }
        fn agent_view<S: State>() -> Result<Value> {
            agent::view::<S>()
        }
        fn agent_handle<S: State>(event: Event) -> Result<()> {
            agent::handle::<S>(event)
        }
    }
    mod blobs {
        use super::*;
        use witcell_guest::{
            blobs::{self, *},
            *,
        };

        implements!(Upload: io::Write, Send, Sync);
        fn upload_begin(media_type: Option<&str>, filename: Option<&str>) -> Result<Upload> {
            Upload::begin(media_type, filename)
        }
        fn upload_append(it: &mut Upload, data: &[u8]) -> Result<()> {
            Upload::append(it, data)
        }
        fn upload_commit(it: Upload) -> Result<Blob> {
            Upload::commit(it)
        }
        fn blobs_put(data: &[u8], media_type: Option<&str>, filename: Option<&str>) -> Result<Blob> {
            blobs::put(data, media_type, filename)
        }
        fn blobs_list() -> Result<Vec<Blob>> {
            blobs::list()
        }
        fn blobs_resolve(blob: &str) -> Result<Blob> {
            blobs::resolve(blob)
        }
        fn blobs_delete(blob: &str) -> Result<()> {
            blobs::delete(blob)
        }
        fn blobs_read(blob: &str, offset: u64, length: u32) -> Result<Vec<u8>> {
            blobs::read(blob, offset, length)
        }
        fn blobs_open(blob: &str) -> impl io::BufRead + use<> {
            blobs::open(blob)
        }
    }
    mod clock {
        use super::*;
        use witcell_guest::{
            clock::{self, *},
            *,
        };

        fn clock_now() -> SystemTime {
            clock::now()
        }
        fn clock_monotonic() -> Duration {
            clock::monotonic()
        }
        fn clock_sleep(duration: Duration) {
            clock::sleep(duration)
        }
    }
    mod context {
        use super::*;
        use witcell_guest::{
            context::{self, *},
            *,
        };

        fn context_config<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
            context::config::<T>(key)
        }
    }
    mod error {
        use super::*;
        use witcell_guest::*;

        implements!(Error: Clone, Debug, From<serde_json::Error>, Display, std::error::Error, Send, Sync);
        fn error_fields(it: &Error) {
            let _: &ErrorCode = &it.code;
            let _: &String = &it.message;
            let _: &bool = &it.retryable;
            let _: &Option<String> = &it.details;
        }
    }
    mod events {
        use super::*;
        use witcell_guest::{
            events::{self, *},
            *,
        };

        implements!(Event: Send, Sync);
        fn event_dispatch<T>(name: String, payload: String, handle: impl FnOnce(Event) -> T) -> T {
            Event::__dispatch::<T>(name, payload, handle)
        }
        fn event_name(it: &Event) -> &str {
            Event::name(it)
        }
        fn event_payload<T: DeserializeOwned>(it: &Event) -> Result<T> {
            Event::payload::<T>(it)
        }
        fn events_emit<T: Serialize + ?Sized>(name: &str, payload: &T) -> Result<()> {
            events::emit::<T>(name, payload)
        }
    }
    mod files {
        use super::*;
        use witcell_guest::{
            files::{self, *},
            *,
        };

        fn files_open_file(extensions: &[&str], max_bytes: Option<u64>, title: Option<&str>) -> Result<Option<Blob>> {
            files::open_file(extensions, max_bytes, title)
        }
        fn files_export_blob(blob: &str, suggested_filename: Option<&str>) -> Result<bool> {
            files::export_blob(blob, suggested_filename)
        }
    }
    mod i18n {
        use super::*;
        use witcell_guest::{
            i18n::{self, *},
            *,
        };

        fn i18n_t(key: &str, fallback: &str) -> String {
            i18n::t(key, fallback)
        }
        fn i18n_messages() -> BTreeMap<String, String> {
            i18n::messages()
        }
    }
    mod net {
        use super::*;
        use witcell_guest::{
            net::{self, *},
            *,
        };

        implements!(Request: Send, Sync);
        fn request_new(method: &str, url: &str) -> Request {
            Request::new(method, url)
        }
        fn request_get(url: &str) -> Request {
            Request::get(url)
        }
        fn request_post(url: &str) -> Request {
            Request::post(url)
        }
        fn request_header(it: Request, name: &str, value: &str) -> Request {
            Request::header(it, name, value)
        }
        fn request_body(it: Request, body: impl Into<Vec<u8>>) -> Request {
            Request::body(it, body)
        }
        fn request_json(it: Request, value: &impl Serialize) -> Result<Request> {
            Request::json(it, value)
        }
        fn request_timeout(it: Request, timeout: Duration) -> Request {
            Request::timeout(it, timeout)
        }
        fn request_send(it: Request) -> Result<Response> {
            Request::send(it)
        }
        fn response_header<'s>(it: &'s Response, name: &str) -> Option<&'s str> {
            Response::header(it, name)
        }
        fn response_text(it: &Response) -> String {
            Response::text(it)
        }
        fn response_json<T: DeserializeOwned>(it: &Response) -> Result<T> {
            Response::json::<T>(it)
        }
    }
    mod services {
        use super::*;
        use witcell_guest::{
            services::{self, *},
            *,
        };

        fn services_invoke<T: DeserializeOwned>(service_id: &str, method: &str, params: &impl Serialize) -> Result<T> {
            services::invoke::<T>(service_id, method, params)
        }
    }
    mod storage {
        use super::*;
        use witcell_guest::{
            storage::{self, *},
            *,
        };

        implements!(Batch: Default, Send, Sync);
        fn batch_get<T: DeserializeOwned>(it: &mut Batch, key: &str) -> Result<Option<T>> {
            Batch::get::<T>(it, key)
        }
        fn batch_set<T: Serialize + ?Sized>(it: &mut Batch, key: &str, value: &T) -> Result<()> {
            Batch::set::<T>(it, key, value)
        }
        fn batch_delete(it: &mut Batch, key: &str) {
            Batch::delete(it, key)
        }
        fn batch_commit(it: Batch) -> Result<bool> {
            Batch::commit(it)
        }
        fn storage_get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
            storage::get::<T>(key)
        }
        fn storage_set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
            storage::set::<T>(key, value)
        }
        fn storage_delete(key: &str) -> Result<()> {
            storage::delete(key)
        }
        fn storage_keys(prefix: &str) -> Result<Vec<String>> {
            storage::keys(prefix)
        }
        fn storage_usage() -> Result<Totals> {
            storage::usage()
        }
    }
    mod ui {
        use super::*;
        use witcell_guest::{
            ui::{self, *},
            *,
        };

        fn ui_set_title(title: &str) -> Result<()> {
            ui::set_title(title)
        }
        fn ui_set_dirty(dirty: bool) -> Result<()> {
            ui::set_dirty(dirty)
        }
        fn ui_request_placement(placement: &str) -> Result<()> {
            ui::request_placement(placement)
        }
        fn ui_report_crash(message: &str) -> Result<()> {
            ui::report_crash(message)
        }
        fn ui_open_external(url: &str) -> Result<()> {
            ui::open_external(url)
        }
        fn ui_close() -> Result<()> {
            ui::close()
        }
    }
    mod workers {
        use super::*;
        use witcell_guest::{
            workers::{self, *},
            *,
        };

        implements!(Call<'static>: Send, Sync);
        fn call_worker<'a>(id: &str, operation: &'a str) -> Call<'a> {
            Call::worker(id, operation)
        }
        fn call_service<'a>(id: &str, operation: &'a str) -> Call<'a> {
            Call::service(id, operation)
        }
        fn call_timeout<'a>(it: Call<'a>, timeout: Duration) -> Call<'a> {
            Call::timeout(it, timeout)
        }
        fn call_policy<'a>(it: Call<'a>, name: &'a str) -> Call<'a> {
            Call::policy(it, name)
        }
        fn call_request_id<'a>(it: Call<'a>, id: &'a str) -> Call<'a> {
            Call::request_id(it, id)
        }
        fn call_lend<'a>(it: Call<'a>, blob: &str) -> Call<'a> {
            Call::lend(it, blob)
        }
        fn call_invoke<'a, T: DeserializeOwned>(it: Call<'a>, input: &impl Serialize) -> Result<T> {
            Call::invoke::<T>(it, input)
        }
        fn workers_status(request_id: &str) -> Result<State> {
            workers::status(request_id)
        }
        fn workers_cancel(request_id: &str) -> Result<State> {
            workers::cancel(request_id)
        }
    }
    mod workspace {
        use super::*;
        use witcell_guest::workspace::{Error, ErrorCode};
        use witcell_guest::{
            workspace::{self, *},
            *,
        };

        implements!(Workspace: Clone, Copy, Send, Sync);
        implements!(Listing: Clone, Debug, DeserializeOwned, Send, Sync);
        fn listing_fields(it: &Listing) {
            let _: &Vec<Operation> = &it.operations;
            let _: &Vec<Domain> = &it.domains;
        }
        implements!(Domain: Clone, Debug, DeserializeOwned, Send, Sync);
        fn domain_fields(it: &Domain) {
            let _: &String = &it.domain;
            let _: &usize = &it.count;
        }
        implements!(Operation: Clone, Debug, DeserializeOwned, Send, Sync);
        fn operation_fields(it: &Operation) {
            let _: &String = &it.id;
            let _: &String = &it.domain;
            let _: &String = &it.summary;
            let _: &String = &it.risk;
            let _: &Value = &it.input_schema;
            let _: &Option<String> = &it.unavailable;
        }
        implements!(Error: Clone, Debug, DeserializeOwned, Display, std::error::Error, Send, Sync);
        fn error_fields(it: &Error) {
            let _: &ErrorCode = &it.code;
            let _: &String = &it.message;
            let _: &Value = &it.details;
        }
        implements!(ErrorCode: Clone, Copy, Debug, PartialEq, Eq, DeserializeOwned, Serialize, Send, Sync);
        fn error_code_cases(it: ErrorCode) {
            match it {
                ErrorCode::PermissionDenied => {}
                ErrorCode::InvalidInput => {}
                ErrorCode::NotFound => {}
                ErrorCode::ApplicationError => {}
                _ => {}
            }
        }
        fn workspace_call<T: DeserializeOwned>(it: Workspace, id: &str, arguments: impl Serialize) -> Result<T, Error> {
            Workspace::call::<T>(it, id, arguments)
        }
        fn workspace_list(it: Workspace) -> Listing {
            Workspace::list(it)
        }
        fn workspace_run_id(it: Workspace) -> Option<String> {
            Workspace::run_id(it)
        }
        fn workspace_offered(it: Workspace) -> Vec<Operation> {
            Workspace::offered(it)
        }
        fn workspace_workspace() -> Workspace {
            workspace::workspace()
        }
    }
    mod generated {
        use witcell_guest::ErrorCode;
        use witcell_guest::blobs::{Blob, lent};
        use witcell_guest::context::*;
        use witcell_guest::net::Response;
        use witcell_guest::storage::{Quota, Totals};
        use witcell_guest::workers::State;

        const _: [fn() -> String; 7] =
            [plugin_id, tenant_id, instance_id, placement, theme, title, witcell_guest::i18n::locale];
        const _: [fn() -> Option<String>; 4] = [workspace_id, user_id, device_id, caller];
        const _: (fn() -> Vec<String>, fn() -> bool, fn() -> Vec<Blob>) = (granted_permissions, focused, lent);
        const _: [State; 6] =
            [State::Queued, State::Running, State::Succeeded, State::Failed, State::Cancelled, State::Unknown];
        const _: fn(&ErrorCode) -> &str = ErrorCode::as_str;
        fn codes() -> Vec<ErrorCode> {
            vec![
                ErrorCode::FuelExhausted,
                ErrorCode::Timeout,
                ErrorCode::MemoryExceeded,
                ErrorCode::PayloadTooLarge,
                ErrorCode::Busy,
                ErrorCode::Cancelled,
                ErrorCode::Crashed,
                ErrorCode::Unavailable,
                ErrorCode::OperationUnknown,
                ErrorCode::InputInvalid,
                ErrorCode::WorkerRequestFailed,
                ErrorCode::PolicyDenied,
                ErrorCode::DependencyMissing,
                ErrorCode::PackageInvalid,
                ErrorCode::InvalidRequest,
                ErrorCode::SessionExpired,
                ErrorCode::PermissionDenied,
                ErrorCode::KvItemTooLarge,
                ErrorCode::KvTotalQuotaExceeded,
                ErrorCode::BlobItemTooLarge,
                ErrorCode::BlobTotalQuotaExceeded,
                ErrorCode::StorageQuotaExceeded,
                ErrorCode::RateLimited,
                ErrorCode::BridgeTimeout,
                ErrorCode::ExternalOpenFailed,
                ErrorCode::ContextTooLarge,
                ErrorCode::NotActive,
                ErrorCode::SnapshotNotUpdated,
                ErrorCode::TriggerBusy,
                ErrorCode::CaptureFailed,
                ErrorCode::RequestFailed,
            ]
        }
        fn blob(it: Blob) -> (String, String, u64, String, Option<String>) {
            (it.blob_id, it.ref_, it.size, it.media_type, it.filename)
        }
        fn response(it: Response) -> (u16, String, Vec<(String, String)>, Vec<u8>) {
            (it.status, it.url, it.headers, it.body)
        }
        fn totals(Totals { kv: Quota { used, limit }, blob }: Totals) -> (u64, u64, Quota) {
            (used, limit, blob)
        }
    }
}
