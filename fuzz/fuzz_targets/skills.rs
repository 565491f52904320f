//! A skill file.
#![no_main]

const MANIFEST: &[u8] =
    b"id = 'com.example.notes'\nversion = '1.0.0'\n[[contributions.skills]]\npath = 'payload/agent/a.md'";

libfuzzer_sys::fuzz_target!(|data: &[u8]| drop(witcell_fuzz::package(&[
    ("plugin.toml", MANIFEST),
    ("payload/agent/a.md", data)
])));
