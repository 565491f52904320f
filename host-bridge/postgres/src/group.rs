//! Small writes of values that wait together share a transaction, and so a commit.
//!
//! The transaction waits for no lock, so that one space holds up no other. A write that would have to wait is handed
//! back to its caller, who makes it alone.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use witcell_core::store::Space;
use witcell_core::{Result, Threads};
use witcell_storage::store::KvBatch;

use crate::changes::{Changes, Locked};
use crate::db::Pool;
use crate::errors::away;
use crate::values::params;

const MAX_WRITES: usize = 256;
/// The most keys, and bytes, of a write that shares a commit.
const MAX_KEYS: usize = 16;
const MAX_BYTES: usize = 16 << 10;

pub(crate) enum Answer {
    /// Whether its conditions held.
    Done(Result<bool>),
    /// Nothing was written.
    HandedBack(KvBatch),
}

struct Write {
    space: Space,
    batch: KvBatch,
    reply: oneshot::Sender<Answer>,
}

/// For each write, how it has ended, or `None` if it must be made alone.
type Results = Vec<Option<Result<bool>>>;

pub(crate) struct GroupCommit {
    pool: Arc<Pool>,
    /// `None` while no task is committing.
    waiting: Mutex<Option<VecDeque<Write>>>,
}

impl GroupCommit {
    pub fn new(pool: Arc<Pool>) -> Arc<Self> {
        Arc::new(Self { pool, waiting: Mutex::default() })
    }

    pub async fn write(self: &Arc<Self>, threads: &Threads, space: &Space, batch: KvBatch) -> Answer {
        if !is_small(&batch) {
            return Answer::HandedBack(batch);
        }
        let (reply, answer) = oneshot::channel();
        let start = || {
            threads.spawn(self.clone().serve());
            VecDeque::new()
        };
        self.waiting.lock().get_or_insert_with(start).push_back(Write { space: space.clone(), batch, reply });
        answer.await.unwrap_or_else(|_| Answer::Done(Err(away("the host is stopping"))))
    }

    async fn serve(self: Arc<Self>) {
        while let Some(group) = self.next_group() {
            let results = match self.commit(&group).await {
                Ok(results) => results,
                // The server has refused it, and written nothing. One write may be the cause, and must not fail the others.
                Err(cause) if !cause.is_retryable() => vec![None; group.len()],
                Err(cause) => vec![Some(Err(cause)); group.len()],
            };
            for (Write { batch, reply, .. }, result) in group.into_iter().zip(results) {
                // Its call may have stopped.
                let _ = reply.send(result.map_or(Answer::HandedBack(batch), Answer::Done));
            }
        }
    }

    fn next_group(&self) -> Option<Vec<Write>> {
        let mut waiting = self.waiting.lock();
        waiting.take_if(|writes| writes.is_empty());
        let writes = waiting.as_mut()?;
        Some(writes.drain(..writes.len().min(MAX_WRITES)).collect())
    }

    async fn commit(&self, group: &[Write]) -> Result<Results> {
        let mut db = self.pool.begin("shared commits").await?;
        let lock = "
            SELECT position, id, kv_bytes FROM unnest($1::text[], $2::text[]) WITH ORDINALITY w (tenant, owner, position),
            LATERAL (SELECT id, kv_bytes FROM spaces WHERE tenant = w.tenant AND owner = w.owner
                     FOR NO KEY UPDATE SKIP LOCKED) locked
            ORDER BY position";
        let (tenants, owners): (Vec<_>, Vec<_>) = group.iter().map(|it| (&it.space.tenant, &it.space.owner)).unzip();
        let locked: Vec<(usize, i64, i64)> = db.rows(lock, params![tenants, owners]).await?;
        let locked = locked.into_iter().map(|(position, id, kv_bytes)| (position - 1, Locked { id, kv_bytes }));
        // Only now, with the locks held: the write of a call that has stopped must not land on a later one.
        let locked = Vec::from_iter(locked.filter(|(position, _)| !group[*position].reply.is_closed()));
        let batches = Vec::from_iter(locked.iter().map(|(position, space)| (*space, &group[*position].batch)));
        let (mut changes, mut results) = (Changes::read(&mut db, batches).await?, vec![None; group.len()]);
        for (position, space) in locked {
            let batch = &group[position].batch;
            results[position] = match changes.growth(space, batch) {
                // That check needs a lock on the whole tenant.
                Ok(Some(1..)) if batch.tenant_quota.is_some() => None,
                Ok(Some(growth)) => {
                    changes.apply(space, batch, growth);
                    Some(Ok(true))
                }
                Ok(None) => Some(Ok(false)),
                Err(refusal) => Some(Err(refusal)),
            };
        }
        changes.commit(db).await.map(|()| results)
    }
}

fn is_small(batch: &KvBatch) -> bool {
    let entries = batch.expect.iter().map(|(key, value)| (key, value)).chain(&batch.writes);
    batch.expect.len() + batch.writes.len() <= MAX_KEYS
        && entries.map(|(key, value)| key.len() + value.as_ref().map_or(0, String::len)).sum::<usize>() <= MAX_BYTES
}
