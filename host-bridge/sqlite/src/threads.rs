//! The threads that own the connections: one writer, readers beside it, and one for searches.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::oneshot;
use witcell_core::Result;

use super::{schema, writer};
use crate::cache::ValueCache;
use crate::open::Access;
use crate::query::{Abort, failure};
use crate::space::Reserve;
use crate::writer::{Job, Write};

const READERS: usize = 2;
const SEARCH_TIME: Duration = Duration::from_secs(5);

type Read = Box<dyn FnOnce(Result<&mut Connection>) + Send>;

/// A reader's connection, which others may use while the reader does not. One to a read-only database serves only one
/// read, and is not kept.
type Lasting = Arc<Mutex<Option<(Connection, ValueCache)>>>;

/// The channels have no bound because each message has a waiting call behind it.
pub(crate) struct Threads {
    reads: Sender<Read>,
    connections: Vec<Lasting>,
    searches: Sender<Read>,
    /// Or why nothing can be written.
    writes: Result<Sender<Box<dyn Write>>>,
}

impl Threads {
    pub fn start(access: &Access, writer: Option<Connection>, reserve: Arc<Reserve>) -> Result<Self, Abort> {
        let (writes, queue) = crossbeam_channel::unbounded();
        if let Some(db) = writer {
            spawn("witcell-db-write", move || {
                writer::serve(&db, &reserve, &queue);
                close(db);
            })?;
        }
        let writes = access.read_only.clone().map_or(Ok(writes), Err);
        let ((reads, connections), (searches, _)) = (readers(access, READERS)?, readers(access, 1)?);
        Ok(Self { reads, connections, searches, writes })
    }

    /// Reads on the caller's thread, and waits for no lock. Returns `None` if no connection is free, or the read fails.
    pub fn read_here<T>(&self, work: impl FnOnce(&Connection, &mut ValueCache) -> rusqlite::Result<T>) -> Option<T> {
        let mut free = self.connections.iter().find_map(|db| db.try_lock())?;
        let (db, cache) = free.as_mut()?;
        let read = db.busy_timeout(Duration::ZERO).and_then(|()| work(db, cache));
        db.busy_timeout(schema::TIMEOUT).and(read).ok()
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
        work: impl Fn(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        self.write_or_free(false, work).await
    }

    /// The same for work that frees space, and so must succeed on a full disk.
    pub async fn free<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        self.write_or_free(true, work).await
    }

    pub async fn write_or_free<T: Send + 'static>(
        &self,
        frees_space: bool,
        work: impl Fn(&Connection) -> Result<T, Abort> + Send + 'static,
    ) -> Result<T> {
        let ((reply, answer), writes) = (oneshot::channel(), self.writes.as_ref().map_err(Clone::clone)?);
        writes.send(Box::new(Job { work, frees_space, result: None, reply })).map_err(failure)?;
        answer.await.map_err(failure)?
    }
}

fn readers(access: &Access, count: usize) -> Result<(Sender<Read>, Vec<Lasting>), Abort> {
    let ((reads, queue), mut connections) = (crossbeam_channel::unbounded::<Read>(), Vec::new());
    for _ in 0..count {
        let (access, queue) = (access.clone(), queue.clone());
        let db = access.read_only.is_none().then(|| access.connect()).transpose()?;
        let lasting = Arc::new(Mutex::new(db.map(|db| (db, ValueCache::default()))));
        connections.push(lasting.clone());
        spawn("witcell-db-read", move || {
            for read in queue {
                match &mut *lasting.lock() {
                    Some((db, _)) => read(Ok(db)),
                    None => read(access.connect().as_mut().map_err(failure)),
                }
            }
            lasting.lock().take().into_iter().for_each(|(db, _)| close(db));
        })?;
    }
    Ok((reads, connections))
}

async fn read_on<T: Send + 'static>(
    readers: &Sender<Read>,
    work: impl FnOnce(&mut Connection) -> Result<T, Abort> + Send + 'static,
) -> Result<T> {
    let (reply, answer) = oneshot::channel();
    let read = move |db: Result<&mut Connection>| {
        // A read whose call has already stopped is not begun.
        if !reply.is_closed() {
            let _ = reply.send(db.and_then(|db| Ok(work(db)?)));
        }
    };
    readers.send(Box::new(read)).map_err(failure)?;
    answer.await.map_err(failure)?
}

/// The last connection to close moves the log into the database's file. Two that close at once would each see the
/// other and leave that undone, so they take turns.
fn close(db: Connection) {
    static CLOSING: Mutex<()> = Mutex::new(());
    let _turn = CLOSING.lock();
    drop(db);
}

fn spawn(name: &str, serve: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(serve).map(drop).map_err(failure)
}
