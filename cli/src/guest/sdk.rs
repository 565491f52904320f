//! Gives a worker the host's WIT, and in Python or JavaScript the SDK, if it names them and has no copy. So a
//! repository need not hold them.

use std::fs;
use std::path::{Path, PathBuf};

use super::wit;

pub fn supply(source: &Path, generated: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    let files = fs::read_dir(source.join("wit")).into_iter().flatten().flatten();
    let names_it =
        files.filter_map(|file| fs::read_to_string(file.path()).ok()).any(|text| text.contains("witcell:host/"));
    let lacks_it = !source.join("wit/deps/witcell").exists() && wit::read(&source.join("wit")).is_err();
    if !names_it || !lacks_it || source.join("Cargo.toml").is_file() {
        return Ok(());
    }
    let sdk = if source.join("app.py").is_file() { "python/witcell/" } else { "js/" };
    let sdk = (!source.join(super::c::MAIN).is_file()).then_some((witcell_guest::sources::FILES, sdk, "witcell"));
    for (files, from, to) in [(witcell_wit::FILES, "", "wit/deps/witcell")].into_iter().chain(sdk) {
        let folder = source.join(to);
        if !folder.exists() {
            for (path, text) in
                files.iter().filter_map(|(path, text)| Some((folder.join(path.strip_prefix(from)?), text)))
            {
                super::replace(&path, text.as_bytes())?;
                generated.push(path);
            }
        }
    }
    Ok(())
}
