//! Holding the trash, and what a repair needs.

use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;

use super::Postgres;
use super::db::{away, soon};
use crate::Result;
use crate::store::{Space, TrashHold};

/// The class of the advisory lock that each hold shares.
const HOLDS: i32 = 2_003_399_780;

impl Postgres {
    /// On a connection of its own, so that the server ends the hold with a process that dies or freezes.
    pub(super) async fn take_hold(&self) -> Result<TrashHold> {
        let (address, (taken, outcome)) = (self.address.clone(), tokio::sync::oneshot::channel());
        let hold = async move {
            let (client, connection) = match address.connect().await {
                Ok(connected) => connected,
                Err(cause) => return drop(taken.send(Err(cause))),
            };
            let keep = async {
                let lock = format!("SET idle_session_timeout = '30s'; SELECT pg_advisory_lock_shared({HOLDS}, 0)");
                let _ = taken.send(soon(client.batch_execute(&lock)).await);
                while client.batch_execute("").await.is_ok() {
                    tokio::time::sleep(Duration::from_secs(5)).await;
                }
            };
            let _ = tokio::join!(keep, connection);
        };
        // Dropping the set stops its task.
        let mut task = JoinSet::new();
        task.spawn_on(hold, self.threads.handle());
        outcome.await.map_err(away)?.map(|()| Box::new(task) as TrashHold)
    }

    pub(super) async fn has_holds(&self) -> Result<bool> {
        let select = format!(
            "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND classid = {HOLDS} AND granted
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1"
        );
        Ok(self.pool.one::<i64>(&select, json!([])).await?.is_some())
    }

    pub(super) async fn recount(&self, space: &Space) -> Result<()> {
        let (mut db, id, _) = self.lock(space).await?;
        // Counted here, because the server's lengths include the escapes of `cells.rs`.
        let values: Vec<(String, String)> = db.rows("SELECT key, value FROM kv WHERE space = $1", json!([id])).await?;
        let bytes: usize = values.iter().map(|(key, value)| key.len() + value.len()).sum();
        db.run("UPDATE spaces SET kv_bytes = $2 WHERE id = $1", json!([id, bytes])).await?;
        db.commit().await
    }
}
