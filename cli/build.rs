//! Lists the files that `witcell new` copies, so that a new SDK module cannot be forgotten.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = vec!["LICENSE-APACHE".to_owned(), "LICENSE-MIT".into(), "guest-sdk/Cargo.toml".into()];
    let mut folders = vec!["guest-sdk/src".to_owned(), "wit".into()];
    while let Some(folder) = folders.pop() {
        println!("cargo::rerun-if-changed=../{folder}");
        for entry in fs::read_dir(Path::new("..").join(&folder))? {
            let entry = entry?;
            let path = format!("{folder}/{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                folders.push(path);
            } else if path.ends_with(".rs") || path.ends_with(".wit") {
                paths.push(path);
            }
        }
    }
    paths.sort();
    let mut list = String::from("embed!(\"/../\":");
    paths.iter().try_for_each(|path| write!(list, " {path:?}"))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), list + ")")?)
}
