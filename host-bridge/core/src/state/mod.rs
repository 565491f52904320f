//! A running host's state: its tenants, plugins and sessions, and the capabilities that act on them.
//! A host owns its capabilities and they are given the host, so these are one module.

pub(crate) mod asks;
pub(crate) mod backlog;
pub(crate) mod call;
pub(crate) mod caller;
pub(crate) mod capability;
pub(crate) mod client;
pub(crate) mod compiled;
pub(crate) mod context;
pub(crate) mod definitions;
pub(crate) mod ending;
pub(crate) mod events;
pub(crate) mod extensions;
mod handles;
pub(crate) mod host;
pub(crate) mod limits;
pub(crate) mod live;
pub(crate) mod method;
pub(crate) mod plan;
pub(crate) mod plans;
pub(crate) mod plugin;
pub(crate) mod registry;
pub(crate) mod request;
pub(crate) mod session;
pub(crate) mod sessions;
pub(crate) mod tenant;
pub(crate) mod waiter;
pub(crate) mod worker;
