//! File systems that only one test sees.

use std::process::Command;

use super::{Lab, run};

const INSIDE: &str = "WITCELL_TEST_OWN_MOUNTS";

/// If they are not, this runs the current test again where they are, and requires that to pass.
pub fn are_private() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let (test, mut again) = (std::thread::current().name().unwrap().to_owned(), Command::new("unshare"));
    // The folders that are mounted on can be deleted only from out here.
    let scratch = tempfile::tempdir().unwrap();
    again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap());
    let ran =
        run(again.args(["--ignored", "--exact", "--nocapture", &test]).env(INSIDE, "1").env("TMPDIR", scratch.path()));
    super::assert_says(ran.ok(), "1 passed");
    false
}

/// Puts the lab's home on a disk of its own.
pub fn small_disk(lab: &Lab, size: &str) {
    std::fs::create_dir(lab.home()).unwrap();
    run(Command::new("mount").args(["-t", "tmpfs", "-o", &format!("size={size},mode=0700"), "none"]).arg(lab.home()))
        .ok();
}
