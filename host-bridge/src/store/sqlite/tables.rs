//! Reading and filling the whole database, each on a connection of its own.

use rusqlite::types::{Value as Sql, ValueRef};
use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender};

use super::open::Access;
use super::{Abort, rows, run, workspace};
use crate::store::tables::{Cells, Load, PASSAGES, TABLES, Table, broken_off, not_empty};

pub(super) fn dump(access: &Access, rows: &Sender<(&'static Table, Cells)>) -> Result<(), Abort> {
    let mut db = access.connect()?;
    let snapshot = db.transaction()?;
    for table in TABLES {
        let mut select = snapshot.prepare(&table.select())?;
        let (width, mut found) = (select.column_count(), select.query([])?);
        while let Some(row) = found.next()? {
            let cell = |position| match row.get_ref(position)? {
                ValueRef::Integer(number) => Ok(Value::from(number)),
                _ => row.get::<_, Option<String>>(position).map(Value::from),
            };
            let cells = (0..width).map(cell).collect::<Result<_, _>>()?;
            rows.blocking_send((table, cells)).map_err(|_| broken_off())?;
        }
    }
    Ok(())
}

pub(super) fn check_integrity(access: &Access) -> Result<Vec<String>, Abort> {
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

pub(super) fn is_empty(db: &Connection) -> Result<bool, Abort> {
    Ok(!db.prepare(&Table::any())?.exists([])?)
}

pub(super) fn fill(access: &Access, mut steps: Receiver<Load>) -> Result<(), Abort> {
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
    let values = cells.iter().map(|cell| cell.as_i64().map_or(cell.as_str().map(String::from).into(), Sql::Integer));
    run(db, &format!("INSERT INTO {} ({}) VALUES ({marks})", table.name, table.columns), params_from_iter(values))?;
    if let [Value::String(tenant), .., Value::String(terms)] = cells
        && table.name == PASSAGES.name
    {
        workspace::add_to_index(db, tenant, db.last_insert_rowid(), terms)?;
    }
    Ok(())
}
