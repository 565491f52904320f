//! Noticing saves. Polling works on every file system, and with every editor's way of saving.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use witcell::Manifest;

type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

#[derive(Clone, Default, PartialEq)]
pub struct Files {
    /// What a build reads.
    pub sources: Stamps,
    /// The rest of the package, but for what a build writes.
    payload: Stamps,
}

impl Files {
    pub fn of(folder: &Path) -> Self {
        let mut files = Self::default();
        stamp(&folder.join("plugin.toml"), 0, &mut files.sources);
        stamp(&folder.join("payload"), 0, &mut files.payload);
        for worker in Manifest::read(folder).iter().flat_map(|manifest| manifest.workers.values()) {
            if let Some(source) = &worker.source {
                stamp(&folder.join(source), 0, &mut files.sources);
                files.payload.remove(&folder.join(&worker.component));
                files.sources.remove(&folder.join(&worker.component));
            }
        }
        files
    }

    /// Takes these sources as they are now, so that what a build has written does not call for another.
    pub fn accept(&mut self, generated: &[PathBuf]) {
        generated.iter().for_each(|path| stamp(path, 0, &mut self.sources));
    }
}

fn stamp(path: &Path, depth: usize, found: &mut Stamps) {
    let Ok(file) = path.metadata() else { return };
    if !file.is_dir() {
        found.insert(path.into(), (file.modified().ok(), file.len()));
    }
    // Links can form a circle.
    for entry in fs::read_dir(path).into_iter().flatten().flatten().filter(|_| depth < 16) {
        let name = entry.file_name().display().to_string();
        if !(name.starts_with('.')
            || name.ends_with('~')
            || matches!(&*name, "target" | "node_modules" | "__pycache__"))
        {
            stamp(&entry.path(), depth + 1, found);
        }
    }
}
