//! Runs other people's plugins inside your process.
//!
//! A plugin's workers are WebAssembly components, and their WIT exports are its
//! operations. Every call has a fuel budget, a deadline and a memory cap, can be
//! cancelled, reaches only what the plugin was granted, and returns a receipt.
//!
//! ```no_run
//! # async fn example() -> witcell::Result<()> {
//! let host = witcell::Host::open("witcell-data").await?;
//! let plugin = host.load("examples/outline").grant("storage.kv").await?;
//! let input = serde_json::json!({ "name": "hello", "markdown": "# Hello" });
//! let outcome = plugin.connect().call("document.outline").value(&input).await;
//! println!("{} for {} fuel", outcome.result?, outcome.receipt.fuel);
//! # Ok(())
//! # }
//! ```
//!
//! It needs a tokio runtime with timers and I/O.

#![warn(missing_docs)]

mod access;
mod activity;
mod agent;
mod asks;
mod backup;
mod blobs;
mod builder;
mod call;
mod caller;
mod capability;
mod consent;
mod doctor;
mod frames;
mod host;
mod i18n;
mod install;
mod load;
mod manifest;
mod package;
mod permission;
mod plugin;
mod plumbing;
mod quotas;
mod session;
mod shell;
mod store;
mod tenant;
mod wire;
mod wit;
mod worker;
mod workspace;

pub use activity::{AuditEntry, AuditQuery};
pub use agent::{Agent, AgentTool, Binding, Capture, Condition, Skill, Trigger};
pub use asks::Ask;
/// For implementing [`Shell`] and [`Agent`].
pub use async_trait::async_trait;
pub use builder::HostBuilder;
pub use call::Call;
pub use caller::Caller;
pub use capability::blobs::Blob;
pub use consent::Consent;
pub use doctor::{Diagnosis, Fault};
pub use frames::{Bridge, Outgoing};
pub use host::Host;
pub use install::Installation;
pub use load::Load;
pub use manifest::{Manifest, Permissions, Placement, SecretSpec, WorkerSpec, Workspace};
pub use package::{Package, SigningKey};
pub use plugin::{LifecycleEvent, Plugin};
pub use quotas::Quotas;
pub use session::{Session, SessionBuilder, Theme};
pub use shell::{File, FileRequest, Notice, Shell};
/// The engine, for the derives that let your own types cross into a guest.
pub use witcell_runtime::wasmtime;
pub use witcell_runtime::{
    Bounds, CallState, Compiler, ENGINE, Error, ErrorCode, Executor, Format, HostCalls, JsonText, Lifecycle, Limits,
    LogEntry, LogLevel, Operation, Outcome, Params, Payload, Receipt, Recording, Replay, Reservation, Result, Results,
    Sample, StopReason, Unsupported,
};
pub use worker::{EndedCall, Worker};
pub use workspace::{Availability, LangBot, Risk, Role, Run, WorkspaceError, WorkspaceOperation};

use witcell_runtime::blocking;

#[cfg(feature = "postgres")]
use self::plumbing::{causes, private_folder};
use self::plumbing::{hex, private_file, random_bytes, random_id};

fn invalid_request(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidRequest, message)
}

fn invalid_package(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::PackageInvalid, message)
}
