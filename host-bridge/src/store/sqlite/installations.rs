//! The queries for installations and their packages.

use rusqlite::{Connection, params};

use super::{Abort, rows};
use crate::store::{Change, Revision};

pub(super) fn get(db: &Connection, tenant: &str, id: &str) -> Result<(Revision, Option<String>), Abort> {
    Ok(rows(db, "SELECT revision, record FROM installations WHERE tenant = ? AND id = ?", [tenant, id])?
        .pop()
        .unwrap_or_default())
}

pub(super) fn latest_revision(db: &Connection) -> Result<Revision, Abort> {
    Ok(db.query_row("SELECT coalesce(max(revision), 0) FROM installations", [], |row| row.get(0))?)
}

pub(super) fn change(db: &Connection, tenant: &str, change: &Change) -> Result<bool, Abort> {
    if get(db, tenant, &change.id)?.0 != change.revision {
        return Ok(false);
    }
    let replaced: Vec<(Option<String>,)> =
        rows(db, "SELECT digest FROM installations WHERE tenant = ? AND id = ?", [tenant, &change.id])?;
    if let Some(bytes) = &change.package {
        let put = "INSERT INTO packages (digest, bytes) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes <> ?2";
        db.execute(put, params![change.digest, &bytes[..]])?;
    }
    db.execute(
        "INSERT OR REPLACE INTO installations (tenant, id, revision, record, digest) VALUES (?, ?, ?, ?, ?)",
        params![tenant, change.id, latest_revision(db)? + 1, change.record, change.digest],
    )?;
    for digest in replaced {
        db.execute(
            "DELETE FROM packages WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM installations WHERE digest = ?1)",
            digest,
        )?;
    }
    let space = match change.record {
        Some(_) => "INSERT OR IGNORE INTO spaces (tenant, owner) VALUES (?, ?)",
        None => "DELETE FROM spaces WHERE tenant = ? AND owner = ?",
    };
    db.execute(space, [tenant, &change.owner])?;
    Ok(true)
}
