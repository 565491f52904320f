//! Sets up the allocator, and connects panics and the `log` crate to the host, when an instance starts.

use crate::host::log::{Level, report_panic, write};

#[cfg(all(feature = "allocator", not(target_feature = "atomics")))]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// The linker calls whatever this section lists before any export. The number puts it before the worker's own set-up.
#[allow(unsafe_code)]
#[used]
#[unsafe(link_section = ".init_array.01000")]
static START: extern "C" fn() = start;

/// A component runs this export as it starts, or `witcell build` does. Without it the first call would run the
/// constructors, and pay for them. The usual name, `_initialize`, may be the C runtime's.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn cm32p2_initialize() {
    wit_bindgen::rt::run_ctors_once();
}

extern "C" fn start() {
    // The allocator sets itself up on first use, which is start-up work too.
    drop(std::hint::black_box(Box::new(0_u8)));
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string).unwrap_or_default();
        report_panic(&location, panic.payload_as_str().unwrap_or("(no message)"));
    }));
    if log::set_logger(&HostLogger).is_ok() {
        log::set_max_level(log::LevelFilter::Trace);
    }
}

struct HostLogger;

impl log::Log for HostLogger {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let level = match record.level() {
            log::Level::Trace => Level::Trace,
            log::Level::Debug => Level::Debug,
            log::Level::Info => Level::Info,
            log::Level::Warn => Level::Warn,
            log::Level::Error => Level::Error,
        };
        write(level, &record.args().to_string());
    }

    fn flush(&self) {}
}
