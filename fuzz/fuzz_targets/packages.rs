//! An archive as it comes, and one with a signature and the names of its files from the input's lines.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    witcell_fuzz::read(data);
    if let Ok(text) = str::from_utf8(data) {
        let files = text.lines().take(20).map(|line| line.split_once('=').unwrap_or((line, "")));
        let files = files.map(|(name, content)| (name, content.as_bytes()));
        witcell_fuzz::package(&Vec::from_iter(files.chain([("plugin.toml", &b"id = 'a'\nversion = '1.0.0'"[..])])));
    }
});
