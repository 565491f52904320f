//! The queries for blobs and uploads. An upload is a blob whose `lease` is set.

use rusqlite::{Connection, params};
use witcell_core::store::Space;
use witcell_core::{Result, blocking};
use witcell_storage::store::{
    BlobRecord, BlobStore, TenantQuota, TrashHold, check_blob_count, check_blob_total, not_open,
};

use super::holds;
use crate::database::Sqlite;
use crate::query::{Abort, check_tenant, column, failure, find_space, open_space, rows};

/// The number of blobs and uploads, and their bytes.
fn totals(db: &Connection, space: i64) -> rusqlite::Result<(i64, i64)> {
    db.prepare_cached("SELECT count(*), coalesce(sum(size), 0) FROM blobs WHERE space = ?")?
        .query_row([space], |row| row.try_into())
}

fn begin(db: &Connection, space: &Space, blob: &BlobRecord, lease: &str, max_count: u64) -> Result<(), Abort> {
    let space = open_space(db, space)?.0;
    check_blob_count(totals(db, space)?.0, max_count)?;
    db.prepare_cached("INSERT INTO blobs (id, space, size, media_type, filename, lease) VALUES (?, ?, 0, ?, ?, ?)")?
        .execute(params![blob.id, space, blob.media_type, blob.filename, lease])?;
    Ok(())
}

fn grow(
    db: &Connection,
    space: &Space,
    id: &str,
    size: u64,
    (quota, tenant_quota): (u64, Option<TenantQuota>),
) -> Result<(), Abort> {
    let old = rows::<(i64,)>(db, "SELECT size FROM blobs WHERE id = ?", [id])?.pop().map_or(0, |(size,)| size);
    check_tenant(db, space, tenant_quota, size as i64 - old)?;
    let space = open_space(db, space)?.0;
    let (_, before) = totals(db, space)?;
    still_open(
        db.prepare_cached("UPDATE blobs SET size = ? WHERE id = ? AND lease NOT NULL")?
            .execute(params![size as i64, id])?,
    )?;
    Ok(check_blob_total(before, totals(db, space)?.1, quota)?)
}

fn commit(db: &Connection, ids: &[String]) -> Result<(), Abort> {
    let mut update = db.prepare_cached("UPDATE blobs SET lease = NULL WHERE id = ? AND lease NOT NULL")?;
    ids.iter().try_for_each(|id| still_open(update.execute([id])?))
}

fn still_open(rows_changed: usize) -> Result<(), Abort> {
    if rows_changed == 1 { Ok(()) } else { Err(not_open().into()) }
}

fn discard(db: &Connection, id_or_lease: &str) -> Result<(), Abort> {
    db.prepare_cached("DELETE FROM blobs WHERE lease NOT NULL AND ? IN (id, lease)")?.execute([id_or_lease])?;
    Ok(())
}

/// `condition` has one parameter, which is `value`.
fn select(db: &Connection, space: &Space, condition: &str, value: Option<&str>) -> Result<Vec<BlobRecord>, Abort> {
    let select = format!(
        "SELECT blobs.id, size, media_type, filename FROM blobs JOIN spaces ON space = spaces.id
         WHERE tenant = ? AND owner = ? AND lease IS NULL AND {condition} ORDER BY blobs.position"
    );
    let blobs: Vec<(_, i64, _, _)> = rows(db, &select, params![&*space.tenant, space.owner, value])?;
    Ok(blobs
        .into_iter()
        .map(|(id, size, media_type, filename)| BlobRecord { id, size: size as u64, media_type, filename })
        .collect())
}

fn delete(db: &Connection, space: &Space, id: &str) -> Result<(), Abort> {
    db.prepare_cached("DELETE FROM blobs WHERE id = ? AND space = ? AND lease IS NULL")?
        .execute(params![id, open_space(db, space)?.0])?;
    Ok(())
}

fn forget(db: &Connection, ids: &[String]) -> Result<(), Abort> {
    let mut delete = db.prepare_cached("DELETE FROM trash WHERE id = ?")?;
    Ok(ids.iter().try_for_each(|id| delete.execute([id]).map(drop))?)
}

#[async_trait::async_trait]
impl BlobStore for Sqlite {
    async fn blob_usage(&self, space: &Space) -> Result<u64> {
        let space = space.clone();
        self.threads
            .read(move |db| Ok(find_space(db, &space)?.map_or(Ok((0, 0)), |(id, _)| totals(db, id))?.1 as u64))
            .await
    }

    async fn upload_begin(&self, space: &Space, blob: BlobRecord, max_count: u64) -> Result<()> {
        let (space, lease) = (space.clone(), self.leases.own().await?);
        self.threads.write(move |db| begin(db, &space, &blob, &lease, max_count)).await
    }

    async fn upload_grow(
        &self,
        space: &Space,
        id: String,
        size: u64,
        quotas: (u64, Option<TenantQuota>),
    ) -> Result<()> {
        let space = space.clone();
        self.threads.write(move |db| grow(db, &space, &id, size, quotas)).await
    }

    async fn upload_commit(&self, ids: Vec<String>) -> Result<()> {
        self.threads.write(move |db| commit(db, &ids)).await
    }

    async fn upload_discard(&self, _: &Space, id: String) -> Result<()> {
        self.threads.free(move |db| discard(db, &id)).await
    }

    async fn discard_abandoned(&self) -> Result<()> {
        let in_use =
            self.threads.read(|db| column(db, "SELECT DISTINCT lease FROM blobs WHERE lease NOT NULL")).await?;
        let leases = self.leases.clone();
        for lease in blocking(move || leases.dead(in_use)).await {
            self.threads.free(move |db| discard(db, &lease)).await?;
        }
        Ok(())
    }

    async fn blobs(&self, space: &Space, id: Option<String>) -> Result<Vec<BlobRecord>> {
        let space = space.clone();
        let condition = if id.is_some() { "blobs.id = ?" } else { "? IS NULL" };
        self.threads.read(move |db| select(db, &space, condition, id.as_deref())).await
    }

    async fn blobs_named(&self, space: &Space, name: String, is_prefix: bool) -> Result<Vec<BlobRecord>> {
        let (space, condition) = (space.clone(), if is_prefix { "instr(filename, ?) = 1" } else { "filename = ?" });
        self.threads.read(move |db| select(db, &space, condition, Some(&name))).await
    }

    async fn blob_delete(&self, space: &Space, id: String) -> Result<()> {
        let space = space.clone();
        self.threads.free(move |db| delete(db, &space, &id)).await
    }

    async fn trash(&self) -> Result<Vec<String>> {
        self.threads.read(|db| column(db, "SELECT id FROM trash")).await
    }

    async fn trash_forget(&self, ids: Vec<String>) -> Result<()> {
        self.threads.free(move |db| forget(db, &ids)).await
    }

    async fn hold_trash(&self) -> Result<TrashHold> {
        let home = self.home.clone();
        Ok(Box::new(blocking(move || holds::take(&home)).await.map_err(failure)?))
    }

    async fn is_trash_held(&self) -> Result<bool> {
        let home = self.home.clone();
        blocking(move || holds::exist(&home)).await.map_err(failure)
    }
}
