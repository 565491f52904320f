//! Shows a call while it runs: items on stdout, and logs and a progress bar on stderr.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use witcell::{Progress, Update};

use crate::terminal;

/// Between two lines of progress, where stderr is no terminal.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Live {
    bar: Option<ProgressBar>,
    last_line: Option<Instant>,
}

impl Live {
    /// Fails if an item cannot be written.
    pub fn show(&mut self, update: Update) -> io::Result<()> {
        match update {
            Update::Progress(progress) => self.advance(progress),
            Update::Log(entry) => self.above_bar(|| terminal::entry_lines(&entry).for_each(terminal::note)),
            Update::Item(item) => {
                let mut line = serde_json::to_vec(&item)?;
                line.push(b'\n');
                let write = || io::stdout().write_all(&line);
                return if io::IsTerminal::is_terminal(&io::stdout()) { self.above_bar(write) } else { write() };
            }
            _ => {}
        }
        Ok(())
    }

    fn above_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn advance(&mut self, Progress { done, total, message, .. }: Progress) {
        let message = terminal::inert(&message).replace('\n', " ");
        let bar = self.bar.get_or_insert_with(|| ProgressBar::no_length().with_finish(ProgressFinish::AndClear));
        if bar.is_hidden() {
            if self.last_line.is_none_or(|last| last.elapsed() >= LINE_INTERVAL) {
                self.last_line = Some(Instant::now());
                let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
                terminal::note(format!("[progress] {done}{total} {message}").trim_end());
            }
            return;
        }
        let template = match total {
            Some(_) => "{bar:30} {human_pos} of {human_len} ({eta}) {wide_msg}",
            None => "{spinner} {human_pos} ({elapsed}) {wide_msg}",
        };
        bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        total.into_iter().for_each(|total| bar.set_length(total));
        bar.set_position(done);
        bar.set_message(message);
    }
}
