//! Reads a plugin's files, and nothing outside its folder.

use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::Dir;

use crate::{Error, ErrorCode, Manifest, Result, WorkerSpec, manifest};

const MAX_MANIFEST: usize = 256 << 10;

pub(crate) struct Package(Dir);

impl Package {
    pub fn open(folder: &Path) -> Result<Self> {
        Dir::open_ambient_dir(folder, cap_std::ambient_authority())
            .map(Self)
            .map_err(|cause| unreadable(folder, &cause))
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.read(
            manifest::FILE,
            MAX_MANIFEST,
            "a plugin folder needs one; `witcell new` makes both",
        )?)
    }

    pub fn component(&self, worker: &WorkerSpec, limit: usize) -> Result<Vec<u8>> {
        let advice = match worker.source {
            Some(_) => "compile it with `witcell build`, or pass `--build`",
            None => "put the component there, or correct plugin.toml",
        };
        self.read(&worker.component, limit, advice)
    }

    fn read(&self, path: &str, limit: usize, if_missing: &str) -> Result<Vec<u8>> {
        let read = self
            .0
            .metadata(path)
            .and_then(|file| read_at_most(file.is_file(), file.len(), limit, || self.0.open(path)));
        read.map_err(|cause| {
            let message = match (cause.kind(), self.spelling_of(path)) {
                (io::ErrorKind::NotFound, Some(found)) => {
                    format!("{path} does not exist, but {found} does; letter case matters")
                }
                (io::ErrorKind::NotFound, None) => format!("{path} does not exist: {if_missing}"),
                _ => format!("cannot read {path}: {cause}"),
            };
            Error::new(ErrorCode::PackageInvalid, message)
        })
    }

    /// The existing path that differs from `path` only in letter case.
    fn spelling_of(&self, path: &str) -> Option<String> {
        let found = path.split('/').try_fold(".".to_owned(), |parent, part| {
            let mut names =
                self.0.read_dir(&parent).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
            Some(format!("{parent}/{}", names.find(|name| name.to_lowercase() == part.to_lowercase())?))
        })?;
        found.strip_prefix("./").filter(|found| *found != path).map(str::to_owned)
    }
}

/// Reads a component that the host itself names.
pub(crate) fn read_bare(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let read =
        path.metadata().and_then(|file| read_at_most(file.is_file(), file.len(), limit, || std::fs::File::open(path)));
    read.map_err(|cause| unreadable(path, &cause))
}

fn read_at_most<R: Read>(
    is_file: bool,
    size: u64,
    limit: usize,
    open: impl FnOnce() -> io::Result<R>,
) -> io::Result<Vec<u8>> {
    // Opening a pipe or a device could block for ever.
    if !is_file {
        return Err(io::Error::other("it is not a regular file"));
    }
    if size > limit as u64 {
        return Err(io::Error::other(format!("it has {size} bytes, and the limit is {limit}")));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    open()?.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let message = match cause.kind() {
        io::ErrorKind::NotFound => {
            format!(
                "{} does not exist; give the path of a plugin folder, or of a .wasm or .wat component",
                path.display()
            )
        }
        _ => format!("cannot read {}: {cause}", path.display()),
    };
    Error::new(ErrorCode::PackageInvalid, message)
}
