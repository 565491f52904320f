//! A second wall around the server, for the day that a guest breaks out of the engine. Linux only.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// What the resolver reads.
const RESOLVER: [&str; 5] = ["/etc/gai.conf", "/etc/host.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf"];
/// What the loader, TLS and the engine read.
const SYSTEM: [&str; 19] = [
    "/dev/null",
    "/dev/urandom",
    "/etc/ca-certificates",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/proc/self/cgroup",
    "/proc/self/maps",
    "/proc/self/mountinfo",
    "/proc/self/pagemap",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
    "/var/lib/ca-certificates",
];

/// Keeps this thread, and all that it starts from now on, to the folders `written`, to the files `read` and the
/// system's, and to one program: this one, as the compiler. Returns the names of the mechanisms that the system lacks.
pub fn confine(written: &[PathBuf], read: &[PathBuf]) -> Vec<&'static str> {
    let has_landlock = landlock(written, read).is_ok_and(|status| status != RulesetStatus::NotEnforced);
    let lacking = [(!has_landlock).then_some("Landlock"), seccomp().is_err().then_some("seccomp")];
    lacking.into_iter().flatten().collect()
}

fn landlock(written: &[PathBuf], read: &[PathBuf]) -> Result<RulesetStatus, landlock::RulesetError> {
    for folder in written {
        // A rule needs its folder. The host reports one that cannot be made.
        let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    }
    let links = written.iter().flat_map(fs::read_dir).flatten().flatten().filter(|entry| entry.path().is_symlink());
    let written = written.iter().cloned().chain(links.filter_map(|link| folder_behind(&link.path())));

    // A rule is for one inode. Libraries and a linked resolv.conf are replaced at times, so their folders are named.
    let libraries = libraries();
    let resolver = RESOLVER.map(Path::new);
    let linked = resolver.iter().filter(|file| file.is_symlink()).filter_map(|file| folder_behind(file));
    let files = read.iter().cloned().chain(SYSTEM.map(PathBuf::from)).chain(resolver.map(PathBuf::from));
    let read = files.chain(linked).chain(libraries.iter().filter_map(|library| folder_behind(library)));

    let is_loader = |path: &&PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld"));
    let programs = libraries.iter().filter(is_loader).map(PathBuf::as_path).chain([Path::new("/proc/self/exe")]);

    let (abi, reading) = (ABI::V6, AccessFs::ReadFile | AccessFs::ReadDir);
    let making = AccessFs::MakeReg | AccessFs::MakeDir | AccessFs::RemoveFile | AccessFs::RemoveDir | AccessFs::Refer;
    // Before Linux 5.19, Landlock forbids moving a file to another folder, which the host needs.
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer)?;
    let ruleset = ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_all(abi))?;
    let mut ruleset = ruleset.scope(Scope::from_all(abi))?.create()?;
    let rules = path_beneath_rules(written, reading | making | AccessFs::WriteFile | AccessFs::Truncate)
        .chain(path_beneath_rules(read, reading))
        .chain(path_beneath_rules(programs, AccessFs::ReadFile | AccessFs::Execute));
    for rule in rules {
        // A pipe takes no rule and needs none. Anything else that takes none stays out of reach.
        let _ = (&mut ruleset).add_rule(rule?);
    }
    Ok(ruleset.restrict_self()?.ruleset)
}

/// The folder that a path leads to, or that holds the file which it leads to.
pub fn folder_behind(path: &Path) -> Option<PathBuf> {
    let target = path.canonicalize().ok()?;
    if target.is_dir() { Some(target) } else { target.parent().map(Path::to_owned) }
}

/// The shared libraries of this process, which the compiler loads too.
fn libraries() -> Vec<PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let files = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    files.filter(|file| file.ends_with(".so") || file.contains(".so.")).map(PathBuf::from).collect()
}

/// Refuses the calls that reach into other processes or the kernel, none of which a server needs.
fn seccomp() -> Result<(), Box<dyn Error>> {
    let refused = [
        libc::SYS_add_key,
        libc::SYS_bpf,
        libc::SYS_chroot,
        libc::SYS_delete_module,
        libc::SYS_execveat,
        libc::SYS_finit_module,
        libc::SYS_fsopen,
        libc::SYS_init_module,
        libc::SYS_io_uring_setup,
        libc::SYS_kexec_load,
        libc::SYS_keyctl,
        libc::SYS_mount,
        libc::SYS_move_mount,
        libc::SYS_open_by_handle_at,
        libc::SYS_open_tree,
        libc::SYS_perf_event_open,
        libc::SYS_pidfd_getfd,
        libc::SYS_pivot_root,
        libc::SYS_process_vm_readv,
        libc::SYS_process_vm_writev,
        libc::SYS_ptrace,
        libc::SYS_reboot,
        libc::SYS_request_key,
        libc::SYS_setns,
        libc::SYS_umount2,
        libc::SYS_unshare,
        libc::SYS_userfaultfd,
    ];
    let rules = BTreeMap::from_iter(refused.map(|call| (call, Vec::new())));
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
