//! The WIT files of `witcell:host`, the contract between a host and its workers.

macro_rules! files {
    ($($name:literal),*) => {
        &[$((concat!($name, ".wit"), include_str!(concat!($name, ".wit")))),*]
    };
}

/// Each file's name and text. The world imports from all of them, so a file that is left out fails the host's build.
pub const FILES: &[(&str, &str)] = files!(
    "agent",
    "async",
    "blobs",
    "clock",
    "context",
    "events",
    "files",
    "i18n",
    "log",
    "mounts",
    "net",
    "progress",
    "services",
    "storage",
    "types",
    "ui",
    "workers",
    "workspace",
    "world"
);

/// The rest of this crate's own files, for `witcell new` to copy.
#[doc(hidden)]
pub const CRATE_FILES: &[(&str, &str)] =
    &[("Cargo.toml", include_str!("Cargo.toml")), ("lib.rs", include_str!("lib.rs"))];
