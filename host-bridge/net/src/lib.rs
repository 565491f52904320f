//! The capability that sends HTTP requests for a plugin. `docs/network.md` is the manual.

#![warn(missing_docs)]

mod address;
mod bindings;
mod body;
mod capability;
mod client;
mod connect;
mod failure;
mod fetch;
mod imports;
mod lookup;
mod mask;
mod pool;
mod shapes;
pub mod tls;

pub use capability::check_manifest;
pub use client::{NetQuotas, Network};
pub use lookup::on_behalf_of;
