//! Reading and filling the whole database.

use std::pin::pin;

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use tokio::sync::mpsc::{Receiver, Sender};

use super::Postgres;
use super::cells::columns;
use super::db::Db;
use super::node::CHANGES;
use crate::store::stems;
use crate::store::tables::{Cells, Load, PASSAGES, TABLES, Table, broken_off, not_empty};
use crate::{Result, random_id};

impl Postgres {
    pub(super) async fn read_all(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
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

    pub(super) async fn write_all(&self, mut steps: Receiver<Load>) -> Result<()> {
        let mut db = self.pool.begin(random_id()).await?.unhurried().await?;
        let names = Vec::from_iter(TABLES.iter().map(|table| table.name)).join(", ");
        db.script(&format!("LOCK {names} IN EXCLUSIVE MODE")).await?;
        if db.run(&Table::any(), json!([])).await? > 0 {
            return Err(not_empty());
        }
        loop {
            match steps.recv().await.ok_or_else(broken_off)? {
                Load::Package { digest, bytes } => {
                    let id = random_id();
                    self.objects.put(&id, bytes.into()).await?;
                    db.run("INSERT INTO packages VALUES ($1, $2)", json!([digest, id])).await?;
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
    let types: Vec<(String,)> = db.rows(types, json!([name, names])).await?;
    let arrays = Vec::from_iter(types.iter().zip(1..).map(|((ty,), number)| format!("${number}::{ty}[]"))).join(", ");
    let insert = format!("INSERT INTO {name} ({names}) SELECT * FROM unnest({arrays})");
    db.run(&insert, columns(rows, types.len()).into()).await.map(drop)
}
