//! What a guest logs and prints during one call.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use super::CrashReport;
use crate::{LogEntry, LogLevel, Receipt, follow};

/// How much of the end of stderr is kept for explaining a crash.
const TAIL: usize = 32 << 10;

pub(crate) struct Logs {
    limit: usize,
    used: usize,
    cut: bool,
    // Bytes, since a character may be split across two writes.
    entries: Vec<(LogLevel, Vec<u8>)>,
    stderr_tail: VecDeque<u8>,
    /// Bytes printed or sent that the meter has not charged for yet.
    pub unbilled: usize,
    /// If the caller follows them, with the entry and the byte up to which it has them.
    pub feed: Option<Arc<follow::Shared>>,
    sent: (usize, usize),
}

impl Logs {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            used: 0,
            cut: false,
            entries: Vec::new(),
            stderr_tail: VecDeque::new(),
            unbilled: 0,
            feed: None,
            sent: (0, 0),
        }
    }

    pub fn record(&mut self, level: LogLevel, message: &str) {
        let kept = &message[..message.floor_char_boundary(self.limit - self.used)];
        let fits = !self.cut && self.used < self.limit;
        if fits {
            // An empty record takes a byte, or their number would be unbounded.
            self.used += kept.len().max(1);
            self.entries.push((level, kept.into()));
        }
        self.cut |= !fits || kept.len() < message.len();
        if fits {
            self.forward(false);
        }
    }

    pub fn print(&mut self, stream: LogLevel, bytes: &[u8]) {
        self.unbilled += bytes.len();
        if stream == LogLevel::Stderr {
            self.stderr_tail.extend(&bytes[bytes.len().saturating_sub(TAIL)..]);
            self.stderr_tail.drain(..self.stderr_tail.len().saturating_sub(TAIL));
        }
        let room = if self.cut { 0 } else { self.limit - self.used };
        let kept = &bytes[..bytes.len().min(room)];
        self.used += kept.len();
        self.cut |= kept.len() < bytes.len();
        match self.entries.last_mut() {
            _ if kept.is_empty() => {}
            Some((level, text)) if *level == stream => text.extend(kept),
            _ => self.entries.push((stream, kept.into())),
        }
        if kept.contains(&b'\n') {
            self.forward(true);
        }
    }

    /// While `is_printing`, the last entry may grow, so it is sent only up to its last line's end.
    fn forward(&mut self, is_printing: bool) {
        let Some(feed) = &self.feed else { return };
        while let Some((level, text)) = self.entries.get(self.sent.0) {
            let (rest, may_grow) = (&text[self.sent.1..], is_printing && self.sent.0 + 1 == self.entries.len());
            let end =
                if may_grow { rest.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1) } else { rest.len() };
            if end > 0 || text.is_empty() {
                feed.log(LogEntry { level: *level, message: String::from_utf8_lossy(&rest[..end]).into() });
            }
            if may_grow {
                return self.sent.1 += end;
            }
            self.sent = (self.sent.0 + 1, 0);
        }
    }

    pub fn crash_report(&mut self) -> Option<CrashReport> {
        CrashReport::find(&String::from_utf8_lossy(self.stderr_tail.make_contiguous()))
    }

    /// Moves everything into the receipt, and starts afresh.
    pub fn hand_over(&mut self, receipt: &mut Receipt) {
        self.forward(false);
        let logs = mem::replace(self, Self::new(self.limit));
        let entry = |(level, text): (_, Vec<u8>)| LogEntry { level, message: String::from_utf8_lossy(&text).into() };
        receipt.logs = logs.entries.into_iter().map(entry).collect();
        receipt.logs_cut = logs.cut;
    }
}
