//! The core of Witcell: manifests, packages, grants, installations, sessions, calls and frames.
//!
//! It has no capability built in, and needs no folder, database or thread of its own. A host adds the
//! [`Capability`]s that it wants. The crate `witcell` is this core with all of them.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> witcell_core::Result<()> {
//! let component = r#"(component
//!     (core module $m (func (export "answer") (result i32) i32.const 42))
//!     (core instance $i (instantiate $m))
//!     (func (export "answer") (result u32) (canon lift (core func $i "answer"))))"#;
//! let host = witcell_core::Host::builder().build().await?;
//! let plugin = host.load_bytes("oracle", component).await?;
//! assert_eq!(plugin.connect().call("answer").json(b"").await.result?, b"42");
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

// Generated bindings name the crate in the same way here and in capabilities.
extern crate self as witcell_core;

mod access;
mod bare;
mod bindings;
mod builder;
mod error;
mod file;
mod frames;
pub mod fs;
mod grant;
mod host;
mod i18n;
pub mod ids;
mod imports;
mod install;
mod invoke;
mod load;
mod manifest;
mod member;
mod package;
mod plugin;
mod quotas;
mod rate;
mod run;
mod services;
mod session;
mod state;
pub mod store;
mod tag;
mod wasi;
pub mod web;
pub mod wire;

/// For implementing [`Capability`] and the stores' traits.
pub use async_trait::async_trait;
pub use bindings::{Function, types};
pub use builder::HostBuilder;
pub use error::{causes, invalid_package, invalid_request};
pub use file::File;
pub use frames::{Bridge, Outgoing};
pub use grant::{Ask, Grant, Permission, Risk};
pub use host::Host;
pub use install::consent::Consent;
pub use install::{Installation, needs_package, owner_of};
pub use load::Load;
pub use manifest::{
    AskedLimits, Installer, Manifest, Permissions, Placement, ScheduleSpec, SecretSpec, WorkerSpec, Workspace,
    host_pattern, pattern_covers,
};
pub use member::{Member, Role};
pub use package::{Package, SigningKey, parse_signer};
pub use plugin::Plugin;
pub use quotas::Quotas;
pub use rate::RateLimit;
pub use run::Run;
pub use session::{Session, SessionBuilder};
pub use state::call::Call;
pub use state::caller::Caller;
pub use state::capability::{CallObserver, Capability, Cipher, GrantRules};
pub use state::client::Client;
pub use state::events::Recipient;
pub use state::host::{HostState, Tenant};
pub use state::method::{Method, Reply, Request};
pub use state::plan::Plan;
pub use state::plugin::{LifecycleEvent, PluginState};
pub use state::registry::{Registry, Service, anyone, noting_denial};
pub use state::request::{HostAnswer, HostRequest};
pub use state::session::{Context, SessionState, Theme, WeakContext};
pub use state::waiter::EventWaiter;
pub use state::worker::{EndedCall, Worker};
pub use witcell_runtime::{
    Bounds, CallState, Collected, Compiler, Component, ConnectTimeout, Ended, Error, ErrorCode, ErrorKind, Executor,
    Feed, Follow, Format, GuestValue, HostCall, HostValue, Imports, InputHandle, Items, JsonText, Later, Lifecycle,
    Limits, LogLevel, Operation, Outcome, OutputHandle, Params, Payload, Progress, Receipt, Recording, Replay,
    Reservation, ResourceCall, Result, Results, Scope, StreamedResponse, Threads, Unsupported, Update, Updates, Weight,
    blocking, exact_tree, nearest, wasmtime,
};
