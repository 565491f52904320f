//! `wit/log.wit`.

use witcell_runtime::Imports;
use witcell_runtime::wasmtime::component::{ComponentType, Lift};

use crate::{LogLevel, Payload};

const LOG: &str = "witcell:host/log@1.0.0";

#[derive(Clone, Copy, ComponentType, Lift)]
#[component(enum)]
#[component(wasmtime_crate = crate::wasmtime)]
#[repr(u8)]
#[expect(dead_code, reason = "the engine makes these from their numbers")]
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
}

impl Payload for Level {
    fn size(&self) -> usize {
        1
    }
}

pub(super) fn define(imports: &mut Imports) {
    imports.diagnostic(LOG, "write", |mut call, (level, message): (Level, String)| {
        let level = match level {
            Level::Trace => LogLevel::Trace,
            Level::Debug => LogLevel::Debug,
            Level::Info => LogLevel::Info,
            Level::Warn => LogLevel::Warn,
            Level::Error => LogLevel::Error,
        };
        call.log(level, &message);
    });
    imports.diagnostic(LOG, "report-panic", |mut call, (location, message): (String, String)| {
        call.report_panic(&format!("at {location}: {message}"));
    });
}
