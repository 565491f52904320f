//! Compiling in a child process that can be capped and killed.
//!
//! The child reads a component or a module on stdin. It writes its output to stdout and exits with 0, or the reason to stderr
//! and exits with [`REFUSED`]. With an output, stderr has a warning or nothing.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Once;
use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;
use witcell_error::text::clip;

use super::invalid;
use super::job::{Job, Output};
use crate::engine::{self, Layout, Target, USUAL_STACK, shortage};
use crate::{Error, ErrorCode, Result, blocking};

/// Marks a process as the child. Its value is `MEMORY SECONDS COMPACT`, and then `STACK MODULE CONCURRENT`, which default to a component for the usual engine.
const JOB: &str = "WITCELL_COMPILE_JOB";
const REFUSED: i32 = 3;
/// Keeps the output of any other program from being taken for native code.
const GREETING: &[u8] = b"witcell artifact\n";
/// The variables that the child gets. The others may hold the host's secrets.
const INHERITED: [&str; 6] =
    ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "SystemRoot", "RAYON_NUM_THREADS"];

/// A program that compiles components for the host, under caps on time and memory. On Linux it first gives up all
/// but its pipes, through seccomp and Landlock.
///
/// The program is a build of the same Witcell version whose `main` begins with
/// [`Compiler::serve_if_asked`]: usually the host itself, or the `witcell` binary.
#[derive(Clone, Debug)]
pub struct Compiler {
    program: PathBuf,
    args: Vec<OsString>,
    timeout: Duration,
    memory: u64,
}

impl Compiler {
    /// Compiles in `program`, for at most 5 minutes and in at most 4 GiB.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), args: Vec::new(), timeout: Duration::from_secs(300), memory: 4 << 30 }
    }

    /// Gives the program arguments, as an interpreter needs to find the script that serves.
    pub fn args(self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { args: args.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the wall time for one component.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets the child's memory, in bytes. Only Linux enforces it.
    pub fn memory(self, memory: u64) -> Self {
        Self { memory, ..self }
    }

    /// If a host started this process as its compiler, compiles and exits.
    pub fn serve_if_asked() {
        let Ok(job) = std::env::var(JOB) else { return };
        std::process::exit(match serve(&job) {
            Ok(()) => 0,
            Err(cause) => match cause.downcast_ref::<Error>() {
                Some(refusal) if refusal.code() == ErrorCode::PackageInvalid => {
                    eprint!("{}", refusal.message());
                    REFUSED
                }
                _ => {
                    eprint!("{cause}");
                    1
                }
            },
        })
    }

    /// `began` is when the first job for this component did.
    pub(super) async fn compile(
        &self,
        job: Job,
        Target { layout, stack, is_concurrent }: Target,
        source: &[u8],
        began: Instant,
    ) -> Result<Output> {
        let broken = |cause: &(dyn std::fmt::Display + Sync)| {
            Error::new(ErrorCode::RequestFailed, format!("cannot compile with {}: {cause}", self.program.display()))
        };
        // The child cannot read the files that tell of a container's share of the cores.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut child = tokio::process::Command::new(&self.program)
            .args(&self.args)
            .env_clear()
            .env("RAYON_NUM_THREADS", cores.to_string())
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env(
                JOB,
                format!(
                    "{} {} {} {stack} {} {is_concurrent}",
                    self.memory,
                    self.timeout.as_secs(),
                    layout == Layout::Compact,
                    job == Job::Module
                ),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| broken(&cause))?;
        let mut stdin = child.stdin.take().expect("piped above");
        // A write fails only when the child is gone, and its exit says more.
        let exchange = async { tokio::join!(async move { stdin.write_all(source).await }, child.wait_with_output()).1 };
        let output = tokio::time::timeout(self.timeout.saturating_sub(began.elapsed()), exchange)
            .await
            .map_err(|_| invalid(format!("compiling the component took longer than {:?}", self.timeout)))?
            .map_err(|cause| broken(&cause))?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        match (output.status.code(), output.stdout.strip_prefix(GREETING)) {
            (Some(0), Some(_)) => {
                static WARNED: Once = Once::new();
                if !stderr.is_empty() {
                    WARNED.call_once(|| tracing::warn!(parent: None, "{}", clip(stderr.trim(), 1000)));
                }
                let read = blocking(move || ciborium::from_reader(&output.stdout[GREETING.len()..])).await;
                read.map_err(|_| broken(&"it is another version of Witcell"))
            }
            (Some(REFUSED), Some(_)) => Err(invalid(stderr)),
            (_, Some(_)) if lacks_memory(output.status, self.memory) => Err(shortage("compiling")),
            (_, Some(_)) => Err(invalid(format!(
                "the component cannot be compiled in {} bytes of memory ({}): {}",
                self.memory,
                output.status,
                clip(stderr.trim(), 1000)
            ))),
            (_, None) => Err(broken(&"its `main` must begin with `Compiler::serve_if_asked()`")),
        }
    }
}

fn serve(job: &str) -> Result<(), Box<dyn std::error::Error>> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(GREETING)?;
    stdout.flush()?;
    let usual_stack = USUAL_STACK.to_string();
    let [memory, seconds, compact, stack, module, concurrent, ..] =
        Vec::from_iter(job.split(' ').chain([&*usual_stack, "false", "false"]))[..]
    else {
        return Err(format!("{JOB} is malformed").into());
    };
    cap_memory(memory.parse()?)?;
    // Before any thread starts, and before the first byte of a stranger's is read.
    #[cfg(target_os = "linux")]
    let lacking = super::confine::confine();
    // The host kills a slow child. This ends one whose host has died.
    let time_limit = Duration::from_secs(seconds.parse::<u64>()?.saturating_add(5));
    std::thread::spawn(move || {
        std::thread::sleep(time_limit);
        std::process::exit(1)
    });
    let layout = if compact.parse()? { Layout::Compact } else { Layout::Reserved };
    let target = Target { layout, stack: stack.parse()?, is_concurrent: concurrent == "true" };
    let engine = engine::on_demand(target, false)?;
    let mut source = Vec::new();
    std::io::stdin().read_to_end(&mut source)?;
    let job = if module.parse()? { Job::Module } else { Job::Component };
    let mut output = Vec::new();
    ciborium::into_writer(&job.run(&engine, target, &source)?, &mut output)?;
    stdout.write_all(&output)?;
    #[cfg(target_os = "linux")]
    if !lacking.is_empty() {
        eprint!("the compiler runs without {}, which this system does not offer", lacking.join(" and "));
    }
    Ok(stdout.flush()?)
}

/// Whether a child that has died had less than its `cap`: by a lower limit that it has inherited, or as the system killed it.
#[cfg(target_os = "linux")]
fn lacks_memory(status: ExitStatus, cap: u64) -> bool {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Resource, getrlimit};

    let is_lower = |resource| getrlimit(resource).current.is_some_and(|inherited| inherited < cap);
    status.signal() == Some(libc::SIGKILL) || is_lower(Resource::Data) || is_lower(Resource::As)
}

#[cfg(not(target_os = "linux"))]
fn lacks_memory(_: ExitStatus, _cap: u64) -> bool {
    false
}

#[cfg(target_os = "linux")]
fn cap_memory(bytes: u64) -> std::io::Result<()> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    // Unlike address space, the data limit ignores the allocator's idle reservations.
    for (resource, cap) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        let cap = Some(getrlimit(resource).current.map_or(cap, |inherited| inherited.min(cap)));
        setrlimit(resource, Rlimit { current: cap, maximum: cap })?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn cap_memory(_bytes: u64) -> std::io::Result<()> {
    Ok(())
}
