//! Getting a plugin from its author to a host: signers, URLs, registries and builds that repeat.

mod downloads;
mod registry;
mod signers;

use std::fs;

use crate::support::{Lab, run};

#[test]
fn two_checkouts_build_the_same_bytes_without_their_folders() {
    let lab = Lab::cold();
    let built = ["one/a", "another place/a"].map(|folder| {
        run(lab.witcell().args(["new", folder])).ok();
        // The author's own flags still count.
        lab.write(&format!("{folder}/worker/.cargo/config.toml"), "build.rustflags = ['--cfg', 'own']");
        let source = lab.path(folder).join("worker/src/lib.rs");
        let guard = "#[allow(unexpected_cfgs)]\nconst _: () = assert!(cfg!(own));\n";
        fs::write(&source, fs::read_to_string(&source).unwrap() + guard).unwrap();
        run(lab
            .witcell()
            .args(["build", folder])
            .env("CARGO_TARGET_DIR", crate::support::guests::scratch("same-bytes")))
        .ok();
        fs::read(lab.path(folder).join("payload/workers/main.wasm")).unwrap()
    });
    assert!(built[0] == built[1]);
    let text = String::from_utf8_lossy(&built[0]);
    let folders = [std::env::home_dir().unwrap(), lab.path("one")].map(|folder| format!("{}/", folder.display()));
    assert_eq!((folders.map(|folder| text.contains(&folder)), text.contains("/cargo/registry/")), ([false; 2], true));
}
