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
    Python,
    #[value(alias = "javascript")]
    Js,
}

/// The templates, the SDKs and the WIT, by their paths in this crate.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

impl Language {
    /// What is copied, and where to. The plugin gets its own SDK, so it builds anywhere and matches this host.
    fn parts(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Rust => &[
                ("templates/rust/", ""),
                ("bundled/Cargo.toml.in", "worker/witcell/guest-sdk/Cargo.toml"),
                ("bundled/rust/", "worker/witcell/guest-sdk/src/"),
                ("bundled/wit/", "worker/witcell/guest-sdk/wit/"),
            ],
            Self::Python => &[
                ("templates/python/", ""),
                ("bundled/python/", "worker/"),
                ("bundled/wit/", "worker/wit/deps/witcell/"),
            ],
            Self::Js => &[
                ("templates/js/", ""),
                ("bundled/js/", "worker/witcell/"),
                ("bundled/wit/", "worker/wit/deps/witcell/"),
            ],
        }
    }
}

pub fn run(Args { name: folder, lang }: Args) -> anyhow::Result<()> {
    if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} already has files in it; choose another name", folder.display());
    }
    let absolute = std::path::absolute(&folder)?;
    let name = absolute.file_name().context("name the folder to create")?.to_string_lossy();
    let (slug, quoted) = (slug(&name), serde_json::to_string(&name)?);
    for (from, to) in [("templates/common/", ""), ("LICENSE-", "worker/witcell/LICENSE-")].iter().chain(lang.parts()) {
        for (rest, text) in FILES.iter().filter_map(|(path, text)| Some((path.strip_prefix(from)?, text))) {
            // `.in` keeps cargo and git from acting on a template.
            let path = folder.join(format!("{to}{}", rest.trim_end_matches(".in")));
            write(&path, &text.replace("{{slug}}", &slug).replace("\"{{name}}\"", &quoted))?;
        }
    }
    terminal::note(format_args!("Created {}. In that folder, run:\n", folder.display()));
    terminal::note("  witcell test\n  witcell call . greet '{\"name\": \"Ada\"}' --grant storage.kv");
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
