//! Running another language's component builder.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use anyhow::{bail, ensure};
use tokio::process::Command;

use crate::terminal;

pub struct Tool {
    pub name: &'static str,
    /// Where a worker's own copy would be. It wins over one on the PATH.
    pub local: &'static str,
    pub install: &'static str,
}

impl Tool {
    /// What it prints on stderr is shown, and nothing of it reaches stdout.
    pub async fn run(&self, source: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> anyhow::Result<()> {
        let Self { name, local, install } = self;
        let own = std::path::absolute(source.join(local).join(name))?;
        let mut command = Command::new(if own.is_file() { own.as_path() } else { Path::new(name) });
        configure(&mut command).current_dir(source).stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true);
        match terminal::step(&format!("Running {name}"), command.status()).await {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                bail!("`{name}` is missing; install it with: {install}")
            }
            status => ensure!(status?.success(), "{name} failed; its messages are above"),
        }
        Ok(())
    }
}

/// Copies the files below `from` that differ, and adds the copies to `generated`.
pub fn keep_in_step(from: &Path, to: &Path, generated: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (path, copy) = (entry.path(), to.join(entry.file_name()));
        if path.is_dir() {
            keep_in_step(&path, &copy, generated)?;
        } else if let bytes = fs::read(path)?
            && !fs::read(&copy).is_ok_and(|old| old == bytes)
        {
            super::replace(&copy, &bytes)?;
            generated.push(copy);
        }
    }
    Ok(())
}
