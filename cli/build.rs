//! Lists the templates that `witcell new` copies.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut paths, mut folders) = (Vec::new(), vec!["templates".to_owned()]);
    while let Some(folder) = folders.pop() {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if ["c", "in", "js", "json", "py", "rs", "toml", "typed", "wit", "yaml"]
                .contains(&path.rsplit('.').next().unwrap_or(""))
            {
                paths.push(path);
            }
        }
    }
    paths.sort();
    let mut list = String::from("&[");
    // Checkouts that share a target folder share this list, so it names none of them.
    for path in paths {
        write!(list, r#"({path:?}, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))),"#)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), list + "]")?)
}
