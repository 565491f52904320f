//! The queries for installations and their packages.

use rusqlite::{Connection, params};
use witcell_core::ids::{PluginId, TenantId};
use witcell_core::store::{Change, InstallationStore, Revision};
use witcell_core::{Error, ErrorCode, Result, blocking};

use crate::database::Sqlite;
use crate::query::{Abort, rows};

fn get(db: &Connection, tenant: &str, id: &str) -> Result<(Revision, Option<String>), Abort> {
    Ok(rows(db, "SELECT revision, record FROM installations WHERE tenant = ? AND id = ?", [tenant, id])?
        .pop()
        .unwrap_or_default())
}

fn latest_revision(db: &Connection) -> Result<Revision, Abort> {
    Ok(db.query_row("SELECT coalesce(max(revision), 0) FROM installations", [], |row| row.get(0))?)
}

fn apply(db: &Connection, tenant: &str, change: &Change) -> Result<bool, Abort> {
    if get(db, tenant, &change.id)?.0 != change.revision {
        return Ok(false);
    }
    let key = [tenant, &*change.id];
    let mut replaced: Vec<(String,)> =
        rows(db, "SELECT digest FROM installations WHERE tenant = ? AND id = ? AND digest NOT NULL", key)?;
    if change.max_installations != u64::MAX {
        let count = "SELECT count(*) FROM installations WHERE tenant = ? AND digest NOT NULL";
        change.check_room(!replaced.is_empty(), db.query_row(count, [tenant], |row| row.get::<_, i64>(0))? as u64)?;
    }
    replaced.extend(rows(db, "DELETE FROM versions WHERE tenant = ? AND id = ? RETURNING digest", key)?);
    for digest in &change.kept {
        db.execute("INSERT INTO versions VALUES (?, ?, ?)", [tenant, &*change.id, digest])?;
    }
    if let Some(bytes) = &change.package {
        let put = "INSERT INTO packages (digest, bytes) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET bytes = ?2 WHERE bytes <> ?2";
        db.execute(put, params![change.digest, &bytes[..]])?;
    }
    db.execute(
        "INSERT OR REPLACE INTO installations (tenant, id, revision, record, digest) VALUES (?, ?, ?, ?, ?)",
        params![tenant, &*change.id, latest_revision(db)? + 1, change.record, change.digest],
    )?;
    for digest in replaced {
        db.execute(
            "DELETE FROM packages WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM installations WHERE digest = ?1)
             AND NOT EXISTS (SELECT 1 FROM versions WHERE digest = ?1)",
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

#[async_trait::async_trait]
impl InstallationStore for Sqlite {
    async fn installation(&self, tenant: &TenantId, id: &PluginId) -> Result<(Revision, Option<String>)> {
        let (tenant, id) = (tenant.to_string(), id.to_string());
        self.threads.read(move |db| get(db, &tenant, &id)).await
    }

    async fn installations(&self, tenant: &TenantId) -> Result<Vec<(String, String)>> {
        let (select, tenant) = (
            "SELECT id, record FROM installations WHERE tenant = ? AND record NOT NULL ORDER BY id",
            tenant.to_string(),
        );
        self.threads.read(move |db| rows(db, select, [tenant])).await
    }

    async fn change_installation(&self, tenant: &TenantId, change: Change) -> Result<bool> {
        let (tenant, may_free) = (tenant.to_string(), change.digest.is_none() || change.package.is_some());
        // Revoking and disabling must not wait for room either.
        let takes_no_room = change.package.is_none();
        let changed = self.write_and_erase(takes_no_room, move |db| apply(db, &tenant, &change)).await?;
        if changed
            && may_free
            && let Err(cause) = self.give_space_back(false).await
        {
            tracing::warn!("the database keeps its unused space for now: {cause}");
        }
        Ok(changed)
    }

    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let (select, digest) = ("SELECT bytes FROM packages WHERE digest = ?", digest.to_string());
        Ok(self.threads.read(move |db| rows(db, select, [digest])).await?.pop().map(|(bytes,)| bytes))
    }

    async fn latest_revision(&self) -> Result<Revision> {
        self.threads.read(latest_revision).await
    }

    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>> {
        let select = "SELECT revision, tenant, id FROM installations WHERE revision > ? ORDER BY revision";
        self.threads.read(move |db| rows(db, select, [revision])).await
    }

    async fn check_writable(&self) -> Result<()> {
        self.access.read_only.clone().map_or(Ok(()), Err)?;
        let reserve = self.reserve.clone();
        let unwritable =
            |cause| Error::new(ErrorCode::RequestFailed, format!("the home folder cannot be written: {cause}"));
        blocking(move || reserve.check()).await.map_err(|cause| unwritable(cause).retryable())
    }
}
