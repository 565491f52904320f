//! The commands.

pub mod audit;
pub mod bridge;
pub mod build;
pub mod call;
pub mod dev;
pub mod inspect;
pub mod install;
pub mod manage;
pub mod mcp;
pub mod new;
pub mod pack;
pub mod serve;
pub mod workspace;
