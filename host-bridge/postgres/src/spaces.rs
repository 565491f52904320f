//! Locking a space's row for all nodes, which each write that counts against a quota does first.

use witcell_core::Result;
use witcell_core::store::Space;
use witcell_storage::store::TenantQuota;
use witcell_store::sql::STORED_BYTES;

use crate::database::Postgres;
use crate::db::Db;
use crate::values::params;

impl Postgres {
    /// Returns the transaction, the space's id and its bytes in KV.
    pub(crate) async fn lock(&self, space: &Space) -> Result<(Db, i64, i64)> {
        let mut db = self.pool.begin(subject(space)).await?;

        loop {
            let select = "SELECT id, kv_bytes FROM spaces WHERE tenant = $1 AND owner = $2 FOR NO KEY UPDATE";
            match db.rows(select, params![space.tenant, space.owner]).await?.pop() {
                Some((id, bytes)) => return Ok((db, id, bytes)),
                None if space.is_installed => return Err(Space::purged()),
                None => db.run(CREATE_SPACE, params![space.tenant, space.owner]).await?,
            };
        }
    }
}

pub(crate) const CREATE_SPACE: &str = "INSERT INTO spaces (tenant, owner) VALUES ($1, $2) ON CONFLICT DO NOTHING";

pub(crate) fn subject(space: &Space) -> String {
    format!("space {}\n{}", space.tenant, space.owner)
}

/// Fails if the space's tenant may not add `more` bytes. Its other writes that do then wait for this transaction.
pub(crate) async fn check_tenant(db: &mut Db, space: &Space, quota: Option<TenantQuota>, more: i64) -> Result<()> {
    let Some(quota) = quota.filter(|_| more > 0) else { return Ok(()) };
    db.run("SELECT pg_advisory_xact_lock(hashtext('witcell.storage'), hashtext($1))", params![space.tenant]).await?;
    quota.check(db.one(STORED_BYTES, params![space.tenant]).await?.unwrap_or_default(), more)
}
