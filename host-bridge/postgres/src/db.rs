//! Pooled connections, and transactions that may be dropped at any moment.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use deadpool::managed::{self, Metrics, PoolError, RecycleError, RecycleResult};
use deadpool_postgres::ClientWrapper;
use futures_util::{Stream, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout;
use tokio_postgres::SimpleQueryMessage;
use witcell_core::{Error, Result, Threads, invalid_request};
use witcell_store::tables::Cells;

use crate::address::{Address, SESSION};
use crate::errors::{TIMEOUT, away, damaged, failure, soon};
use crate::values::{Column, FromRow, Params, cells};

const CONNECTIONS: usize = 16;
/// For a statement. The server gives up sooner, if it is there.
const STATEMENT: Duration = Duration::from_secs(12);

type Object = managed::Object<Connector>;

/// Keeps connections on the host's own threads, so that they outlive the runtime of whichever call has opened them.
struct Connector(Address, Arc<Threads>);

impl managed::Manager for Connector {
    type Type = ClientWrapper;
    type Error = Error;

    async fn create(&self) -> Result<ClientWrapper> {
        let address = self.0.clone();
        let connect = async move {
            let (client, connection) = address.connect().await?;
            let client = ClientWrapper::new(client, tokio::spawn(async { drop(connection.await) }));
            soon(client.batch_execute(SESSION)).await.map(|()| client)
        };
        self.1.run(connect).await
    }

    async fn recycle(&self, client: &mut ClientWrapper, _: &Metrics) -> RecycleResult<Error> {
        if client.is_closed() { Err(RecycleError::message("it is closed")) } else { Ok(()) }
    }
}

pub(crate) struct Pool {
    pool: Arc<managed::Pool<Connector>>,
    threads: Arc<Threads>,
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Pool {
    pub fn new(address: &Address, threads: Arc<Threads>) -> Self {
        let pool = managed::Pool::builder(Connector(address.clone(), threads.clone())).max_size(CONNECTIONS);
        let pool = pool.runtime(deadpool::Runtime::Tokio1).wait_timeout(Some(TIMEOUT)).build();
        Self { pool: Arc::new(pool.expect("it has a runtime")), threads, turns: Mutex::default() }
    }

    /// A pooler in transaction mode takes `LISTEN`, `SET` and session locks, and then loses them. It shows in that
    /// two connections share a server's process, or that one has several.
    pub async fn refuse_transaction_pooler(&self) -> Result<()> {
        let (mut first, mut second) = tokio::try_join!(self.get(), self.get())?;
        let before = [first.process().await?, first.process().await?];
        let (other, after) = (second.process().await?, first.process().await?);
        if before == [after.clone(), after.clone()] && other != after {
            return Ok(());
        }
        Err(invalid_request(
            "the database is behind a pooler in transaction mode, and Witcell needs whole sessions; connect directly, or \
             in session mode",
        ))
    }

    /// Returns a function that closes the connections which are not in use. It does not keep the pool, or the
    /// threads that it is called on, alive.
    pub fn forgetter(&self) -> impl Fn() + Send + use<> {
        let pool = Arc::downgrade(&self.pool);
        move || drop(pool.upgrade().map(|pool| pool.retain(|_, _| false)))
    }

    pub async fn get(&self) -> Result<Db> {
        let connection = self.pool.get().await.map_err(|cause| match cause {
            PoolError::Backend(cause) => cause,
            PoolError::Timeout(_) => away("no connection came free in time"),
            other => away(other),
        })?;
        let threads = self.threads.clone();
        Ok(Db {
            connection: Some(connection),
            threads,
            turn: None,
            is_open: false,
            is_busy: false,
            time_limit: STATEMENT,
        })
    }

    /// One statement by itself.
    pub async fn rows<T: FromRow>(&self, statement: &str, params: Params<'_>) -> Result<Vec<T>> {
        self.get().await?.rows(statement, params).await
    }

    pub async fn one<T: Column>(&self, statement: &str, params: Params<'_>) -> Result<Option<T>> {
        self.get().await?.one(statement, params).await
    }

    pub async fn column(&self, statement: &str, params: Params<'_>) -> Result<Vec<String>> {
        Ok(self.rows(statement, params).await?.into_iter().map(|(text,)| text).collect())
    }

    pub async fn run(&self, statement: &str, params: Params<'_>) -> Result<()> {
        self.get().await?.run(statement, params).await.map(drop)
    }

    /// This node's transactions on one `subject` take turns before they take a connection. So one plugin cannot
    /// fill the pool, and a write whose call was cancelled never lands on a later one.
    pub async fn begin(&self, subject: impl Into<String>) -> Result<Db> {
        let turn = {
            let mut turns = self.turns.lock();
            if turns.len() == turns.capacity() {
                turns.retain(|_, turn| turn.strong_count() > 0);
            }
            let known = turns.entry(subject.into()).or_default();
            let turn = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&turn);
            turn
        };
        let turn = timeout(STATEMENT, turn.lock_owned()).await.map_err(|_| away("earlier writes are still waiting"))?;
        let mut db = self.get().await?;
        (db.turn, db.is_open) = (Some(turn), true);
        db.script("BEGIN").await.map(|()| db)
    }
}

/// A connection. Dropping it undoes a transaction that was not committed.
pub(crate) struct Db {
    connection: Option<Object>,
    threads: Arc<Threads>,
    turn: Option<OwnedMutexGuard<()>>,
    is_open: bool,
    is_busy: bool,
    time_limit: Duration,
}

impl Db {
    /// Lifts the limits on this transaction's time.
    pub async fn unhurried(mut self) -> Result<Self> {
        self.script("SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '10min'").await?;
        self.time_limit = Duration::from_secs(24 * 3600);
        Ok(self)
    }

    async fn wait<'a, T, F>(&'a mut self, work: impl FnOnce(&'a Object) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, tokio_postgres::Error>>,
    {
        self.is_busy = true;
        let done = timeout(self.time_limit, work(self.connection.as_ref().expect("present until dropped"))).await;
        self.is_busy = done.is_err();
        done.map_err(|_| away("it gave no answer in time"))?.map_err(failure)
    }

    /// The id of the server's process, by a query that is not prepared.
    async fn process(&mut self) -> Result<Option<String>> {
        let answer = self.wait(|db| db.simple_query("SELECT pg_backend_pid()")).await?;
        Ok(answer.iter().find_map(|part| match part {
            SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
            _ => None,
        }))
    }

    pub async fn script(&mut self, statements: &str) -> Result<()> {
        self.wait(|db| db.batch_execute(statements)).await
    }

    pub async fn commit(mut self) -> Result<()> {
        self.script("COMMIT").await.map(|()| self.is_open = false)
    }

    /// Sends the transaction's last statement and its commit together. If the statement fails, the commit undoes all.
    pub async fn commit_after(mut self, statement: &str, params: Params<'_>) -> Result<()> {
        let both = self.wait(|db| async move {
            let statement = db.prepare_cached(statement).await?;
            // In this order, since each is sent as it is first polled.
            let (changed, committed) = tokio::join!(biased; db.execute(&statement, params), db.batch_execute("COMMIT"));
            changed.and(committed)
        });
        both.await.map(|()| self.is_open = false)
    }

    /// Returns the number of rows that were changed.
    pub async fn run(&mut self, statement: &str, params: Params<'_>) -> Result<u64> {
        self.wait(|db| async move { db.execute(&db.prepare_cached(statement).await?, params).await }).await
    }

    pub async fn rows<T: FromRow>(&mut self, statement: &str, params: Params<'_>) -> Result<Vec<T>> {
        let rows: Vec<_> =
            self.wait(|db| async move { db.query(&db.prepare_cached(statement).await?, params).await }).await?;
        rows.iter().map(T::from_row).collect::<Result<_, _>>().map_err(|cause| damaged().with_source(cause))
    }

    /// The one column of the one row, if there is a row.
    pub async fn one<T: Column>(&mut self, statement: &str, params: Params<'_>) -> Result<Option<T>> {
        Ok(self.rows(statement, params).await?.pop().map(|(value,)| value))
    }

    pub async fn stream(&mut self, select: &str) -> Result<impl Stream<Item = Result<Cells>> + use<>> {
        let rows = self.wait(|db| db.query_raw(select, Vec::<i64>::new())).await?;
        Ok(rows.and_then(|row| std::future::ready(cells(&row))).map_err(failure))
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take_if(|_| self.is_open || self.is_busy) {
            let (turn, statement) = (self.turn.take(), if self.is_open { "ROLLBACK" } else { "" });
            // It is answered after whatever is still running, and only then is the connection free.
            self.threads.spawn(async move {
                if !matches!(timeout(STATEMENT, connection.batch_execute(statement)).await, Ok(Ok(()))) {
                    drop(Object::take(connection));
                }
                drop(turn);
            });
        }
    }
}
