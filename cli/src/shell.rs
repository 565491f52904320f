//! The shell of a session in a terminal: its files come from flags, and it prints the rest.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use witcell::{Error, ErrorCode, File, FileRequest, Notice, Result, Shell};

use crate::terminal;

pub struct Terminal {
    /// `None` if no flag named any.
    to_open: Option<Mutex<VecDeque<PathBuf>>>,
    save_dir: Option<PathBuf>,
    activated: AtomicBool,
}

impl Terminal {
    pub fn new(to_open: Vec<PathBuf>, save_dir: Option<PathBuf>, activated: bool) -> Self {
        Self {
            to_open: (!to_open.is_empty()).then(|| Mutex::new(to_open.into())),
            save_dir,
            activated: activated.into(),
        }
    }
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::RequestFailed, message)
}

#[witcell::async_trait]
impl Shell for Terminal {
    async fn notify(&self, notice: Notice) -> Result<()> {
        terminal::note(format_args!(
            "[notice] {}",
            serde_json::to_string(&notice).map_err(|cause| failure(cause.to_string()))?
        ));
        Ok(())
    }

    async fn open_file(&self, _: FileRequest) -> Result<Option<File>> {
        let paths = self
            .to_open
            .as_ref()
            .ok_or_else(|| failure("the plugin asks for a file; give one with `--open-file FILE`"))?;
        let Some(path) = paths.lock().expect("nothing panics under it").pop_front() else { return Ok(None) };
        File::open(path).await.map(Some)
    }

    async fn save_file(&self, file: File) -> Result<bool> {
        let folder = self
            .save_dir
            .as_ref()
            .ok_or_else(|| failure("the plugin has a file to save; name a folder with `--save-dir DIR`"))?;
        // Nobody is asked, so a plugin gets to replace nothing and to hide nothing.
        let path = folder.join(file.name.replace(':', "_").trim_start_matches('.'));
        if path.symlink_metadata().is_ok() {
            return Err(failure(format!("{} is already in the folder of `--save-dir`", file.name)));
        }
        file.save(&path).await?;
        terminal::note(format_args!("Saved {}", path.display()));
        Ok(true)
    }

    fn take_user_activation(&self) -> bool {
        self.activated.swap(false, Ordering::Relaxed)
    }

    async fn open_external(&self, url: &str) -> Result<()> {
        terminal::note(format_args!("The plugin asks you to open {url}"));
        Ok(())
    }
}
