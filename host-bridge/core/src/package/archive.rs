//! A package as a zip file. Nothing is ever unpacked to disk.

use std::io::{Cursor, Write};

use witcell_runtime::{Error, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Files, MAX_ARCHIVE, MAX_SIZE, check_totals, is_archive, is_litter, read_exactly};
use crate::error::invalid_package;
use crate::fs::is_plain_path;
use crate::manifest;

const SIGNATURE: &str = "signature.json";
const MAX_SIGNATURE: u64 = 4096;

/// Returns the files, and the signature's text if there is one.
pub(super) fn read(bytes: &[u8]) -> Result<(Files, Option<Vec<u8>>)> {
    if !is_archive(bytes) {
        return Err(invalid_package(
            "this is no package; give a plugin folder, a .witcell file from `witcell pack`, or a bare component with an id",
        ));
    }
    check_totals(0, (bytes.len() as u64).saturating_sub(MAX_ARCHIVE - MAX_SIZE))?;
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    // By what the entries claim, before any is inflated. `Files::add` holds them to it.
    let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_raw(index).ok()?.size()));
    let claimed = sizes.fold(0, u64::saturating_add);
    check_totals(zip.len().saturating_sub(1), claimed.saturating_sub(MAX_SIGNATURE))?;
    if zip.has_duplicate_names() {
        return Err(invalid_package("the archive has two entries with the same name"));
    }
    let paths = zip.file_names_raw().map(path).collect::<Result<Vec<_>>>()?;
    let root = root(&paths);
    let (mut files, mut signature) = (Files::default(), None);
    for (index, path) in paths.iter().enumerate() {
        let entry = zip.by_index(index).map_err(damaged)?;
        if entry.is_symlink() {
            return Err(invalid_package(format!("{path} is a link; a plugin holds only files and folders")));
        }
        let Some(path) = path.strip_prefix(root).filter(|path| !entry.is_dir() && !is_litter(path)) else { continue };
        let size = entry.size();
        if path == SIGNATURE {
            signature = Some(read_exactly(entry, size.min(MAX_SIGNATURE)).map_err(damaged)?);
        } else if path == manifest::FILE || path.starts_with("payload/") {
            files.add(path, size, entry)?;
        } else {
            // Left out, but named if the manifest means it.
            files.spellings.entry(path.to_lowercase()).or_insert_with(|| path.into());
        }
    }
    Ok((files, signature))
}

fn path(name: &[u8]) -> Result<String> {
    match str::from_utf8(name) {
        Ok(path) if is_plain_path(path.strip_suffix('/').unwrap_or(path)) => Ok(path.into()),
        _ => Err(invalid_package(format!(
            "the archive's entry \"{:.200}\" is not a plain relative path in UTF-8 with `/` between its parts",
            String::from_utf8_lossy(name).escape_debug().to_string()
        ))),
    }
}

/// Zipping a folder in a file manager puts its name before every path.
fn root(paths: &[String]) -> &str {
    let mut roots =
        paths.iter().filter(|path| !is_litter(path)).map(|path| path.split_inclusive('/').next().unwrap_or(""));
    match roots.next() {
        Some(first) if first.ends_with('/') && roots.all(|root| root == first) => first,
        _ => "",
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid_package(format!("the archive is damaged or unsupported: {cause}"))
}

pub(super) fn write(files: &Files, signature: Option<&[u8]>, method: CompressionMethod) -> Vec<u8> {
    let options =
        SimpleFileOptions::DEFAULT.compression_method(method).system(zip::System::Unix).unix_permissions(0o644);
    let entries = files.by_path.iter().map(|(path, content)| (path.as_str(), &content[..]));
    let write = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, content) in entries.chain(signature.map(|signature| (SIGNATURE, signature))) {
            zip.start_file(path, options)?;
            zip.write_all(content)?;
        }
        zip.finish()
    };
    write().expect("checked files can be written to memory").into_inner()
}
