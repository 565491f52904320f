//! The queries for a tenant's settings, and for its local workspace.

use rusqlite::{Connection, params};
use witcell_core::Result;
use witcell_core::ids::TenantId;
use witcell_core::store::Revision;
use witcell_workspace::store::{Edit, Hit, StoredRecord, WorkspaceStore, stems};

use crate::database::Sqlite;
use crate::index::{add_to_index, index_name};
use crate::query::{Abort, rows};

fn set_setting(db: &Connection, tenant: &str, name: &str, value: Option<&str>) -> Result<(), Abort> {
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
fn records(db: &Connection, tenant: &str) -> Result<(Revision, Vec<StoredRecord>), Abort> {
    let select = "SELECT kind, id, record FROM records WHERE tenant = ? ORDER BY rowid";
    Ok((revision(db, tenant)?, rows(db, select, [tenant])?))
}

fn apply(db: &Connection, tenant: &str, edit: &Edit) -> Result<bool, Abort> {
    if revision(db, tenant)? != edit.revision {
        return Ok(false);
    }
    let bump = "INSERT INTO tenants (tenant, revision) VALUES (?, 1) ON CONFLICT DO UPDATE SET revision = revision + 1";
    db.execute(bump, [tenant])?;
    let index = index_name(tenant);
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

fn search(db: &Connection, tenant: &str, base: &str, terms: &[String], limit: usize) -> Result<Vec<Hit>, Abort> {
    let index = index_name(tenant);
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

#[async_trait::async_trait]
impl WorkspaceStore for Sqlite {
    async fn setting(&self, tenant: &TenantId, name: &'static str) -> Result<Option<String>> {
        let (select, tenant) = ("SELECT value FROM settings WHERE tenant = ? AND name = ?", tenant.to_string());
        Ok(self.threads.read(move |db| rows(db, select, [&*tenant, name])).await?.pop().map(|(value,)| value))
    }

    async fn set_setting(&self, tenant: &TenantId, name: &'static str, value: Option<String>) -> Result<()> {
        let (tenant, deletes) = (tenant.to_string(), value.is_none());
        let write = move |db: &Connection| set_setting(db, &tenant, name, value.as_deref()).map(|()| true);
        self.write_and_erase(deletes, write).await.map(drop)
    }

    async fn records(&self, tenant: &TenantId) -> Result<(Revision, Vec<StoredRecord>)> {
        let tenant = tenant.to_string();
        self.threads.read(move |db| records(db, &tenant)).await
    }

    async fn record(&self, tenant: &TenantId, kind: &str, id: &str) -> Result<Option<String>> {
        let select = "SELECT record FROM records WHERE tenant = ? AND kind = ? AND id = ?";
        let key = [&**tenant, kind, id].map(String::from);
        Ok(self.threads.read(move |db| rows(db, select, key)).await?.pop().map(|(record,)| record))
    }

    async fn edit_records(&self, tenant: &TenantId, edit: Edit) -> Result<bool> {
        let (tenant, deletes) = (tenant.to_string(), edit.records.iter().any(|(.., record)| record.is_none()));
        self.threads.write_or_free(deletes, move |db| apply(db, &tenant, &edit)).await
    }

    async fn search(&self, tenant: &TenantId, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        let tenant = tenant.to_string();
        self.threads.search(move |db| search(db, &tenant, &base, &terms, limit)).await
    }
}
