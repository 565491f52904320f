//! Everything that the command prints. Results go to stdout, the rest to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Steps that end sooner than this show no progress.
const QUIET: Duration = Duration::from_millis(700);

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
pub fn result(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints a message, which may quote a guest.
pub fn note(text: impl Display) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", inert(&text.to_string()));
}

/// Prints what a call has logged.
pub fn logs(receipt: &witcell::Receipt) {
    log_lines(receipt).for_each(note);
}

/// Every line is marked, so that a guest cannot pose as this command.
pub fn log_lines(receipt: &witcell::Receipt) -> impl Iterator<Item = String> {
    let lines = receipt.logs.iter().flat_map(entry_lines);
    lines.chain(receipt.logs_cut.then(|| "(the rest of the logs was cut)".into()))
}

pub fn entry_lines(entry: &witcell::LogEntry) -> impl Iterator<Item = String> {
    let level = format!("{:?}", entry.level).to_lowercase();
    entry.message.lines().map(move |line| format!("[{level}] {line}"))
}

/// Prints the library's warnings, and the logs of service providers. `WITCELL_LOG` is another level.
pub fn show_traces() {
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).without_time().with_target(false);
    let level = std::env::var("WITCELL_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("witcell", level)).init();
}

/// Escapes the characters with which text could drive a terminal.
pub fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}

/// Awaits `work`. If it takes a while, shows a spinner, or one line where stderr is no terminal.
pub async fn step<T>(label: &str, work: impl IntoFuture<Output = T>) -> T {
    let mut work = std::pin::pin!(work.into_future());
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("a valid template");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(inert(label));
    if spinner.is_hidden() {
        note(format_args!("{label}..."));
    }
    spinner.enable_steady_tick(Duration::from_millis(100));
    let done = work.await;
    spinner.finish_and_clear();
    done
}

/// A bar for bytes, which goes away when it is dropped. Where stderr is no terminal, it prints one line.
pub fn transfer(label: &str, size: Option<u64>) -> ProgressBar {
    let (bar, template) = match size {
        Some(size) => (ProgressBar::new(size), "{msg} {wide_bar} {bytes} of {total_bytes} ({eta})"),
        None => (ProgressBar::no_length(), "{msg} {bytes} ({elapsed})"),
    };
    if bar.is_hidden() {
        note(format_args!("{label}{}...", size.map(|size| format!(" ({})", HumanBytes(size))).unwrap_or_default()));
    }
    let style = ProgressStyle::with_template(template).expect("a valid template");
    bar.with_style(style).with_message(inert(label)).with_finish(ProgressFinish::AndClear)
}
