//! Lists the files that `witcell new` copies, so that a new SDK module cannot be forgotten.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = vec!["LICENSE-APACHE".to_owned(), "LICENSE-MIT".into(), "guest-sdk/Cargo.toml".into()];
    for folder in ["guest-sdk/src", "wit"] {
        println!("cargo::rerun-if-changed=../{folder}");
        for entry in fs::read_dir(Path::new("..").join(folder))? {
            let name = entry?.file_name().display().to_string();
            paths.extend((name.ends_with(".rs") || name.ends_with(".wit")).then(|| format!("{folder}/{name}")));
        }
    }
    paths.sort();
    let mut list = String::from("embed!(\"/../\":");
    paths.iter().try_for_each(|path| write!(list, " {path:?}"))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("sdk.rs"), list + ")")?)
}
