//! The second wall, tried from inside. These need a kernel with seccomp and Landlock.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use landlock::{ABI, Access, CompatLevel, Compatible, Ruleset, RulesetAttr, Scope};
use libc::{EACCES, ENOSYS, EPERM};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use witcell::{Compiler, Package};

use crate::serve::{OWNER, Served};
use crate::support::guests::{WITCELL, repository};
use crate::support::{Lab, run, wat};

/// `witcell` with `intruder/lib.rs` in it, and the listener that it will try to reach.
fn intruded(lab: &Lab) -> (Command, TcpListener) {
    let (library, listener) = (lab.write("lib/intruder.so", ""), TcpListener::bind("127.0.0.1:0").unwrap());
    let source = repository().join("tests/isolation/intruder/lib.rs");
    run(Command::new("rustc")
        .args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-o"])
        .args([&library, &source]))
    .ok();
    lab.write("secret", "sesame");
    fs::create_dir_all(lab.home()).unwrap();
    fs::copy("/bin/true", lab.home().join("program")).unwrap();
    let mut command = lab.witcell();
    command.env("LD_PRELOAD", library).env("INTRUDER_FOLDER", lab.path("")).stderr(Stdio::piped());
    command.env("INTRUDER_LISTENER", listener.local_addr().unwrap().to_string());
    command.env("INTRUDER_PARENT", std::process::id().to_string());
    (command, listener)
}

/// The `errno` of each attempt, or 0.
fn outcomes(stderr: impl Read) -> BTreeMap<String, i32> {
    let mut lines = BufReader::new(stderr).lines().map(Result::unwrap);
    let report = lines.find_map(|line| line.strip_prefix("intruder: ").map(String::from)).unwrap();
    let pairs = report.split(' ').map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(name, errno)| (name.into(), errno.parse().unwrap())).collect()
}

/// Compiles as the host would have it done, and returns stderr.
fn compile(lab: &Lab, command: &mut Command) -> Vec<u8> {
    let component = fs::File::open(lab.write("counter.wasm", wat::parse_file(wat("counter")).unwrap())).unwrap();
    let output = command.env("WITCELL_COMPILE_JOB", "4294967296 60 false").stdin(component).output().unwrap();
    assert!(output.status.success() && output.stdout.len() > 1000, "{}", String::from_utf8_lossy(&output.stderr));
    output.stderr
}

/// Runs `work` on a thread, inherited by its children, for which the kernel has none of these calls.
fn without<T: Send>(calls: &[i64], work: impl FnOnce() -> T + Send) -> T {
    let rules = BTreeMap::from_iter(calls.iter().map(|call| (*call, Vec::new())));
    let (lacking, arch) = (SeccompAction::Errno(ENOSYS as u32), std::env::consts::ARCH.try_into().unwrap());
    let filter = BpfProgram::try_from(SeccompFilter::new(rules, SeccompAction::Allow, lacking, arch).unwrap()).unwrap();
    std::thread::scope(|scope| scope.spawn(|| (seccompiler::apply_filter(&filter).unwrap(), work()).1).join().unwrap())
}

#[test]
fn the_compiler_has_nothing_but_its_pipes() {
    let lab = Lab::cold();
    let (mut command, _listener) = intruded(&lab);
    let ended = outcomes(&compile(&lab, &mut command)[..]);
    assert_eq!(Vec::from_iter(ended.values().copied()), [ENOSYS; 10], "{ended:?}");

    // Landlock holds by itself too.
    let ended = without(&[libc::SYS_seccomp], || outcomes(&compile(&lab, &mut command)[..]));
    for name in ["read-secret", "list-outside", "write-outside", "write-home", "start-program", "start-from-home"] {
        assert_eq!(ended[name], EACCES, "{name}");
    }
}

#[tokio::test]
async fn the_compiler_gets_none_of_the_hosts_variables() {
    let lab = Lab::cold();
    let script = lab.write("compiler", format!("#!/bin/sh\nenv >'{}'\nexec '{WITCELL}'", lab.path("seen").display()));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    lab.builder().compiler(Compiler::new(script)).build().await.unwrap().load(wat("counter")).await.unwrap();
    let seen = fs::read_to_string(lab.path("seen")).unwrap();
    let names = seen.lines().map(|line| line.split('=').next().unwrap());
    let mut names = Vec::from_iter(names.filter(|name| !["PWD", "SHLVL", "_", "LD_LIBRARY_PATH"].contains(name)));
    names.sort();
    assert_eq!(names, ["PATH", "RAYON_NUM_THREADS", "WITCELL_COMPILE_JOB"]);
}

#[tokio::test]
async fn the_server_reaches_only_its_own_files_and_starts_only_the_compiler() {
    let lab = Lab::cold();
    let (mut command, _listener) = intruded(&lab);
    // Landlock takes no rule for a pipe, which must not cost the others.
    command.stdin(Stdio::piped());
    let mut served = Served::run(lab, command, &["--allow-read", "/dev/stdin"]);
    let package = Package::read(served.lab.plugin(&wat("counter"), "")).unwrap().to_archive(None);
    assert_eq!(served.ask(OWNER, "POST /v1/plugins", package).await.status, 200);
    assert_eq!(served.ask(OWNER, "POST /v1/plugins/test.plugin/operations/count", "").await.json()["output"], 1);

    let scoped = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::from_all(ABI::V6));
    let expected = [
        ("read-secret", EACCES),
        ("list-outside", EACCES),
        ("write-outside", EACCES),
        ("write-tokens", EACCES),
        ("write-home", 0),
        ("start-program", EACCES),
        ("start-from-home", EACCES),
        // Plugins fetch through it.
        ("connect", 0),
        // Before Linux 6.12, Landlock does not cover signals.
        ("signal", if scoped.is_ok() { EPERM } else { 0 }),
        ("unshare", EPERM),
    ];
    let ended = outcomes(served.process.stderr.take().unwrap());
    assert_eq!(ended, BTreeMap::from(expected.map(|(name, errno)| (name.to_owned(), errno))));
}

#[tokio::test]
async fn a_kernel_without_these_is_mentioned_once_and_all_goes_on() {
    let lab = Lab::cold();
    let mut command = lab.witcell();
    command.stderr(Stdio::piped());
    let mut served =
        without(&[libc::SYS_seccomp, libc::SYS_landlock_create_ruleset], || Served::run(lab, command, &[]));
    for (name, line) in [("counter", "POST /v1/plugins"), ("hostile", "POST /v1/plugins?upgrade=true")] {
        let package = Package::read(served.lab.plugin(&wat(name), "")).unwrap().to_archive(None);
        assert_eq!(served.ask(OWNER, line, package).await.json()["id"], "test.plugin");
    }
    served.process.kill().unwrap();
    let stderr = std::io::read_to_string(served.process.stderr.take().unwrap()).unwrap();
    let warning = |who| format!("WARN the {who} runs without Landlock and seccomp, which this system does not offer");
    assert_eq!(Vec::from_iter(stderr.lines().map(str::trim)), ["server", "compiler"].map(warning));
}
