//! A recording, replayed on a component that is already compiled.
#![no_main]

use witcell_fuzz::RIG;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    drop(RIG.runtime.block_on(RIG.host.replay(data.to_vec(), RIG.plugin.workers().first())));
});
