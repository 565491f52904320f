//! Reading and filling the whole database.

use std::pin::pin;

use futures_util::TryStreamExt;
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender};
use witcell_core::Result;
use witcell_core::ids::random_id;
use witcell_core::store::Space;
use witcell_store::Database;
use witcell_store::tables::{Cells, Load, PASSAGES, TABLES, Table, broken_off};
use witcell_workspace::store::{not_empty, stems};

use crate::database::Postgres;
use crate::db::Db;
use crate::node::CHANGES;
use crate::values::{Escaped, params};

async fn insert(db: &mut Db, table: &Table, mut rows: Vec<Cells>) -> Result<()> {
    let (name, mut names) = (table.name, table.columns.to_owned());
    if name == PASSAGES.name {
        names += ", stemmed";
        for cells in &mut rows {
            cells.push(stems::of_passage(cells.last().and_then(Value::as_str).unwrap_or_default()).into());
        }
    }
    let types = "SELECT atttypid::regtype::text FROM unnest(string_to_array($2, ', ')) WITH ORDINALITY c (name, number)
                 JOIN pg_attribute ON attname = name AND attrelid = $1::text::regclass ORDER BY number";
    let types: Vec<(String,)> = db.rows(types, params![name, names]).await?;
    let arrays = Vec::from_iter(types.iter().zip(1..).map(|((ty,), number)| format!("${number}::{ty}[]"))).join(", ");
    let insert = format!("INSERT INTO {name} ({names}) SELECT * FROM unnest({arrays})");
    // One array for each column, as `unnest` takes them.
    let columns = Vec::from_iter(
        (0..types.len()).map(|position| Escaped(Vec::from_iter(rows.iter().map(|cells| &cells[position])))),
    );
    db.run(&insert, &Vec::from_iter(columns.iter().map(|column| column as _))).await.map(drop)
}

#[async_trait::async_trait]
impl Database for Postgres {
    async fn storage_mark(&self) -> Result<Option<String>> {
        self.pool.one("SELECT value FROM settings WHERE tenant = '' AND name = 'vault'", params![]).await
    }

    async fn mark_storage(&self, mark: String) -> Result<()> {
        self.pool.run("INSERT INTO settings VALUES ('', 'vault', $1) ON CONFLICT DO NOTHING", params![mark]).await
    }

    async fn stored_ids(&self) -> Result<Vec<String>> {
        let select = "SELECT id FROM blobs UNION ALL SELECT id FROM trash UNION ALL SELECT id FROM packages";
        self.pool.column(select, params![]).await
    }

    async fn recount_kv(&self, space: &Space) -> Result<()> {
        let (mut db, id, _) = self.lock(space).await?;
        // Counted here, because the server's lengths include the escapes of `values.rs`.
        let values: Vec<(String, String)> = db.rows("SELECT key, value FROM kv WHERE space = $1", params![id]).await?;
        let bytes: usize = values.iter().map(|(key, value)| key.len() + value.len()).sum();
        db.run("UPDATE spaces SET kv_bytes = $2 WHERE id = $1", params![id, bytes]).await?;
        db.commit().await
    }

    async fn is_empty(&self) -> Result<bool> {
        Ok(self.pool.one::<i32>(&Table::any(), params![]).await?.is_none())
    }

    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
        let mut db = self.pool.begin(random_id()).await?;
        db.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
        let mut db = db.unhurried().await?;
        for table in TABLES {
            let mut found = pin!(db.stream(&table.select()).await?);
            while let Some(cells) = found.try_next().await? {
                rows.send((table, cells)).await.map_err(|_| broken_off())?;
            }
        }
        db.commit().await
    }

    async fn fill(&self, mut steps: Receiver<Load>) -> Result<()> {
        let mut db = self.pool.begin(random_id()).await?.unhurried().await?;
        let names = Vec::from_iter(TABLES.iter().map(|table| table.name)).join(", ");
        db.script(&format!("LOCK {names} IN EXCLUSIVE MODE")).await?;
        if db.run(&Table::any(), params![]).await? > 0 {
            return Err(not_empty());
        }
        loop {
            match steps.recv().await.ok_or_else(broken_off)? {
                Load::Package { digest, bytes } => {
                    let id = random_id();
                    self.objects.put(&id, bytes.into()).await?;
                    db.run("INSERT INTO packages VALUES ($1, $2)", params![digest, id]).await?;
                }
                Load::Rows(table, rows) => insert(&mut db, table, rows).await?,
                Load::End => break,
            }
        }
        let next_space = "SELECT setval(pg_get_serial_sequence('spaces', 'id'), max(id)) FROM spaces";
        db.script(&format!("{next_space}; NOTIFY {CHANGES}")).await?;
        db.commit().await
    }
}
