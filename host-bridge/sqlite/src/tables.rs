//! Reading and filling the whole database, each on a connection of its own.

use rusqlite::{Connection, TransactionBehavior, params};
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender};
use witcell_core::store::Space;
use witcell_core::{Result, blocking};
use witcell_store::Database;
use witcell_store::tables::{Cells, Load, PASSAGES, TABLES, Table, broken_off};
use witcell_workspace::store::not_empty;

use super::{portable, space};
use crate::database::Sqlite;
use crate::index::add_to_index;
use crate::open::Access;
use crate::query::{Abort, column, rows, run};
use crate::schema::has_table;

fn dump(access: &Access, rows: &Sender<(&'static Table, Cells)>) -> Result<(), Abort> {
    let mut db = access.connect()?;
    let snapshot = db.transaction()?;
    for table in TABLES {
        if !has_table(&snapshot, table.name)? {
            continue;
        }
        let mut select = snapshot.prepare(&table.select())?;
        let mut found = select.query([])?;
        while let Some(row) = found.next()? {
            rows.blocking_send((table, portable::cells(row)?)).map_err(|_| broken_off())?;
        }
    }
    Ok(())
}

fn check_integrity(access: &Access) -> Result<Vec<String>, Abort> {
    let check = || -> Result<_, Abort> {
        let db = access.connect()?;
        let pages =
            rows::<(String,)>(&db, "SELECT * FROM pragma_integrity_check(20) WHERE integrity_check <> 'ok'", [])?;
        let orphans = "SELECT count(*) || ' rows of ' || \"table\" || ' refer to ' || parent || ' that do not exist'
                       FROM pragma_foreign_key_check GROUP BY \"table\", parent";
        Ok(pages.into_iter().chain(rows(&db, orphans, [])?).map(|(text,)| text.replace('\n', " ")).collect())
    };
    match check() {
        Err(Abort::Failed(cause)) if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt) => {
            Ok(vec![cause.to_string()])
        }
        found => found,
    }
}

fn is_empty(db: &Connection) -> Result<bool, Abort> {
    Ok(!db.prepare(&Table::any())?.exists([])?)
}

fn fill(access: &Access, mut steps: Receiver<Load>) -> Result<(), Abort> {
    let mut db = access.connect()?;
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !is_empty(&db)? {
        return Err(not_empty().into());
    }
    loop {
        match steps.blocking_recv().ok_or_else(broken_off)? {
            Load::Package { digest, bytes } => run(&db, "INSERT INTO packages VALUES (?, ?)", params![digest, bytes])?,
            Load::Rows(table, rows) => rows.iter().try_for_each(|cells| insert(&db, table, cells))?,
            Load::End => return Ok(db.commit()?),
        }
    }
}

fn insert(db: &Connection, table: &Table, cells: &[Value]) -> Result<(), Abort> {
    let marks = Vec::from_iter(table.columns.split(", ").map(|_| "?")).join(", ");
    run(db, &format!("INSERT INTO {} ({}) VALUES ({marks})", table.name, table.columns), portable::params(cells))?;
    if let [Value::String(tenant), .., Value::String(terms)] = cells
        && table.name == PASSAGES.name
    {
        add_to_index(db, tenant, db.last_insert_rowid(), terms)?;
    }
    Ok(())
}

#[async_trait::async_trait]
impl Database for Sqlite {
    async fn storage_mark(&self) -> Result<Option<String>> {
        Ok(self
            .threads
            .read(|db| column(db, "SELECT value FROM settings WHERE tenant = '' AND name = 'vault'"))
            .await?
            .pop())
    }

    async fn mark_storage(&self, mark: String) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO settings SELECT '', 'vault', ? WHERE NOT EXISTS (SELECT 1 FROM blobs)";
        self.threads.write(move |db| Ok(run(db, insert, [&mark])?)).await
    }

    async fn check_integrity(&self) -> Result<Vec<String>> {
        let access = self.access.clone();
        Ok(blocking(move || check_integrity(&access)).await?)
    }

    async fn unused_bytes(&self) -> Result<u64> {
        self.threads.read(space::unused).await
    }

    async fn shrink(&self) -> Result<()> {
        self.give_space_back(true).await
    }

    async fn stored_ids(&self) -> Result<Vec<String>> {
        self.threads.read(|db| column(db, "SELECT id FROM blobs UNION ALL SELECT id FROM trash")).await
    }

    async fn recount_kv(&self, space: &Space) -> Result<()> {
        let update = "UPDATE spaces SET kv_bytes =
                          (SELECT coalesce(sum(octet_length(key) + octet_length(value)), 0) FROM kv WHERE space = id)
                      WHERE tenant = ? AND owner = ?";
        let space = space.clone();
        self.threads.free(move |db| Ok(run(db, update, [&*space.tenant, &*space.owner])?)).await
    }

    async fn is_empty(&self) -> Result<bool> {
        self.threads.read(is_empty).await
    }

    async fn dump(&self, rows: Sender<(&'static Table, Cells)>) -> Result<()> {
        let access = self.access.clone();
        Ok(blocking(move || dump(&access, &rows)).await?)
    }

    async fn fill(&self, steps: Receiver<Load>) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let access = self.access.clone();
        Ok(blocking(move || fill(&access, steps)).await?)
    }
}
