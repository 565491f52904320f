//! The text of the Rust, Python and JavaScript SDKs, which `witcell new` copies into a plugin.

macro_rules! files {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../", $path)))),*]
    };
}

/// Each file's path in this crate, and its text. `tests/layout.rs` checks that none is left out.
pub const FILES: &[(&str, &str)] = files![
    "Cargo.toml",
    "build.rs",
    "js/agent.js",
    "js/blobs.js",
    "js/context.js",
    "js/host.js",
    "js/index.js",
    "js/mounts.js",
    "js/operations.js",
    "js/progress.js",
    "js/storage.js",
    "js/workspace.js",
    "python/witcell/__init__.py",
    "python/witcell/_host.py",
    "python/witcell/_operations.py",
    "python/witcell/_progress.py",
    "python/witcell/_workspace.py",
    "python/witcell/agent.py",
    "python/witcell/blobs.py",
    "python/witcell/context.py",
    "python/witcell/net.py",
    "python/witcell/py.typed",
    "python/witcell/storage.py",
    "src/agent/actions.rs",
    "src/agent/mod.rs",
    "src/agent/state.rs",
    "src/blobs.rs",
    "src/clock.rs",
    "src/context.rs",
    "src/error.rs",
    "src/events.rs",
    "src/files.rs",
    "src/i18n.rs",
    "src/lib.rs",
    "src/mounts.rs",
    "src/net.rs",
    "src/services.rs",
    "src/sources.rs",
    "src/start.rs",
    "src/storage.rs",
    "src/tasks.rs",
    "src/ui.rs",
    "src/workers.rs",
    "src/workspace/macros.rs",
    "src/workspace/mod.rs",
    "src/workspace/operations.rs",
];
