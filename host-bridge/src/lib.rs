//! Runs other people's plugins inside your process.
//!
//! A plugin's workers are WebAssembly components, and their WIT exports are its
//! operations. Every call has a fuel budget, a deadline and a memory cap, can be
//! cancelled, reaches only what the plugin was granted, and returns a receipt.
//!
//! ```
//! # #[tokio::main]
//! # async fn main() -> witcell::Result<()> {
//! # let home = tempfile::tempdir().unwrap();
//! # let home = home.path();
//! # let component = r#"(component
//! #     (core module $m (func (export "double") (param i32) (result i32) (i32.shl (local.get 0) (i32.const 1))))
//! #     (core instance $i (instantiate $m))
//! #     (func (export "double") (param "n" u32) (result u32) (canon lift (core func $i "double"))))"#;
//! let host = witcell::Host::open(home).await?;
//! let plugin = host.load_bytes("doubler", component).await?;
//! let outcome = plugin.connect().call("double").fuel(1000).value(&serde_json::json!({ "n": 21 })).await;
//! assert_eq!(outcome.result?, 42);
//! println!("for {} fuel", outcome.receipt.fuel);
//! # Ok(())
//! # }
//! ```
//!
//! It needs a tokio runtime with timers and I/O. This crate is `witcell-core` with every capability and store. A host
//! that wants less depends on that crate and on the capabilities that it picks.

#![warn(missing_docs)]

mod bridge;
mod builder;
mod collector;
mod describe;
mod host;
mod inspect;
mod location;
mod operating;
mod package;
mod plugin;
mod quotas;
mod session;
mod settings;

/// For implementing [`Shell`] and [`Agent`].
pub use async_trait::async_trait;
pub use bridge::Bridge;
pub use builder::HostBuilder;
pub use collector::{EmittedEvent, EventCollector};
pub use host::Host;
pub use package::Package;
pub use plugin::{Load, Plugin};
pub use quotas::Quotas;
pub use session::{Session, SessionBuilder};
pub use settings::Settings;
pub use witcell_agent::{Agent, AgentTool, Binding, Capture, Condition, Skill, Trigger};
pub use witcell_control::{
    Account, BudgetState, CallQuery, Keys, LoggedCall, NewToken, Period, Token, Usage, UsageQuery,
};
pub use witcell_core::{
    Ask, AskedLimits, Call, Caller, Consent, EndedCall, File, HostAnswer, HostRequest, Installation, Installer,
    LifecycleEvent, Manifest, Outgoing, Permissions, Placement, Risk, Role, Run, ScheduleSpec, SecretSpec, SigningKey,
    Theme, Worker, WorkerSpec, Workspace,
};
pub use witcell_remote::{Endpoint, ask_client};
/// The engine, for the derives that let your own types cross into a guest.
pub use witcell_runtime::wasmtime;
pub use witcell_runtime::{
    Bounds, CallState, Compiler, ENGINE, Error, ErrorCode, ErrorKind, Executor, Feed, Follow, Format, GuestValue,
    HostCalls, HostValue, Items, JsonText, Later, Lifecycle, Limits, LogEntry, LogLevel, Operation, Outcome, Params,
    Payload, Progress, Receipt, Recording, Replay, Reservation, Result, Results, Sample, StopReason, Unsupported,
    Update, Updates,
};
pub use witcell_storage::Blob;
pub use witcell_store::{Diagnosis, Fault, Stores};
pub use witcell_ui::{FileRequest, Notice, Shell};
pub use witcell_workspace::{AuditEntry, AuditQuery, Availability, LangBot, WorkspaceError, WorkspaceOperation};
