//! What a caller can hear of a call while it runs: its progress, its logs and the items of its stream.

use std::collections::VecDeque;
use std::ops::BitOr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, Sleep};
use witcell_error::text::clip;

use crate::scope::Signal;
use crate::{Error, ErrorCode, GuestValue, LogEntry, Reservation, Result};

/// Between two reports of progress. Of those that come sooner, only the latest is kept.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
const MAX_MESSAGE: usize = 1000;
/// The weight of unread items at which the guest has to wait.
const MAX_UNREAD: usize = 256 << 10;

/// Which [updates](Update) a caller wants. Join them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Follow(u8);

impl Follow {
    /// What the worker reports of its progress.
    pub const PROGRESS: Self = Self(1);
    /// Its logs, which the receipt has too.
    pub const LOGS: Self = Self(2);
    /// The items of the stream that it returns, which the output then leaves out.
    pub const ITEMS: Self = Self(4);
    /// All three.
    pub const ALL: Self = Self(7);

    /// From the names `progress`, `logs` and `items`.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        names.into_iter().try_fold(Self::default(), |all, name| match name {
            "progress" => Ok(all | Self::PROGRESS),
            "logs" => Ok(all | Self::LOGS),
            "items" => Ok(all | Self::ITEMS),
            _ => {
                let message = format!("a caller can follow `progress`, `logs` and `items`, and not {name:.60?}");
                Err(Error::new(ErrorCode::InvalidRequest, message))
            }
        })
    }

    /// Whether it has all of `other`.
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The end to give to a call, and the end to read.
    pub fn channel(self) -> (Feed, Updates) {
        let shared = Arc::new(Shared { follow: self, state: Mutex::default(), is_left: Signal::default() });
        (Feed(shared.clone()), Updates { shared, pause: None })
    }
}

impl BitOr for Follow {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How far a call has come, in its worker's own words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// In units of the worker's choice.
    pub done: u64,
    /// If the worker knows it.
    pub total: Option<u64>,
    /// It may be empty.
    pub message: String,
}

/// Something that a running call has reported or made. It serializes as `{"progress": ...}`, `{"log": ...}` or `{"item": ...}`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Update {
    /// At most 20 come in a second, and the last one always does.
    Progress(Progress),
    /// A record, or whole lines that were printed.
    Log(LogEntry),
    /// One item, or of a `stream<u8>` some bytes.
    Item(GuestValue),
}

pub(crate) struct Shared {
    follow: Follow,
    state: Mutex<State>,
    /// Fires when the reader of items has gone.
    pub is_left: Signal,
}

#[derive(Default)]
struct State {
    /// Logs need no bound here, since those of a call have one.
    queue: VecDeque<(Update, Option<Reservation>)>,
    unread: usize,
    progress: Option<Progress>,
    has_ended: bool,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl Shared {
    pub fn wants(&self, part: Follow) -> bool {
        self.follow.has(part)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        // A call on another thread may go on for a moment after its caller has given up.
        if !state.has_ended {
            change(&mut state);
        }
        let reader = state.reader.take();
        drop(state);
        reader.into_iter().for_each(Waker::wake);
    }

    pub fn report(&self, done: u64, total: Option<u64>, message: &str) {
        if self.wants(Follow::PROGRESS) {
            let progress = Progress { done, total, message: clip(message, MAX_MESSAGE).into() };
            self.change(|state| state.progress = Some(progress));
        }
    }

    pub fn log(&self, entry: LogEntry) {
        self.change(|state| state.queue.push_back((Update::Log(entry), None)));
    }

    /// Returns whether there is room for another.
    pub fn push(&self, item: GuestValue, memory: Option<Reservation>) -> bool {
        let mut has_room = false;
        self.change(|state| {
            state.unread += item.weight();
            state.queue.push_back((Update::Item(item), memory));
            has_room = state.unread < MAX_UNREAD;
        });
        has_room
    }

    pub fn poll_room(&self, cx: &Context<'_>) -> Poll<()> {
        let mut state = self.state.lock();
        if state.unread < MAX_UNREAD {
            return Poll::Ready(());
        }
        state.writer = Some(cx.waker().clone());
        Poll::Pending
    }
}

/// A call's end of [`Follow::channel`]. The updates end when it is dropped.
pub struct Feed(pub(crate) Arc<Shared>);

impl Drop for Feed {
    fn drop(&mut self) {
        self.0.change(|state| state.has_ended = true);
    }
}

/// A [`Stream`] of one call's updates, which ends with the call. Read it while the call is awaited.
///
/// A slow reader of items slows the guest, and dropping one cancels the call.
pub struct Updates {
    shared: Arc<Shared>,
    /// Until the next report of progress is due.
    pause: Option<Pin<Box<Sleep>>>,
}

impl Updates {
    /// The next one, or `None` after the last.
    pub async fn next(&mut self) -> Option<Update> {
        StreamExt::next(self).await
    }

    /// Awaits `call`, and gives each of its updates to `hear`.
    pub async fn during<T>(mut self, call: impl Future<Output = T>, mut hear: impl FnMut(Update)) -> T {
        let mut call = pin!(call);
        loop {
            tokio::select! {
                biased;
                Some(update) = self.next() => hear(update),
                outcome = &mut call => {
                    self.shared.change(|state| state.has_ended = true);
                    while let Some(update) = self.next().await {
                        hear(update);
                    }
                    return outcome;
                }
            }
        }
    }
}

impl Stream for Updates {
    type Item = Update;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Update>> {
        let Self { shared, pause } = &mut *self;
        let mut state = shared.state.lock();
        let is_last = state.has_ended && state.queue.is_empty();
        if state.progress.is_some()
            && (is_last || pause.as_mut().is_none_or(|pause| pause.as_mut().poll(cx).is_ready()))
        {
            *pause = Some(Box::pin(tokio::time::sleep_until(Instant::now() + PROGRESS_INTERVAL)));
            return Poll::Ready(state.progress.take().map(Update::Progress));
        }
        let Some((update, _memory)) = state.queue.pop_front() else {
            state.reader = Some(cx.waker().clone());
            return if is_last { Poll::Ready(None) } else { Poll::Pending };
        };
        if let Update::Item(item) = &update {
            state.unread -= item.weight();
        }
        let has_room = state.unread < MAX_UNREAD / 2;
        let writer = state.writer.take_if(|_| has_room);
        drop(state);
        writer.into_iter().for_each(Waker::wake);
        Poll::Ready(Some(update))
    }
}

impl Drop for Updates {
    fn drop(&mut self) {
        if self.shared.wants(Follow::ITEMS) {
            self.shared.is_left.fire();
        }
    }
}
