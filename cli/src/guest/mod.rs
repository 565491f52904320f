//! Compiling workers from source. This runs their build scripts, outside any sandbox.

mod docs;
mod js;
mod parameter_docs;
mod python;
mod rust;
mod tool;
mod toolchain;
mod wit;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use indicatif::HumanBytes;
use witcell::Manifest;

use self::toolchain::Toolchain;
use crate::terminal;

/// Builds every worker that names a `source`.
pub async fn build_plugin(folder: &Path) -> anyhow::Result<()> {
    build_noting(folder, &mut Vec::new()).await
}

/// The same, and adds to `generated` the files that it writes among the sources.
pub async fn build_noting(folder: &Path, generated: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    ensure!(!folder.is_file(), "{} is a file, and only a plugin folder can be built", folder.display());
    let manifest = Manifest::read(folder)?;
    let mut toolchain = None;
    for (id, worker) in &manifest.workers {
        let Some(source) = worker.source.as_ref().map(|source| folder.join(source)) else { continue };
        let built = wit::checked(&source.join("wit"), compile(&source, &mut toolchain, generated)).await;
        let mut component = built.with_context(|| format!("cannot build the worker `{id}`"))?;
        docs::embed(&mut component, &source.join("wit"))?;
        let path = folder.join(&worker.component);
        replace(&path, &component)?;
        terminal::note(format_args!("Built {} ({})", path.display(), HumanBytes(component.len() as u64)));
    }
    if manifest.workers.values().all(|worker| worker.source.is_none()) {
        terminal::note("Nothing to build: no worker in plugin.toml names a `source`");
    }
    Ok(())
}

/// Tells the language by its main file.
async fn compile(
    source: &Path,
    toolchain: &mut Option<Toolchain>,
    generated: &mut Vec<PathBuf>,
) -> anyhow::Result<Vec<u8>> {
    match ["Cargo.toml", "app.py", "index.js", "index.ts"].into_iter().find(|main| source.join(main).is_file()) {
        Some("Cargo.toml") => {
            generated.push(source.join("Cargo.lock"));
            match toolchain {
                Some(found) => rust::build(source, found).await,
                None => rust::build(source, toolchain.insert(Toolchain::find().await?)).await,
            }
        }
        Some("app.py") => python::build(source, generated).await,
        Some(main) => js::build(source, main, generated).await,
        None => bail!(
            "{} has no Cargo.toml, app.py, index.js or index.ts; point `source` at the worker's folder",
            source.display()
        ),
    }
}

/// Writes a file atomically, so that nobody ever reads half of it.
pub fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let write = || -> anyhow::Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        // Made by hand to get ordinary permissions; a temporary file is private.
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
