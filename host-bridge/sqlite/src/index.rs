//! The full-text indexes of passages.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};
use witcell_core::Result;
use witcell_core::ids::hex;
use witcell_workspace::store::stems;

use crate::query::{Abort, rows, run};

/// Each tenant has an index of its own, or scores would tell of what other tenants have stored.
pub(crate) fn index_name(tenant: &str) -> String {
    format!("search_{}", hex(&Sha256::digest(tenant)[..16]))
}

pub(crate) fn add_to_index(db: &Connection, tenant: &str, passage: i64, terms: &str) -> rusqlite::Result<()> {
    let index = index_name(tenant);
    let create = format!(
        "CREATE VIRTUAL TABLE IF NOT EXISTS {index} USING fts5
         (terms, content = '', contentless_delete = 1, tokenize = 'ascii')"
    );
    run(db, &create, [])?;
    run(db, &format!("INSERT INTO {index} (rowid, terms) VALUES (?, ?)"), params![passage, stems::of_passage(terms)])
}

/// Up to format 3, SQLite made the stems itself.
pub(crate) fn rebuild_indexes(db: &Connection) -> Result<(), Abort> {
    let indexes = "SELECT name FROM sqlite_schema WHERE name GLOB 'search_*' AND sql LIKE 'CREATE VIRTUAL TABLE%'";
    for (index,) in rows::<(String,)>(db, indexes, [])? {
        db.execute_batch(&format!("DROP TABLE {index}"))?;
    }
    for (id, tenant) in rows::<(i64, String)>(db, "SELECT id, tenant FROM passages", [])? {
        let terms: String =
            db.prepare_cached("SELECT terms FROM passages WHERE id = ?")?.query_row([id], |row| row.get(0))?;
        add_to_index(db, &tenant, id, &terms)?;
    }
    Ok(())
}
