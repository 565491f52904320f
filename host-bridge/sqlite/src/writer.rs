//! The one thread that writes. Writes that wait together share a commit.

use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use rusqlite::Connection;
use tokio::sync::oneshot;
use witcell_core::{Error, Result};

use crate::query::{Abort, run};
use crate::space::{Reserve, empty_log};

/// Writes that may share one commit, and so one sync.
const GROUP: usize = 256;
/// A write that comes this soon after a commit is taken to be one of a series.
const SOON: Duration = Duration::from_micros(150);

pub(crate) trait Write: Send {
    /// Returns whether to keep its changes. It is applied again after a commit that lacked room.
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<bool>;

    /// Whether it may use the reserve.
    fn frees_space(&self) -> bool;

    fn answer(self: Box<Self>, committed: Result<()>);
}

pub(crate) fn serve(db: &Connection, reserve: &Reserve, queue: &Receiver<Box<dyn Write>>) {
    let mut is_series = false;
    while let Some(first) = next_write(queue, &mut is_series) {
        let mut group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).take(GROUP).collect();
        match commit(db, &mut group) {
            Err(cause) if cause.is_lack_of_room() => {
                empty_log(db);
                group.into_iter().for_each(|write| commit_with_little_room(db, reserve, write));
            }
            committed => {
                let committed = committed.map_err(Error::from);
                group.into_iter().for_each(|write| write.answer(committed.clone()));
                reserve.refill_if_short();
            }
        }
    }
}

/// Waking a thread takes a good part of a commit's time on a fast disk, so during a series the writer stays awake.
fn next_write(queue: &Receiver<Box<dyn Write>>, is_series: &mut bool) -> Option<Box<dyn Write>> {
    let since = Instant::now();
    while *is_series && queue.is_empty() && since.elapsed() < SOON {
        std::thread::yield_now();
    }
    let write = queue.recv().ok();
    *is_series = since.elapsed() < SOON;
    write
}

/// By itself, so that one large write does not fail the small ones beside it.
fn commit_with_little_room(db: &Connection, reserve: &Reserve, write: Box<dyn Write>) {
    let mut alone = [write];
    let mut committed = commit(db, &mut alone);
    if committed.as_ref().is_err_and(Abort::is_lack_of_room) && alone[0].frees_space() && reserve.release() {
        committed = commit(db, &mut alone);
    }
    // A commit that has failed leaves its pages in the log too.
    empty_log(db);
    reserve.refill_if_short();
    let [write] = alone;
    write.answer(committed.map_err(Error::from));
}

fn commit(db: &Connection, group: &mut [Box<dyn Write>]) -> Result<(), Abort> {
    let committed = transact(db, group);
    if !db.is_autocommit()
        && let Err(cause) = run(db, "ROLLBACK", [])
    {
        tracing::warn!("cannot undo a failed write: {cause}");
    }
    Ok(committed?)
}

/// With statements that are prepared once, which the library's own transactions are not.
fn transact(db: &Connection, group: &mut [Box<dyn Write>]) -> rusqlite::Result<()> {
    run(db, "BEGIN IMMEDIATE", [])?;
    if let [only] = group {
        return run(db, if only.apply(db)? { "COMMIT" } else { "ROLLBACK" }, []);
    }
    for write in group {
        run(db, "SAVEPOINT one", [])?;
        if !write.apply(db)? {
            run(db, "ROLLBACK TO one", [])?;
        }
        run(db, "RELEASE one", [])?;
    }
    run(db, "COMMIT", [])
}

pub(crate) struct Job<F, T> {
    pub work: F,
    pub frees_space: bool,
    pub result: Option<Result<T>>,
    pub reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: Fn(&Connection) -> Result<T, Abort> + Send> Write for Job<F, T> {
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<bool> {
        // A write whose call has already stopped is not begun.
        self.result = match (!self.reply.is_closed()).then(|| (self.work)(db)) {
            None => None,
            Some(Ok(value)) => Some(Ok(value)),
            Some(Err(Abort::Refused(error))) => Some(Err(error)),
            Some(Err(Abort::Failed(cause))) => return Err(cause),
        };
        Ok(matches!(self.result, Some(Ok(_))))
    }

    fn frees_space(&self) -> bool {
        self.frees_space
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        if let Some(result) = committed.err().map(Err).or(self.result) {
            // The call may have stopped since.
            let _ = self.reply.send(result);
        }
    }
}
