//! The threads that own the connections: one writer, readers beside it, and one for searches.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{Abort, failure, run, schema};
use crate::{Error, Result};

const READERS: usize = 2;
/// Writes that may share one commit, and so one sync.
const GROUP: usize = 256;
const SEARCH_TIME: Duration = Duration::from_secs(5);

type Read = Box<dyn FnOnce(&mut Connection) + Send>;

/// The channels have no bound because each message has a waiting call behind it.
pub(super) struct Threads {
    reads: Sender<Read>,
    searches: Sender<Read>,
    writes: Sender<Box<dyn Write>>,
}

impl Threads {
    pub fn start(file: &Path) -> Result<Self, Abort> {
        let mut writer = schema::connect(file)?;
        schema::migrate(&mut writer)?;
        let (writes, queue) = crossbeam_channel::unbounded();
        spawn("witcell-db-write", move || serve_writes(writer, &queue))?;
        Ok(Self { reads: readers(file, READERS)?, searches: readers(file, 1)?, writes })
    }

    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        read_on(&self.reads, |db| work(db)).await
    }

    /// A read whose cost a plugin chooses. It delays no other kind, and ends with its caller or at `SEARCH_TIME`.
    pub async fn search<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        let caller = Arc::new(());
        let waiting = Arc::downgrade(&caller);
        let bounded = move |db: &mut Connection| {
            let end = Instant::now() + SEARCH_TIME;
            db.progress_handler(100, Some(move || waiting.strong_count() == 0 || Instant::now() > end))?;
            work(db).map_err(|cause| match Instant::now() > end {
                true => failure(format!("a search may take {SEARCH_TIME:?}; use fewer or rarer words")).into(),
                false => cause,
            })
        };
        read_on(&self.searches, bounded).await
    }

    /// Runs `work` atomically, and answers after the commit.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        self.writes.send(Box::new(Job { work: Some(work), result: None, reply })).map_err(failure)?;
        answer.await.map_err(failure)?
    }
}

fn readers(file: &Path, count: usize) -> Result<Sender<Read>, Abort> {
    let (reads, queue) = crossbeam_channel::unbounded::<Read>();
    for _ in 0..count {
        let (mut db, queue) = (schema::connect(file)?, queue.clone());
        spawn("witcell-db-read", move || queue.iter().for_each(|read| read(&mut db)))?;
    }
    Ok(reads)
}

async fn read_on<T: Send + 'static>(
    readers: &Sender<Read>,
    work: impl FnOnce(&mut Connection) -> Result<T, Abort> + Send + 'static,
) -> Result<T> {
    let (reply, answer) = oneshot::channel();
    // A read whose call has already stopped is not begun.
    let read = move |db: &mut Connection| drop((!reply.is_closed()).then(|| reply.send(work(db))));
    readers.send(Box::new(read)).map_err(failure)?;
    Ok(answer.await.map_err(failure)??)
}

fn spawn(name: &str, serve: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(serve).map(drop).map_err(failure)
}

fn serve_writes(db: Connection, queue: &Receiver<Box<dyn Write>>) {
    for first in queue {
        let mut group: Vec<_> = std::iter::once(first).chain(queue.try_iter()).take(GROUP).collect();
        let committed = commit(&db, &mut group).map_err(failure);
        if !db.is_autocommit()
            && let Err(cause) = run(&db, "ROLLBACK", [])
        {
            tracing::warn!("cannot undo a failed write: {cause}");
        }
        for write in group {
            write.answer(committed.clone());
        }
    }
}

/// With statements that are prepared once, which the library's own transactions are not.
fn commit(db: &Connection, group: &mut [Box<dyn Write>]) -> rusqlite::Result<()> {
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

trait Write: Send {
    /// Returns whether to keep its changes.
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<bool>;

    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Job<F, T> {
    work: Option<F>,
    result: Option<Result<T>>,
    reply: oneshot::Sender<Result<T, Error>>,
}

impl<T: Send, F: FnOnce(&Connection) -> Result<T, Abort> + Send> Write for Job<F, T> {
    fn apply(&mut self, db: &Connection) -> rusqlite::Result<bool> {
        // A write whose call has already stopped is not begun.
        if let Some(work) = self.work.take_if(|_| !self.reply.is_closed()) {
            self.result = Some(match work(db) {
                Ok(value) => Ok(value),
                Err(Abort::Refused(error)) => Err(error),
                Err(Abort::Failed(cause)) => return Err(cause),
            });
        }
        Ok(matches!(self.result, Some(Ok(_))))
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        if let Some(result) = committed.err().map(Err).or(self.result) {
            // The call may have stopped since.
            let _ = self.reply.send(result);
        }
    }
}
