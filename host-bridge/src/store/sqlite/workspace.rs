//! The queries for a tenant's settings, and for its local workspace.

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::{Abort, rows, run};
use crate::hex;
use crate::store::{Edit, Hit, Revision, StoredRecord, stems};

pub(super) fn set_setting(db: &Connection, tenant: &str, name: &str, value: Option<&str>) -> Result<(), Abort> {
    match value {
        Some(value) => db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?, ?)", [tenant, name, value])?,
        None => db.execute("DELETE FROM settings WHERE tenant = ? AND name = ?", [tenant, name])?,
    };
    Ok(())
}

fn revision(db: &Connection, tenant: &str) -> Result<Revision, Abort> {
    Ok(rows(db, "SELECT revision FROM tenants WHERE tenant = ?", [tenant])?.pop().map_or(0, |(revision,)| revision))
}

/// The revision is read first, so it is never newer than the records.
pub(super) fn records(db: &Connection, tenant: &str) -> Result<(Revision, Vec<StoredRecord>), Abort> {
    let select = "SELECT kind, id, record FROM records WHERE tenant = ? ORDER BY rowid";
    Ok((revision(db, tenant)?, rows(db, select, [tenant])?))
}

/// Each tenant has an index of its own, or scores would tell of what other tenants have stored.
fn index(tenant: &str) -> String {
    format!("search_{}", hex(&Sha256::digest(tenant)[..16]))
}

pub(super) fn edit(db: &Connection, tenant: &str, edit: &Edit) -> Result<bool, Abort> {
    if revision(db, tenant)? != edit.revision {
        return Ok(false);
    }
    let bump = "INSERT INTO tenants (tenant, revision) VALUES (?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1";
    db.execute(bump, [tenant])?;
    let index = index(tenant);
    for (kind, id, record) in &edit.records {
        if let Some(record) = record {
            let put = "INSERT INTO records VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET record = ?4";
            db.prepare_cached(put)?.execute([tenant, kind, id, record])?;
            continue;
        }
        db.prepare_cached("DELETE FROM records WHERE tenant = ? AND kind = ? AND id = ?")?
            .execute([tenant, kind, id])?;
        for passage in
            rows::<(i64,)>(db, "DELETE FROM passages WHERE tenant = ? AND file = ? RETURNING id", [tenant, id])?
        {
            db.prepare_cached(&format!("DELETE FROM {index} WHERE rowid = ?"))?.execute(passage)?;
        }
    }
    if let Some(document) = &edit.document {
        for (position, (text, terms)) in document.passages.iter().enumerate() {
            let insert = "INSERT INTO passages (tenant, base, file, position, text, terms) VALUES (?, ?, ?, ?, ?, ?)";
            let row = params![tenant, document.base, document.file, position as i64, text, terms];
            add_to_index(db, tenant, db.prepare_cached(insert)?.insert(row)?, terms)?;
        }
    }
    Ok(true)
}

pub(super) fn add_to_index(db: &Connection, tenant: &str, passage: i64, terms: &str) -> rusqlite::Result<()> {
    let index = index(tenant);
    let create = format!(
        "CREATE VIRTUAL TABLE IF NOT EXISTS {index} USING fts5
         (terms, content = '', contentless_delete = 1, tokenize = 'ascii')"
    );
    run(db, &create, [])?;
    run(db, &format!("INSERT INTO {index} (rowid, terms) VALUES (?, ?)"), params![passage, stems::of_passage(terms)])
}

/// Up to format 3, SQLite made the stems itself.
pub(super) fn rebuild_indexes(db: &Connection) -> Result<(), Abort> {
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

pub(super) fn search(
    db: &Connection,
    tenant: &str,
    base: &str,
    terms: &[String],
    limit: usize,
) -> Result<Vec<Hit>, Abort> {
    let index = index(tenant);
    // A query, because `table_exists` asks the connection's own idea of the schema, which may be old.
    if terms.is_empty() || !db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([&index])? {
        return Ok(Vec::new());
    }
    // Quoted, a term is text whatever it spells.
    let quoted: Vec<_> =
        stems::of_query(terms).iter().map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect();
    let select = format!(
        "SELECT file, position, text, -bm25({index}) FROM {index} CROSS JOIN passages ON id = {index}.rowid
         WHERE {index} MATCH ? AND base = ? ORDER BY 4 DESC, id LIMIT ?"
    );
    let found = rows(db, &select, params![quoted.join(" OR "), base, limit as i64])?;
    Ok(found.into_iter().map(|(file, position, text, score)| Hit { file, position, text, score }).collect())
}
