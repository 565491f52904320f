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
//! It needs a tokio runtime with timers, and with I/O if there is a [`Compiler`].

#![warn(missing_docs)]

mod builder;
mod call;
mod capability;
mod grants;
mod host;
mod load;
mod manifest;
mod package;
mod plugin;
mod quotas;
mod session;
mod store;
mod wit;

pub use builder::{Caller, HostBuilder};
pub use call::Call;
pub use host::Host;
pub use load::Load;
pub use manifest::{Manifest, Permissions, WorkerSpec};
pub use plugin::{LifecycleEvent, Plugin, Worker};
pub use quotas::Quotas;
pub use session::Session;
/// The engine, for the derives that let your own types cross into a guest.
pub use witcell_runtime::wasmtime;
pub use witcell_runtime::{
    Bounds, CallState, Compiler, Error, ErrorCode, Executor, HostCalls, JsonText, Lifecycle, Limits, LogEntry,
    LogLevel, Operation, Outcome, Payload, Receipt, Result, StopReason, Unsupported,
};

/// Runs file or database work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An id that cannot be guessed.
fn random_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    hex(&bytes)
}
