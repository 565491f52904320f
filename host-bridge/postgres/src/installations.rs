//! Changes of installations. Their packages are objects, each under an id that is never used again.

use witcell_core::Result;
use witcell_core::ids::{PluginId, TenantId, random_id};
use witcell_core::store::{Change, Cluster, InstallationStore, Revision};

use crate::database::Postgres;
use crate::node::CHANGES;
use crate::spaces::CREATE_SPACE;
use crate::values::params;

impl Postgres {
    pub(crate) async fn object_of(&self, digest: Option<&str>) -> Result<Option<String>> {
        self.pool.one("SELECT id FROM packages WHERE digest = $1", params![digest]).await
    }

    async fn apply(&self, tenant: &TenantId, change: &Change, object: Option<&str>) -> Result<bool> {
        let mut db = self.pool.begin("installations").await?;
        // One at a time, so that revisions become visible in their order and a reader skips none.
        db.script("SELECT pg_advisory_xact_lock(hashtext('witcell.installations'), 0)").await?;
        let select = "SELECT revision, digest FROM installations WHERE tenant = $1 AND id = $2";
        let (revision, replaced): (Revision, Option<String>) =
            db.rows(select, params![tenant, change.id]).await?.pop().unwrap_or_default();
        if revision != change.revision {
            return Ok(false);
        }
        if change.max_installations != u64::MAX {
            let count = "SELECT count(*) FROM installations WHERE tenant = $1 AND digest IS NOT NULL";
            change.check_room(replaced.is_some(), db.one(count, params![tenant]).await?.unwrap_or_default())?;
        }
        if change.package.is_some()
            && db.run("SELECT FROM packages WHERE digest = $1", params![change.digest]).await? == 0
        {
            let adopt = "WITH kept AS (DELETE FROM trash WHERE id = $2 AND lease IS NOT NULL RETURNING id)
                         INSERT INTO packages SELECT $1, id FROM kept";
            // The object that it was to use has been given up meanwhile, so the caller must try again.
            if db.run(adopt, params![change.digest, object]).await? == 0 {
                return Ok(false);
            }
        }
        let put = "INSERT INTO installations SELECT $1, $2, coalesce(max(revision), 0) + 1, $3, $4 FROM installations
                   ON CONFLICT (tenant, id) DO UPDATE SET revision = excluded.revision, record = $3, digest = $4";
        db.run(put, params![tenant, change.id, change.record, change.digest]).await?;
        let forget = "DELETE FROM versions WHERE tenant = $1 AND id = $2 RETURNING digest";
        let forgotten: Vec<(String,)> = db.rows(forget, params![tenant, change.id]).await?;
        let keep = "INSERT INTO versions SELECT $1, $2, unnest($3::text[])";
        db.run(keep, params![tenant, change.id, change.kept]).await?;
        let prune = "DELETE FROM packages p WHERE digest = ANY($1) AND NOT EXISTS (SELECT FROM installations WHERE digest = p.digest)
                     AND NOT EXISTS (SELECT FROM versions WHERE digest = p.digest)";
        let replaced = Vec::from_iter(forgotten.into_iter().map(|(digest,)| digest).chain(replaced));
        db.run(prune, params![replaced]).await?;
        let space = match change.record {
            Some(_) => CREATE_SPACE,
            None => "DELETE FROM spaces WHERE tenant = $1 AND owner = $2",
        };
        db.run(space, params![tenant, change.owner]).await?;
        db.script(&format!("NOTIFY {CHANGES}")).await?;
        db.commit().await.map(|()| true)
    }
}

#[async_trait::async_trait]
impl InstallationStore for Postgres {
    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    async fn installation(&self, tenant: &TenantId, id: &PluginId) -> Result<(Revision, Option<String>)> {
        let select = "SELECT revision, record FROM installations WHERE tenant = $1 AND id = $2";
        Ok(self.pool.rows(select, params![tenant, id]).await?.pop().unwrap_or_default())
    }

    async fn installations(&self, tenant: &TenantId) -> Result<Vec<(String, String)>> {
        let select = "SELECT id, record FROM installations WHERE tenant = $1 AND record IS NOT NULL ORDER BY id";
        self.pool.rows(select, params![tenant]).await
    }

    async fn change_installation(&self, tenant: &TenantId, change: Change) -> Result<bool> {
        let stored = if change.package.is_some() { self.object_of(change.digest.as_deref()).await? } else { None };
        let object = match (&change.package, stored) {
            (Some(bytes), Some(id)) => {
                if self.objects.get(&id).await?.is_none_or(|stored| stored != *bytes) {
                    self.objects.put(&id, bytes.clone()).await?;
                }
                None
            }
            (Some(bytes), None) => {
                let id = random_id();
                // In the trash from the start, so that no crash leaves an object that nobody knows of.
                self.pool.run("INSERT INTO trash VALUES ($1, $2)", params![id, self.node.lease]).await?;
                Some((self.objects.put(&id, bytes.clone()).await, id))
            }
            (None, _) => None,
        };
        let Some((stored, id)) = object else { return self.apply(tenant, &change, None).await };
        let applied = async {
            stored?;
            self.apply(tenant, &change, Some(&id)).await
        }
        .await;
        let release = "INSERT INTO trash SELECT $1 WHERE NOT EXISTS (SELECT FROM packages WHERE id = $1)
                       ON CONFLICT (id) DO UPDATE SET lease = NULL";
        // After a failure it is not known whether the object is in use, so it waits for this node's end.
        if applied.is_ok()
            && let Err(cause) = self.pool.run(release, params![id]).await
        {
            tracing::warn!("an unused package may stay until this node ends: {cause}");
        }
        applied
    }

    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let Some(id) = self.object_of(Some(digest)).await? else { return Ok(None) };
        self.objects.get(&id).await
    }

    async fn latest_revision(&self) -> Result<Revision> {
        let select = "SELECT coalesce(max(revision), 0) FROM installations";
        Ok(self.pool.one(select, params![]).await?.unwrap_or_default())
    }

    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>> {
        let select = "SELECT revision, tenant, id FROM installations WHERE revision > $1 ORDER BY revision";
        self.pool.rows(select, params![revision]).await
    }
}
