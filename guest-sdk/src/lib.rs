//! Write Witcell workers in Rust.
//!
//! Describe the worker's operations in `wit/world.wit`, name a type with
//! [`worker!`], and implement the generated `Guest` traits for it. The host's APIs
//! are this crate's modules, and need no mention in your WIT. The `log` crate and
//! panics reach the host with no setup.
//!
//! The crate builds for `wasm32-wasip2` and for `wasm32-unknown-unknown`.

#![warn(missing_docs)]
#![deny(unsafe_code)]

pub mod agent;
pub mod blobs;
pub mod clock;
pub mod context;
mod error;
pub mod events;
pub mod files;
pub mod i18n;
pub mod mounts;
pub mod net;
pub mod services;
#[cfg(feature = "sources")]
#[doc(hidden)]
pub mod sources;
#[cfg(target_arch = "wasm32")]
mod start;
pub mod storage;
#[cfg(feature = "async")]
pub mod tasks;
pub mod ui;
pub mod workers;
pub mod workspace;

pub use error::{Error, ErrorCode, Result};
pub use log;
pub use workspace::workspace;

#[allow(unsafe_code, missing_docs, clippy::all)]
mod bindings {
    wit_bindgen::generate!({ path: concat!(env!("OUT_DIR"), "/wit"), world: "imports" });
}
use bindings::witcell::host;

#[doc(hidden)]
#[allow(unsafe_code, missing_docs, clippy::all)]
pub mod __handler {
    wit_bindgen::generate!({
        path: concat!(env!("OUT_DIR"), "/wit"),
        world: "event-handler",
        pub_export_macro: true,
        export_macro_name: "export_handler",
        default_bindings_module: "witcell_guest::__handler",
    });
}

/// Tells the caller how far this call has come. `done` and `total` are in any one unit.
///
/// Report as often as you like: the caller hears of at most 20 reports in a second, and always of the last.
pub fn progress(done: u64, total: Option<u64>, message: &str) {
    host::progress::report(done, total, message);
}

fn to_json<T: serde::Serialize + ?Sized>(value: &T) -> Result<host::types::Json> {
    Ok(host::types::Json { json_text: serde_json::to_string(value)? })
}

fn from_json<T: serde::de::DeserializeOwned>(json: host::types::Json) -> Result<T> {
    Ok(serde_json::from_str(&json.json_text)?)
}

fn millis(duration: std::time::Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

#[doc(hidden)]
pub use wit_bindgen as __bindgen;

/// Makes `$worker` the implementation of the world in the crate's `wit` folder.
///
/// Options of `wit_bindgen::generate!` may follow, such as
/// `additional_derives: [serde::Serialize]`.
#[macro_export]
macro_rules! worker {
    ($worker:ident $(, $($options:tt)*)?) => {
        $crate::__bindgen::generate!({
            runtime_path: "::witcell_guest::__bindgen::rt",
            bitflags_path: "::witcell_guest::__bindgen::rt::bitflags",
            generate_all,
            $($($options)*)?
        });
        export!($worker);
    };
}

/// Has `witcell build` run a function once, so that every instance starts with the memory that it leaves.
///
/// If the function calls the host, even to log, it runs as each instance starts instead, and the build says so.
///
/// ```
/// use std::sync::LazyLock;
///
/// static SQUARES: LazyLock<Vec<u64>> = LazyLock::new(|| (0..100_000).map(|n| n * n).collect());
///
/// witcell_guest::setup!(|| LazyLock::force(&SQUARES));
/// ```
#[macro_export]
macro_rules! setup {
    ($function:expr) => {
        const _: () = {
            extern "C" fn __witcell_setup() {
                let _ = $function();
            }

            #[used]
            #[cfg_attr(target_arch = "wasm32", unsafe(link_section = ".init_array"))]
            static __WITCELL_SETUP: extern "C" fn() = __witcell_setup;
        };
    };
}
