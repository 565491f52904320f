//! The capability that keeps a plugin's values and blobs. `docs/storage.md` is the manual.

#![warn(missing_docs)]

mod bindings;
mod blobs;
mod capability;
mod files;
mod kv;
mod memory;
mod refs;
mod storage;
pub mod store;
mod upload;
mod usage;
mod wasi;

/// The WIT interface `blobs`, whose types other interfaces use.
pub use bindings::blobs as wit;
pub use blobs::{Blobs, import_files};
pub use files::{BlobFiles, Drafts};
pub use kv::stored_json;
pub use memory::MemoryStorage;
pub use refs::{Blob, BlobName, SessionBlobs, web_blob};
pub use storage::{STORAGE_BLOB, STORAGE_KV, Storage, StorageQuotas};
pub use upload::checked_media_type;
pub use usage::{Usage, usage};
