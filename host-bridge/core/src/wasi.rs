//! `wasi:logging` and `wasi:config`, which lead to a call's logs and a plugin's config.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use witcell_runtime::wasmtime::component::{ComponentType, Lift, Lower};
use witcell_runtime::{Imports, LogLevel, Payload, wasmtime};

use crate::state::session::SessionState;

const LOGGING: [&str; 2] = ["wasi:logging/logging@0.1.0-draft", "wasi:logging/logging"];
/// The proposal has changed only its names.
const CONFIG: [&str; 4] = [
    "wasi:config/store@0.2.0-rc.1",
    "wasi:config/store@0.2.0-draft-2024-09-27",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/runtime@0.2.0-draft",
];

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[repr(u8)]
#[expect(dead_code, reason = "the engine makes them")]
enum Level {
    #[component(name = "trace")]
    Trace,
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    #[component(name = "critical")]
    Critical,
}

impl Payload for Level {
    fn size(&self) -> usize {
        1
    }
}

/// Reading the config never fails.
#[derive(ComponentType, Lower, Serialize, Deserialize)]
#[component(variant)]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

impl Payload for ConfigError {
    fn size(&self) -> usize {
        0
    }
}

/// An interface that the host has defined itself stays the host's.
pub(crate) fn register(imports: &mut Imports) {
    let taken = imports.interfaces();
    for interface in LOGGING.into_iter().filter(|name| !taken.contains(*name)) {
        imports.diagnostic(interface, "log", |mut call, (level, context, message): (Level, String, String)| {
            let level = match level {
                Level::Trace => LogLevel::Trace,
                Level::Debug => LogLevel::Debug,
                Level::Info => LogLevel::Info,
                Level::Warn => LogLevel::Warn,
                Level::Error | Level::Critical => LogLevel::Error,
            };
            call.log(level, &if context.is_empty() { message } else { format!("{context}: {message}") });
        });
    }
    for interface in CONFIG.into_iter().filter(|name| !taken.contains(*name)) {
        imports.func(interface, "get", |call, (key,): (String,)| {
            (Ok::<_, ConfigError>(SessionState::of(call.scope()).config(&key).map(text)),)
        });
        imports.func(interface, "get-all", |call, ()| {
            let plugin = &SessionState::of(call.scope()).plugin;
            let all =
                plugin.access.read().config_for(&plugin.manifest).into_iter().map(|(key, value)| (key, text(value)));
            (Ok::<_, ConfigError>(Vec::from_iter(all)),)
        });
    }
}

fn text(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}
