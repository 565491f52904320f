//! `witcell dev`: a plugin that is rebuilt on every save, and the console around it.

mod build;
mod changes;
mod console;
mod workbench;

pub use console::{Console, routes};
pub use workbench::Workbench;
