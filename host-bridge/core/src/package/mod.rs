//! A plugin's files, read whole from a folder or an archive, so that what was
//! checked is what runs.

mod archive;
mod folder;
mod signature;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use sha2::{Digest, Sha256};
pub use signature::SigningKey;
pub use signature::parse_signer;
use witcell_runtime::{Error, Folder, Result};

use crate::error::invalid_package;
use crate::fs::composed;
use crate::i18n::Catalog;
use crate::ids::hex;
use crate::manifest;
use crate::manifest::Manifest;

/// All files together, uncompressed.
const MAX_SIZE: u64 = 256 << 20;
/// With room for the headers of the most files with the longest names.
const MAX_ARCHIVE: u64 = MAX_SIZE + (32 << 20);
/// Reading and hashing this much takes several milliseconds.
const LARGE: u64 = 2 << 20;
const MAX_FILES: usize = 10_000;

/// A plugin's manifest and `payload/`, checked against each other. Clones share them.
#[derive(Clone)]
pub struct Package(Arc<Contents>);

struct Contents {
    files: Files,
    manifest: Arc<Manifest>,
    catalogs: Arc<[Catalog]>,
    /// Its signer if it has one, and then the keys that have signed over to that.
    signers: Vec<String>,
}

impl Package {
    /// Reads a plugin folder or a `.witcell` archive, and verifies its signature if it has one.
    /// It blocks.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() { Self::new(folder::read(path)?, Vec::new()) } else { Self::from_archive(&read_file(path)?) }
    }

    /// Like [`Package::read`], for an archive in memory.
    pub fn from_archive(bytes: &[u8]) -> Result<Self> {
        let (files, signature) = archive::read(bytes)?;
        let signers = signature.map(|signature| signature::verify(&signature, &files.digest())).transpose()?;
        Self::new(files, signers.unwrap_or_default())
    }

    pub(crate) fn of_component(manifest: &str, path: &str, component: &[u8]) -> Result<Self> {
        let mut files = Files::default();
        files.add(manifest::FILE, manifest.len() as u64, manifest.as_bytes())?;
        files.add(path, component.len() as u64, component)?;
        Self::new(files, Vec::new())
    }

    fn new(files: Files, signers: Vec<String>) -> Result<Self> {
        let manifest = Manifest::parse(files.get(manifest::FILE, NO_MANIFEST)?)?;
        for worker in manifest.workers.values() {
            let to_build = "compile it with `witcell build`";
            files.get(&worker.component, if worker.source.is_some() { to_build } else { MISSING })?;
        }
        for folder in manifest.workers.values().flat_map(|worker| worker.mounts.values()) {
            files.check_folder(&folder.0)?;
        }
        for entry in manifest.workspaces.iter().filter_map(|workspace| workspace.entry.as_ref()) {
            let page = std::str::from_utf8(files.get(&entry.0, MISSING)?);
            page.map_err(|_| invalid_package(format!("{} is not UTF-8; save it in that encoding", entry.0)))?;
        }
        for path in manifest.skill_files() {
            files.get(path, MISSING)?;
        }
        let catalogs = manifest.i18n.iter().flat_map(|i18n| &i18n.locales).map(|spec| match &spec.ui_catalog {
            Some(path) => {
                Catalog::parse(&spec.locale.0, files.get(&path.0, MISSING)?).map_err(|error| error.about(&path.0))
            }
            None => Ok(Catalog { locale: spec.locale.0.clone(), ..Catalog::default() }),
        });
        let catalogs = catalogs.collect::<Result<_>>()?;
        Ok(Self(Arc::new(Contents { files, manifest: Arc::new(manifest), catalogs, signers })))
    }

    /// The manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// `sha256:` and a hash of the files' paths and contents. It is the same for a
    /// folder and for any archive of it, signed or not.
    pub fn digest(&self) -> String {
        self.0.files.digest()
    }

    /// `ed25519:` and the public key that signed it.
    pub fn signer(&self) -> Option<&str> {
        self.0.signers.first().map(String::as_str)
    }

    /// Whether this key has signed it, or has signed over to the one that has.
    pub(crate) fn is_signed_for(&self, signer: &str) -> bool {
        self.0.signers.iter().any(|own| own == signer)
    }

    /// To follow "this package".
    pub(crate) fn signing(&self) -> String {
        self.signer().map_or("is unsigned".into(), |signer| format!("is signed by {signer}"))
    }

    /// The `.witcell` archive. The same files and key always give the same bytes.
    pub fn to_archive(&self, key: Option<&SigningKey>) -> Vec<u8> {
        let signature = key.map(|key| key.sign(&self.digest()));
        archive::write(&self.0.files, signature.as_deref(), zip::CompressionMethod::Deflated)
    }

    /// An archive that is quick to write and to read.
    pub(crate) fn to_stored(&self) -> Vec<u8> {
        archive::write(&self.0.files, None, zip::CompressionMethod::Stored)
    }

    /// An archive in which its components are empty, if they are large and nothing reads them as files.
    pub(crate) fn without_components(&self) -> Option<Vec<u8>> {
        let (manifest, mut by_path) = (self.manifest(), self.0.files.by_path.clone());
        for worker in manifest.workers.values() {
            by_path.insert(Some(worker.component.clone()).filter(|path| !manifest.mounts(path))?, Bytes::new());
        }
        let size: u64 = by_path.values().map(|content| content.len() as u64).sum();
        let is_worth_it = size < LARGE && self.size() - size >= LARGE && !manifest.has_pages();
        is_worth_it
            .then(|| archive::write(&Files { by_path, ..Files::default() }, None, zip::CompressionMethod::Stored))
    }

    /// The bytes of its files.
    pub(crate) fn size(&self) -> u64 {
        self.0.files.size
    }

    /// A file that the manifest names.
    pub(crate) fn named_file(&self, path: &str) -> &Bytes {
        &self.0.files.by_path[path]
    }

    /// The files that its workers have mounted, under their whole paths, and their size.
    pub(crate) fn mounted(&self) -> (Folder, u64) {
        let files = self.0.files.by_path.iter().filter(|(path, _)| self.manifest().mounts(path));
        let files = Vec::from_iter(files.map(|(path, content)| (path.clone(), content.clone())));
        let size = files.iter().map(|(path, content)| (path.len() + content.len()) as u64).sum();
        (Folder::in_memory(files), size)
    }

    /// One of its files, by its path in any letter case.
    pub fn file(&self, path: &str) -> Option<&[u8]> {
        self.0.files.spellings.get(&path.to_lowercase()).map(|path| &self.named_file(path)[..])
    }

    /// A file in any letter case, as many systems have it, without a copy.
    pub(crate) fn shared_file(&self, path: &str) -> Option<Bytes> {
        self.0.files.spellings.get(&path.to_lowercase()).map(|path| self.named_file(path).clone())
    }

    pub(crate) fn description(&self) -> (Arc<Manifest>, Arc<[Catalog]>) {
        (self.0.manifest.clone(), self.0.catalogs.clone())
    }
}

