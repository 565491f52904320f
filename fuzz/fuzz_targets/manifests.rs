//! `plugin.toml`.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(witcell_fuzz::package(&[("plugin.toml", data), ("payload/a", b"{}")])));
