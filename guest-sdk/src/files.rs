//! The host's file dialogs. Needs `files.dialog`.

use crate::Result;
use crate::blobs::Blob;
use crate::host::files;

/// Stores the file that the user picks as a blob. `None` means that they declined.
pub fn open_file(extensions: &[&str], max_bytes: Option<u64>, title: Option<&str>) -> Result<Option<Blob>> {
    let extensions: Vec<_> = extensions.iter().map(ToString::to_string).collect();
    Ok(files::open_file(&extensions, max_bytes, title)?)
}

/// Offers a blob, by its id or ref, for saving. Returns whether it was saved.
pub fn export_blob(blob: &str, suggested_filename: Option<&str>) -> Result<bool> {
    Ok(files::export_blob(blob, suggested_filename)?)
}
