//! `witcell new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to create. Its name becomes the plugin's
    name: PathBuf,
    /// The worker's language
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
}

macro_rules! embed {
    ($folder:literal: $($path:literal)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), $folder, $path)))),*]
    };
}

/// `.in` keeps cargo and git from acting on a template, and is dropped from its name.
const RUST_TEMPLATE: &[(&str, &str)] = embed!("/templates/rust/":
    ".gitignore.in" "plugin.toml" "worker/Cargo.toml.in" "worker/src/lib.rs" "worker/wit/world.wit"
);

/// The plugin gets its own copy of the SDK, so it builds anywhere and matches this host.
const RUST_SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

pub fn run(Args { name: folder, lang: Language::Rust }: Args) -> anyhow::Result<()> {
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} already has files in it; choose another name", folder.display());
    }
    let absolute = std::path::absolute(&folder)?;
    let name = absolute.file_name().context("name the folder to create")?.to_string_lossy();
    let (slug, quoted) = (slug(&name), serde_json::to_string(&name)?);
    for (path, text) in RUST_TEMPLATE {
        write(
            &folder.join(path.trim_end_matches(".in")),
            &text.replace("{{slug}}", &slug).replace("\"{{name}}\"", &quoted),
        )?;
    }
    for (path, text) in RUST_SDK {
        write(&folder.join("worker/witcell").join(path), text)?;
    }
    terminal::note(format_args!("Created {}. In that folder, run:\n", folder.display()));
    terminal::note("  witcell build\n  witcell call . greet '{\"name\": \"Ada\"}' --grant storage.kv");
    Ok(())
}

/// The name as the last part of a plugin's id and of a crate's name.
fn slug(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "plugin".into() } else { format!("{:.64}", words.join("-").to_lowercase()) }
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}
