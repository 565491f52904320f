//! Runs any WebAssembly component under fuel, time and memory limits.
//!
//! This is the engine room of the `witcell` crate, which is the one to embed.
//! A [`Runtime`] compiles a [`Component`]; a [`Worker`] owns its instances; a
//! [`Call`] runs one [`Operation`] and ends in an [`Outcome`].

#![warn(missing_docs)]

mod call;
mod compile;
mod component;
mod docs;
mod engine;
mod environment;
mod executor;
mod fault;
mod follow;
mod handles;
mod imports;
mod instance;
mod invoke;
mod limits;
mod operation;
mod payload;
mod receipt;
mod replay;
mod resources;
mod runtime;
mod sandbox;
mod scope;
mod shared;
mod signature;
mod tally;
mod tenancy;
mod threads;
mod tiers;
mod trace;
mod value;
mod watch;
mod worker;

pub use call::{Call, Outcome};
pub use compile::Compiler;
pub use component::Component;
pub use environment::{Environment, Folder};
pub use executor::Executor;
pub use follow::{Feed, Follow, Progress, Update, Updates};
pub use handles::Handles;
pub use imports::{HostCall, Imports, Params, Provider, Results};
pub use invoke::{Items, Later};
pub use limits::{Bounds, Limits};
pub use operation::{Operation, Unsupported};
pub use payload::Payload;
pub use receipt::{HostCalls, LogEntry, LogLevel, Receipt};
pub use replay::Replay;
pub use resources::{Collected, InputHandle, OutputHandle, ResourceCall};
pub use runtime::{Runtime, RuntimeBuilder};
pub use sandbox::{ConnectTimeout, Parent, StreamedResponse, Weight};
pub use scope::{CallState, Scope, Tag, Ticket};
pub use signature::Import;
pub use tenancy::{Reservation, Tenancy};
pub use threads::{Threads, blocking};
pub use trace::{ENGINE, Recording, Sample};
pub use value::{Format, GuestValue, HostValue};
pub use wasmtime;
pub use witcell_error::text::{listing, nearest};
pub use witcell_error::{Error, ErrorCode, ErrorKind, JsonText, Result, exact_tree};
pub use worker::{Ended, Lifecycle, Mode, Recycle, StopReason, Worker};
