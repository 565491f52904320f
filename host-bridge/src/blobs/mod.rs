//! The bytes of blobs: one file each, named by the blob's id.
//!
//! A record always exists before its file does, and stays in the trash until the
//! file is gone. So no crash leaves a file that the store does not know of.

mod upload;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use tokio::sync::OnceCell;
pub(crate) use upload::Upload;

use crate::host::Shared;
use crate::{Error, ErrorCode, Result, blocking, invalid_request, private_file, random_id};

pub(crate) struct BlobFiles {
    folder: PathBuf,
    /// This host's token, and the file that it keeps locked. The system drops the lock
    /// when the process dies, which tells others that its uploads are abandoned.
    lease: OnceCell<(String, File)>,
}

impl BlobFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, lease: OnceCell::new() }
    }

    /// `id` always comes from a record, never from a plugin.
    fn path(&self, id: &str) -> PathBuf {
        self.folder.join(id)
    }

    async fn lease(&self) -> Result<String> {
        let leases = self.folder.join("leases");
        let take = move || {
            let token = random_id();
            // Locked before it has its name, or a sweep could take it for a dead one's.
            let unnamed = leases.join(format!(".{token}"));
            let file = private_file(&unnamed)?;
            file.lock()?;
            fs::rename(unnamed, leases.join(&token))?;
            Ok((token, file))
        };
        Ok(self.lease.get_or_try_init(|| blocking(take)).await.map_err(failure)?.0.clone())
    }

    pub async fn open(&self, id: &str) -> Result<tokio::fs::File> {
        tokio::fs::File::open(self.path(id)).await.map_err(read_failure)
    }

    pub async fn read(&self, id: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let path = self.path(id);
        let read = move || {
            let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(length as usize));
            file.seek(SeekFrom::Start(offset))?;
            file.take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        blocking(read).await.map_err(read_failure)
    }
}

impl Shared {
    /// Discards the uploads of processes that have died.
    pub async fn sweep_uploads(&self) -> Result<()> {
        let (leases, in_use) = (self.blobs.folder.join("leases"), self.store.upload_leases().await?);
        let dead = blocking(move || {
            let files = fs::read_dir(&leases).into_iter().flatten().flatten();
            let mut tokens: BTreeSet<_> = files.filter_map(|file| file.file_name().into_string().ok()).collect();
            tokens.extend(in_use.iter().cloned());
            tokens.retain(|token| match File::open(leases.join(token)) {
                Ok(file) => {
                    !token.starts_with('.') && file.try_lock().is_ok() && fs::remove_file(leases.join(token)).is_ok()
                }
                Err(cause) => cause.kind() == io::ErrorKind::NotFound,
            });
            tokens.retain(|token| in_use.contains(token));
            tokens
        });
        for token in dead.await {
            self.store.upload_discard(token).await?;
        }
        self.empty_blob_trash().await
    }

    pub async fn empty_blob_trash(&self) -> Result<()> {
        let mut ids = self.store.trash().await?;
        if ids.is_empty() {
            return Ok(());
        }
        let folder = self.blobs.folder.clone();
        // One that cannot be deleted now stays in the trash for the next time.
        let is_gone = move |id: &String| {
            fs::remove_file(folder.join(id)).err().is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound)
        };
        let gone = blocking(move || {
            ids.retain(is_gone);
            ids
        });
        self.store.trash_forget(gone.await).await
    }
}

fn failure(cause: io::Error) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the blob's file failed: {cause}"))
}

fn read_failure(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::NotFound { invalid_request("the blob has been deleted") } else { failure(cause) }
}
