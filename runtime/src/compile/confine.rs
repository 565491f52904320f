//! Takes all from the compiler's process but its pipes, its memory and its threads.

use std::collections::BTreeMap;
use std::error::Error;

use landlock::{ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetStatus, Scope};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Returns the names of the mechanisms that this system lacks. Landlock covers only threads that start after it.
pub(super) fn confine() -> Vec<&'static str> {
    let has_landlock = landlock().is_ok_and(|status| status != RulesetStatus::NotEnforced);
    let lacking = [(!has_landlock).then_some("Landlock"), seccomp().is_err().then_some("seccomp")];
    lacking.into_iter().flatten().collect()
}

/// A ruleset without rules allows no file and no port.
fn landlock() -> Result<RulesetStatus, landlock::RulesetError> {
    let abi = ABI::V6;
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?.handle_access(AccessNet::from_all(abi))?;
    Ok(ruleset.scope(Scope::from_all(abi))?.create()?.restrict_self()?.ruleset)
}

fn seccomp() -> Result<(), Box<dyn Error>> {
    let when = |argument, operation, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, operation, value)?])
    };
    let with_flag = |argument, flag: libc::c_int| when(argument, SeccompCmpOp::MaskedEq(flag as u64), flag as u64);
    let always = [
        libc::SYS_brk,
        libc::SYS_clock_gettime,
        libc::SYS_clock_nanosleep,
        libc::SYS_exit,
        libc::SYS_exit_group,
        libc::SYS_futex,
        libc::SYS_getpid,
        libc::SYS_getrandom,
        libc::SYS_gettid,
        libc::SYS_madvise,
        libc::SYS_mprotect,
        libc::SYS_mremap,
        libc::SYS_munmap,
        libc::SYS_nanosleep,
        libc::SYS_restart_syscall,
        libc::SYS_rseq,
        libc::SYS_rt_sigaction,
        libc::SYS_rt_sigprocmask,
        libc::SYS_rt_sigreturn,
        libc::SYS_sched_getaffinity,
        libc::SYS_sched_yield,
        libc::SYS_set_robust_list,
        libc::SYS_sigaltstack,
    ];
    let mut allowed = BTreeMap::from_iter(always.map(|call| (call, Vec::new())));
    allowed.extend([
        (libc::SYS_read, vec![when(0, SeccompCmpOp::Eq, 0)?]),
        (libc::SYS_write, vec![when(0, SeccompCmpOp::Eq, 1)?, when(0, SeccompCmpOp::Eq, 2)?]),
        (libc::SYS_mmap, vec![with_flag(3, libc::MAP_ANONYMOUS)?]),
        (libc::SYS_clone, vec![with_flag(0, libc::CLONE_THREAD)?]),
        // For `abort`.
        (libc::SYS_tgkill, vec![when(0, SeccompCmpOp::Eq, std::process::id().into())?]),
    ]);
    // This error makes a C library fall back from `clone3`, whose flags a filter cannot read, to `clone`.
    let otherwise = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(allowed, otherwise, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}
