//! Which processes that use the database are alive. Each keeps a file locked, and the system drops the lock with it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;
use witcell_core::fs::private_file;
use witcell_core::ids::random_id;
use witcell_core::{Result, blocking};

use crate::query::failure;

#[derive(Clone)]
pub(crate) struct Leases {
    folder: PathBuf,
    own: Arc<OnceCell<(String, File)>>,
}

impl Leases {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, own: Arc::default() }
    }

    pub async fn own(&self) -> Result<String> {
        let folder = self.folder.clone();
        let take = move || -> io::Result<_> {
            let token = random_id();
            // Locked before it has its name, or a sweep could take it for a dead one's.
            let unnamed = folder.join(format!(".{token}"));
            let file = private_file(&unnamed)?;
            file.lock()?;
            fs::rename(unnamed, folder.join(&token))?;
            Ok((token, file))
        };
        Ok(self.own.get_or_try_init(|| blocking(take)).await.map_err(failure)?.0.clone())
    }

    /// Deletes the files of processes that have died, and returns those of `in_use` that are theirs. It blocks.
    pub fn dead(&self, in_use: Vec<String>) -> BTreeSet<String> {
        let folder = &self.folder;
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut tokens: BTreeSet<_> = files.filter_map(|file| file.file_name().into_string().ok()).collect();
        tokens.extend(in_use.iter().cloned());
        tokens.retain(|token| match File::open(folder.join(token)) {
            Ok(file) => {
                !token.starts_with('.') && file.try_lock().is_ok() && fs::remove_file(folder.join(token)).is_ok()
            }
            Err(cause) => cause.kind() == io::ErrorKind::NotFound,
        });
        tokens.retain(|token| in_use.contains(token));
        tokens
    }
}
