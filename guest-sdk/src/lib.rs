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

pub mod clock;
pub mod context;
mod error;
#[cfg(target_arch = "wasm32")]
mod start;
pub mod storage;

pub use error::{Error, ErrorCode, Result};
pub use log;

#[allow(unsafe_code, clippy::all)]
mod bindings {
    wit_bindgen::generate!({ path: "../wit", world: "imports" });
}
use bindings::witcell::host;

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
