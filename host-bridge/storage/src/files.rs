//! Blobs as files in a folder. An upload is written where it is to stay.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use witcell_core::fs::private_file;
use witcell_core::{Error, Result, blocking};

use crate::store::{BlobStorage, Content, deleted, file_failure, is_id};

/// A folder with a file for each upload, for a [`BlobStorage`] to keep its drafts in. Its methods block.
pub struct Drafts(pub PathBuf);

impl Drafts {
    /// The file of an upload.
    pub fn path(&self, id: &str) -> PathBuf {
        self.0.join(id)
    }

    /// Makes an empty one that only this account can read.
    pub fn create(&self, id: &str) -> io::Result<()> {
        private_file(&self.path(id)).map(drop)
    }

    /// Adds bytes to one.
    pub fn append(&self, id: &str, bytes: &[u8]) -> io::Result<()> {
        File::options().append(true).open(self.path(id))?.write_all(bytes)
    }

    /// Deletes one. If that fails, emptying the trash tries again.
    pub fn delete(&self, id: &str) {
        let _ = fs::remove_file(self.path(id));
    }
}

/// A [`BlobStorage`] in a folder.
pub struct BlobFiles(Drafts);

impl BlobFiles {
    /// The folder is created with the first upload.
    pub fn new(folder: PathBuf) -> Self {
        Self(Drafts(folder))
    }
}

#[async_trait::async_trait]
impl BlobStorage for BlobFiles {
    fn create_draft(&self, id: &str) -> std::io::Result<()> {
        self.0.create(id)
    }

    fn append(&self, id: &str, bytes: &[u8]) -> std::io::Result<()> {
        self.0.append(id, bytes)
    }

    fn delete_draft(&self, id: &str) {
        self.0.delete(id);
    }

    async fn keep(&self, id: &str) -> Result<()> {
        let (path, folder) = (self.0.path(id), self.0.0.clone());
        let sync = move || {
            File::options().append(true).open(path)?.sync_all()?;
            // Its name must be durable too.
            if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
        };
        blocking(sync).await.map_err(file_failure)
    }

    async fn open(&self, id: &str) -> Result<Content> {
        Ok(Box::pin(tokio::fs::File::open(self.0.path(id)).await.map_err(read_failure)?))
    }

    async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let (path, mut bytes) = (self.0.path(id), vec![0; length as usize]);
        #[cfg(target_os = "linux")]
        if read_cached(&path, offset, &mut bytes) == Ok(bytes.len()) {
            return Ok(bytes);
        }
        let read = move || {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        blocking(read).await.map_err(read_failure)
    }

    async fn delete(&self, id: &str) -> Result<()> {
        let path = self.0.path(id);
        match blocking(|| fs::remove_file(path)).await {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(file_failure(cause)),
            _ => Ok(()),
        }
    }

    async fn size(&self, id: &str) -> Result<Option<u64>> {
        match tokio::fs::metadata(self.0.path(id)).await {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            found => Ok(Some(found.map_err(file_failure)?.len())),
        }
    }

    async fn list(&self) -> Result<BTreeMap<String, u64>> {
        let folder = self.0.0.clone();
        let list = move || {
            let entries = match fs::read_dir(folder) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
                entries => entries?.collect::<io::Result<_>>()?,
            };
            // One may be deleted meanwhile.
            let sized =
                |entry: &fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?.len()));
            Ok(entries.iter().filter_map(sized).filter(|(name, _)| is_id(name)).collect())
        };
        blocking(list).await.map_err(file_failure)
    }

    async fn is_blank(&self) -> bool {
        let folder = self.0.0.clone();
        blocking(move || fs::read_dir(folder).into_iter().flatten().next().is_none()).await
    }
}

/// Reads only what the kernel has in memory, so it needs no other thread. The hop costs more than the copy.
#[cfg(target_os = "linux")]
fn read_cached(path: &std::path::Path, offset: u64, bytes: &mut [u8]) -> rustix::io::Result<usize> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    let file = openat2(CWD, path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::CACHED)?;
    rustix::io::preadv2(file, &mut [io::IoSliceMut::new(bytes)], offset, rustix::io::ReadWriteFlags::NOWAIT)
}

fn read_failure(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::NotFound { deleted() } else { file_failure(cause) }
}
