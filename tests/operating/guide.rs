//! Runs `docs/operating.md`, with a stand-in for systemd.

use std::fs;

use super::edit;
use crate::support::guests::{WITCELL, repository};
use crate::support::{Lab, run};

#[test]
fn the_guide_goes_from_an_empty_machine_to_a_restored_backup() {
    let lab = Lab::cold();
    for part in ["examples/outline", "guest-sdk", "wit"] {
        fs::create_dir_all(lab.path(part)).unwrap();
        run(lab.command("cp").arg("-rT").arg(repository().join(part)).arg(part)).ok();
    }
    run(lab.witcell().args(["pack", "--build", "examples/outline", "-o", "outline-0.1.0.witcell"])).ok();
    edit(&lab.path("examples/outline/plugin.toml"), "0.1.0", "0.2.0");
    run(lab.witcell().args(["pack", "examples/outline", "-o", "outline-0.2.0.witcell"])).ok();
    fs::create_dir(lab.path("bin")).unwrap();
    std::os::unix::fs::symlink(WITCELL, lab.path("bin/witcell")).unwrap();
    std::os::unix::fs::symlink(repository().join("tests/operating/systemctl"), lab.path("bin/systemctl")).unwrap();

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let page = fs::read_to_string(repository().join("docs/operating.md")).unwrap();
    let page = page.replace("7420", &port.to_string()).replace("/usr/local/bin/witcell", WITCELL);
    let blocks = |language| page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language));
    let script = format!("set -e\ntrap 'systemctl --user stop witcell' EXIT\n{}", String::from_iter(blocks("sh\n")));
    let path = format!("{}:{}", lab.path("bin").display(), std::env::var("PATH").unwrap());
    let ran = run(lab.command("bash").args(["-c", &script]).env_clear().env("HOME", lab.path("")).env("PATH", path));

    let mut rest = ran.ok();
    for shown in blocks("text\n").flat_map(str::lines).flat_map(|line| line.split("...")) {
        rest = rest.split_once(shown).unwrap_or_else(|| panic!("{shown:?} does not follow in:\n{}", ran.stdout)).1;
    }
    let journal = fs::read_to_string(lab.path("journal")).unwrap();
    assert_eq!((journal.matches("\"order-17\"").count(), journal.contains("The token")), (1, false), "{journal}");
}
