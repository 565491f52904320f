//! Compiling workers from source. This runs their build scripts, outside any sandbox.

mod bundle;
mod c;
mod cache;
mod docs;
mod draft;
mod js;
mod parameter_docs;
mod preinit;
mod python;
mod rust;
mod sdk;
mod tool;
mod toolchain;
mod wit;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use indicatif::HumanBytes;
use witcell::{Manifest, WorkerSpec};

use self::preinit::preinitialize;
use self::toolchain::Toolchain;
use crate::terminal;

/// No package holds a larger one.
const MAX_COMPONENT: u64 = 256 << 20;

/// How Python and JavaScript workers are built. Rust and C have only full builds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quality {
    /// The module's top level runs now, and every instance starts from the result.
    Full,
    /// See `draft.rs`. A worker that cannot have one gets a full build.
    Draft,
}

/// One worker's build.
struct Job<'a> {
    plugin: &'a Path,
    source: PathBuf,
    /// The WIT for the base, if it is to be a draft.
    base_wit: Option<bundle::Bundle>,
    generated: &'a mut Vec<PathBuf>,
}

/// Builds every worker that names a `source`.
pub async fn build_plugin(folder: &Path, quality: Quality) -> anyhow::Result<()> {
    build_noting(folder, quality, &mut Vec::new()).await
}

/// The same, and adds to `generated` the files that it writes among the sources.
pub async fn build_noting(folder: &Path, quality: Quality, generated: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    ensure!(!folder.is_file(), "{} is a file, and only a plugin folder can be built", folder.display());
    let (manifest, mut toolchain) = (Manifest::read(folder)?, None);
    for worker in &manifest.workers {
        build_worker(folder, worker, quality, &mut toolchain, generated).await?;
    }
    if manifest.workers.values().all(|worker| worker.source.is_none()) {
        terminal::note("Nothing to build: no worker in plugin.toml names a `source`");
    }
    Ok(())
}

/// Makes full builds of `all` workers, or else only in place of drafts. A stranger's draft is then refused, since
/// building would run its scripts unasked.
pub async fn build_fully(folder: &Path, all: bool) -> anyhow::Result<()> {
    if all {
        return build_plugin(folder, Quality::Full).await;
    }
    // Reading the package says what is wrong with it.
    let Ok(manifest) = Manifest::read(folder) else { return Ok(()) };
    for (id, worker) in &manifest.workers {
        let path = folder.join(&worker.component);
        let is_regular = path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_COMPONENT);
        let component = is_regular.then(|| fs::read(&path).ok()).flatten();
        let Some(component) = component.filter(|component| draft::is_draft(component)) else { continue };
        ensure!(
            worker.source.is_some() && draft::is_own(&path, &component),
            "{} is a draft from `witcell test` or `dev`; make a full build with `witcell build`",
            path.display()
        );
        build_worker(folder, (id, worker), Quality::Full, &mut None, &mut Vec::new()).await?;
    }
    Ok(())
}

async fn build_worker(
    plugin: &Path,
    (id, worker): (&String, &WorkerSpec),
    quality: Quality,
    toolchain: &mut Option<Toolchain>,
    generated: &mut Vec<PathBuf>,
) -> anyhow::Result<()> {
    let Some(source) = worker.source.as_ref().map(|source| plugin.join(source)) else { return Ok(()) };
    sdk::supply(&source, generated)?;
    let wit = source.join("wit");
    let built = wit::checked(&wit, async {
        let is_compiled = ["Cargo.toml", c::MAIN].iter().any(|main| source.join(main).is_file());
        let is_wanted = quality == Quality::Draft && !is_compiled && draft::has_time(plugin, id)?;
        let base_wit = if is_wanted { draft::base_wit(&wit)? } else { None };
        compile(Job { plugin, source, base_wit, generated }, toolchain).await
    });
    let mut component = built.await.with_context(|| format!("cannot build the worker `{id}`"))?;
    docs::embed(&mut component, &wit)?;
    let (path, is_draft) = (plugin.join(&worker.component), draft::is_draft(&component));
    replace(&path, &component)?;
    if is_draft {
        draft::note_own(&path, &component)?;
    }
    let kind = if is_draft { "a draft of " } else { "" };
    terminal::note(format_args!("Built {kind}{} ({})", path.display(), HumanBytes(component.len() as u64)));
    Ok(())
}

/// Tells the language by its main file.
async fn compile(job: Job<'_>, toolchain: &mut Option<Toolchain>) -> anyhow::Result<Vec<u8>> {
    let source = &job.source;
    match ["Cargo.toml", "app.py", "index.js", "index.ts", c::MAIN].into_iter().find(|main| source.join(main).is_file())
    {
        Some("Cargo.toml") => {
            job.generated.push(source.join("Cargo.lock"));
            let toolchain = match toolchain {
                Some(found) => found,
                None => toolchain.insert(Toolchain::find().await?),
            };
            preinitialize(rust::build(source, toolchain).await?).await
        }
        Some("app.py") => python::build(job).await,
        Some(c::MAIN) => preinitialize(c::build(job).await?).await,
        Some(main) => js::build(job, main).await,
        None => bail!(
            "{} has no Cargo.toml, app.py, index.js, index.ts or lib.c; point `source` at the worker's folder",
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
