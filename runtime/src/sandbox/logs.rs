//! What a guest logs and prints during one call.

use std::collections::VecDeque;
use std::mem;

use super::CrashReport;
use crate::{LogEntry, LogLevel, Receipt};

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
}

impl Logs {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0, cut: false, entries: Vec::new(), stderr_tail: VecDeque::new(), unbilled: 0 }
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
    }

    pub fn crash_report(&mut self) -> Option<CrashReport> {
        CrashReport::find(&String::from_utf8_lossy(self.stderr_tail.make_contiguous()))
    }

    /// Moves everything into the receipt, and starts afresh.
    pub fn hand_over(&mut self, receipt: &mut Receipt) {
        let logs = mem::replace(self, Self::new(self.limit));
        let entry = |(level, text): (_, Vec<u8>)| LogEntry { level, message: String::from_utf8_lossy(&text).into() };
        receipt.logs = logs.entries.into_iter().map(entry).collect();
        receipt.logs_cut = logs.cut;
    }
}
