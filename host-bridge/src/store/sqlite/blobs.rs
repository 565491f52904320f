//! The queries for blobs and uploads. An upload is a blob whose `lease` is set.

use rusqlite::{Connection, params};

use super::{Abort, rows, space_id};
use crate::ErrorCode;
use crate::store::{BlobRecord, Space, check_count, check_total, not_open};

/// The number of blobs and uploads, and their bytes.
fn totals(db: &Connection, space: i64) -> rusqlite::Result<(i64, i64)> {
    db.prepare_cached("SELECT count(*), coalesce(sum(size), 0) FROM blobs WHERE space = ?")?
        .query_row([space], |row| row.try_into())
}

pub(super) fn usage(db: &Connection, space: &Space) -> Result<(u64, u64), Abort> {
    let select = "SELECT kv_bytes, (SELECT coalesce(sum(size), 0) FROM blobs WHERE space = spaces.id)
                  FROM spaces WHERE tenant = ? AND owner = ?";
    let (kv, blobs): (i64, i64) = rows(db, select, [&space.tenant, &space.owner])?.pop().unwrap_or_default();
    Ok((kv as u64, blobs as u64))
}

pub(super) fn begin(
    db: &Connection,
    space: &Space,
    blob: &BlobRecord,
    lease: &str,
    max_count: u64,
) -> Result<(), Abort> {
    let space = space_id(db, space)?;
    check_count(totals(db, space)?.0, max_count)?;
    db.prepare_cached("INSERT INTO blobs (id, space, size, media_type, filename, lease) VALUES (?, ?, 0, ?, ?, ?)")?
        .execute(params![blob.id, space, blob.media_type, blob.filename, lease])?;
    Ok(())
}

pub(super) fn grow(db: &Connection, space: &Space, id: &str, size: u64, quota: u64) -> Result<(), Abort> {
    let space = space_id(db, space)?;
    let (_, before) = totals(db, space)?;
    still_open(
        db.prepare_cached("UPDATE blobs SET size = ? WHERE id = ? AND lease NOT NULL")?
            .execute(params![size as i64, id])?,
    )?;
    Ok(check_total(ErrorCode::BlobTotalQuotaExceeded, before, totals(db, space)?.1, quota)?)
}

pub(super) fn commit(db: &Connection, ids: &[String]) -> Result<(), Abort> {
    let mut update = db.prepare_cached("UPDATE blobs SET lease = NULL WHERE id = ? AND lease NOT NULL")?;
    ids.iter().try_for_each(|id| still_open(update.execute([id])?))
}

fn still_open(rows_changed: usize) -> Result<(), Abort> {
    if rows_changed == 1 { Ok(()) } else { Err(not_open().into()) }
}

pub(super) fn discard(db: &Connection, id_or_lease: &str) -> Result<(), Abort> {
    db.prepare_cached("DELETE FROM blobs WHERE lease NOT NULL AND ? IN (id, lease)")?.execute([id_or_lease])?;
    Ok(())
}

pub(super) fn select(db: &Connection, space: &Space, id: Option<&str>) -> Result<Vec<BlobRecord>, Abort> {
    let select = format!(
        "SELECT blobs.id, size, media_type, filename FROM blobs JOIN spaces ON space = spaces.id
         WHERE tenant = ? AND owner = ? AND lease IS NULL AND {} ORDER BY blobs.position",
        if id.is_some() { "blobs.id = ?" } else { "? IS NULL" }
    );
    let blobs: Vec<(_, i64, _, _)> = rows(db, &select, params![space.tenant, space.owner, id])?;
    Ok(blobs
        .into_iter()
        .map(|(id, size, media_type, filename)| BlobRecord { id, size: size as u64, media_type, filename })
        .collect())
}

pub(super) fn delete(db: &Connection, space: &Space, id: &str) -> Result<(), Abort> {
    db.prepare_cached("DELETE FROM blobs WHERE id = ? AND space = ? AND lease IS NULL")?
        .execute(params![id, space_id(db, space)?])?;
    Ok(())
}

pub(super) fn forget(db: &Connection, ids: &[String]) -> Result<(), Abort> {
    let mut delete = db.prepare_cached("DELETE FROM trash WHERE id = ?")?;
    Ok(ids.iter().try_for_each(|id| delete.execute([id]).map(drop))?)
}
