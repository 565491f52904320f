//! `wit/clock.wit`.

use std::time::{Duration, Instant, SystemTime};

use witcell_runtime::Imports;

const CLOCK: &str = "witcell:host/clock@1.0.0";

pub(super) fn define(imports: &mut Imports) {
    let origin = Instant::now();
    imports.func(CLOCK, "now", |_, ()| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,));
    imports.func(CLOCK, "monotonic", move |_, ()| (origin.elapsed().as_nanos() as u64,));
    imports.async_func(CLOCK, "sleep", |_, (nanoseconds,)| tokio::time::sleep(Duration::from_nanos(nanoseconds)));
}
