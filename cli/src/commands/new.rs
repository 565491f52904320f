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
    C,
}

/// Paths and texts.
type Files = &'static [(&'static str, &'static str)];

const TEMPLATES: Files = include!(concat!(env!("OUT_DIR"), "/files.rs"));
const SDKS: Files = witcell_guest::sources::FILES;
const RUST_SDK_MANIFEST: &str = "worker/witcell/guest-sdk/Cargo.toml";

impl Language {
    /// Of which files, those below which path are copied where. The plugin gets its own SDK, so it builds anywhere and
    /// matches this host.
    fn parts(self) -> &'static [(Files, &'static str, &'static str)] {
        match self {
            Self::Rust => &[
                (TEMPLATES, "templates/rust/", ""),
                (SDKS, "Cargo.toml", RUST_SDK_MANIFEST),
                (SDKS, "build.rs", "worker/witcell/guest-sdk/build.rs"),
                (SDKS, "src/", "worker/witcell/guest-sdk/src/"),
                (witcell_wit::CRATE_FILES, "", "worker/witcell/wit/"),
                (witcell_wit::FILES, "", "worker/witcell/wit/"),
            ],
            Self::Python => &[
                (TEMPLATES, "templates/python/", ""),
                (SDKS, "python/", "worker/"),
                (witcell_wit::FILES, "", "worker/wit/deps/witcell/"),
            ],
            Self::C => &[(TEMPLATES, "templates/c/", ""), (witcell_wit::FILES, "", "worker/wit/deps/witcell/")],
            Self::Js => &[
                (TEMPLATES, "templates/js/", ""),
                (SDKS, "js/", "worker/witcell/"),
                (witcell_wit::FILES, "", "worker/wit/deps/witcell/"),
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
    for (files, from, to) in [(TEMPLATES, "templates/common/", "")].iter().chain(lang.parts()) {
        for (rest, text) in files.iter().filter_map(|(path, text)| Some((path.strip_prefix(from)?, text))) {
            // `.in` keeps cargo and git from acting on a template.
            let path = folder.join(format!("{to}{}", rest.trim_end_matches(".in")));
            write(&path, &text.replace("{{slug}}", &slug).replace("\"{{name}}\"", &quoted))?;
        }
    }
    if let Language::Rust = lang {
        use_copied_wit(&folder.join(RUST_SDK_MANIFEST))?;
    }
    terminal::note(format_args!("Created {}. In that folder, run:\n", folder.display()));
    terminal::note("  witcell test\n  witcell call . greet '{\"name\": \"Ada\"}' --grant storage.kv");
    Ok(())
}

/// Cargo takes the paths out of a manifest that it publishes, so the SDK's may not lead to the copy beside it.
fn use_copied_wit(path: &Path) -> anyhow::Result<()> {
    let mut manifest: toml_edit::DocumentMut = fs::read_to_string(path)?.parse()?;
    manifest["build-dependencies"]["witcell-wit"]["path"] = toml_edit::value("../wit");
    write(path, &manifest.to_string())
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_list_of_templates_names_no_checkout() {
        let list = include_str!(concat!(env!("OUT_DIR"), "/files.rs"));
        assert_eq!(
            (list.contains("templates/common/plugin.toml"), list.contains(env!("CARGO_MANIFEST_DIR"))),
            (true, false)
        );
    }
}