const MISSING: &str = "put it there, or correct plugin.toml";
const NO_MANIFEST: &str = "a plugin needs one; `witcell new` makes a folder with it";

/// Files by path, within the limits of a package.
#[derive(Default)]
struct Files {
    by_path: BTreeMap<String, Bytes>,
    /// Paths by their lower-case form.
    spellings: HashMap<String, String>,
    size: u64,
}

impl Files {
    /// Reads exactly the `size` bytes that the file claims to have.
    fn add(&mut self, path: &str, size: u64, content: impl Read) -> Result<()> {
        let path = &*composed(path);
        self.size = self.size.saturating_add(size);
        check_totals(self.by_path.len() + 1, self.size)?;
        if let Some(other) = self.spellings.insert(path.to_lowercase(), path.into()) {
            return Err(invalid_package(format!("{other} and {path} would be one file on many systems; rename one")));
        }
        let bytes = read_exactly(content, size).map_err(|cause| unreadable(Path::new(path), &cause))?;
        self.by_path.insert(path.into(), bytes.into());
        Ok(())
    }

    fn get(&self, path: &str, if_missing: &str) -> Result<&[u8]> {
        let found = self.by_path.get(path).map(|bytes| &bytes[..]);
        found.ok_or_else(|| missing(path, self.spellings.get(&path.to_lowercase()), if_missing))
    }

    fn check_folder(&self, path: &str) -> Result<()> {
        let inside = format!("{path}/");
        if self.by_path.keys().any(|file| file.starts_with(&inside)) {
            return Ok(());
        }
        let lower_case = inside.to_lowercase();
        let other_spelling = self.by_path.keys().find(|file| file.to_lowercase().starts_with(&lower_case));
        Err(missing(&inside, other_spelling, "a mount needs a folder with files in it"))
    }

    fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for part in self.by_path.iter().flat_map(|(path, content)| [path.as_bytes(), &content[..]]) {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        format!("sha256:{}", hex(&hash.finalize()))
    }
}

fn check_totals(files: usize, size: u64) -> Result<()> {
    if files > MAX_FILES || size > MAX_SIZE {
        return Err(invalid_package(format!("a package has at most {MAX_FILES} files, of {MAX_SIZE} bytes together")));
    }
    Ok(())
}

fn missing(path: &str, other_spelling: Option<&String>, advice: &str) -> Error {
    invalid_package(match other_spelling {
        Some(found) => format!("{path} does not exist, but {found} does; letter case matters"),
        None => format!("{path} does not exist: {advice}"),
    })
}

/// What file managers leave in folders. It is no part of a package.
fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| matches!(part, ".DS_Store" | "__MACOSX" | "Thumbs.db" | "desktop.ini"))
}

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK")
}

/// Reads an archive or a bare component that the host itself names.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let read = path.metadata().and_then(|file| match file.len() {
        // Opening a pipe or a device could block for ever.
        _ if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        size if size > MAX_ARCHIVE => {
            Err(io::Error::other(format!("it has {size} bytes, and the limit is {MAX_ARCHIVE}")))
        }
        size => read_exactly(std::fs::File::open(path)?, size),
    });
    read.map_err(|cause| unreadable(path, &cause))
}

fn read_exactly(content: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size as usize);
    content.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size {
        Ok(bytes)
    } else {
        Err(io::Error::other(format!("its size is not the stated {size} bytes")))
    }
}

pub(crate) fn unreadable(path: &Path, cause: &io::Error) -> Error {
    invalid_package(match cause.kind() {
        io::ErrorKind::NotFound => format!(
            "{} does not exist; give the path of a plugin folder, a package, or a .wasm or .wat component",
            path.display()
        ),
        _ => format!("cannot read {}: {cause}", path.display()),
    })
}
