//! The capability for what passes between a workspace and the host's Agent. `docs/agent.md` is the manual.

#![warn(missing_docs)]

mod action;
mod binding;
mod bindings;
mod capability;
mod capture;
mod client;
mod refresh;
mod session;
mod settings;
mod skill;
mod snapshot;
mod tool;
mod tools;
mod trigger;

pub use binding::{Binding, Condition, binding_of};
pub use capture::{Capture, request_capture};
pub use settings::{AgentBinding, AgentQuotas};
pub use skill::{Skill, frontmatter_bounds};
pub use snapshot::snapshot_of;
pub use tool::AgentTool;
pub use tools::use_tool;
pub use trigger::{Agent, Trigger, with_agent};
