//! A tenant's settings, and the records and passages of its local workspace.

use witcell_core::ids::{TenantId, random_id};
use witcell_core::store::Revision;
use witcell_core::{Error, ErrorCode, Result};
use witcell_workspace::store::{Edit, Hit, SkillStore, StoredRecord, WorkspaceStore, stems};

use crate::database::Postgres;
use crate::values::params;

/// BM25 with the constants of SQLite's FTS5, over the tenant's own passages.
const SEARCH: &str = "
    WITH whole AS (SELECT count(*)::float8 AS size, avg(length)::float8 AS usual FROM passages WHERE tenant = $1),
    wanted AS MATERIALIZED (SELECT $3::text[] AS stems),
    counts AS (
        SELECT id, base, length, stem, count(*)::float8 AS here, (count(*) OVER (PARTITION BY stem))::float8 AS spread
        FROM passages, unnest(stems) stem
        WHERE tenant = $1 AND stems && (SELECT stems FROM wanted) AND stem IN (SELECT unnest(stems) FROM wanted)
        GROUP BY id, stem
    ),
    best AS (
        SELECT id, sum(greatest(ln((size - spread + 0.5) / (spread + 0.5)), 1e-6)
                       * here * 2.2 / (here + 1.2 * (0.25 + 0.75 * length / usual))) AS score
        FROM counts, whole WHERE base = $2 GROUP BY id ORDER BY score DESC, id LIMIT $4
    )
    SELECT file, position, text, score FROM best JOIN passages USING (id) ORDER BY score DESC, id";

#[async_trait::async_trait]
impl WorkspaceStore for Postgres {
    async fn setting(&self, tenant: &TenantId, name: &'static str) -> Result<Option<String>> {
        self.pool.one("SELECT value FROM settings WHERE tenant = $1 AND name = $2", params![tenant, name]).await
    }

    async fn set_setting(&self, tenant: &TenantId, name: &'static str, value: Option<String>) -> Result<()> {
        let put = "INSERT INTO settings VALUES ($1, $2, $3) ON CONFLICT (tenant, name) DO UPDATE SET value = $3";
        match value {
            Some(value) => self.pool.run(put, params![tenant, name, value]).await,
            None => self.pool.run("DELETE FROM settings WHERE tenant = $1 AND name = $2", params![tenant, name]).await,
        }
    }

    /// The revision is read first, so it is never newer than the records.
    async fn records(&self, tenant: &TenantId) -> Result<(Revision, Vec<StoredRecord>)> {
        let revision = self.pool.one("SELECT revision FROM tenants WHERE tenant = $1", params![tenant]).await?;
        let select = "SELECT kind, id, record FROM records WHERE tenant = $1 ORDER BY rowid";
        Ok((revision.unwrap_or_default(), self.pool.rows(select, params![tenant]).await?))
    }

    async fn record(&self, tenant: &TenantId, kind: &str, id: &str) -> Result<Option<String>> {
        self.pool
            .one("SELECT record FROM records WHERE tenant = $1 AND kind = $2 AND id = $3", params![tenant, kind, id])
            .await
    }

    async fn edit_records(&self, tenant: &TenantId, edit: Edit) -> Result<bool> {
        let mut db = self.pool.begin(format!("workspace {tenant}")).await?;
        let bump = "INSERT INTO tenants (tenant, revision) VALUES ($1, 1)
                    ON CONFLICT (tenant) DO UPDATE SET revision = tenants.revision + 1 RETURNING revision";
        if db.one(bump, params![tenant]).await? != Some(edit.revision + 1) {
            return Ok(false);
        }
        for (kind, id, record) in &edit.records {
            let put = "INSERT INTO records (tenant, kind, id, record) VALUES ($1, $2, $3, $4)
                       ON CONFLICT (tenant, kind, id) DO UPDATE SET record = $4";
            let delete = "WITH gone AS (DELETE FROM passages WHERE tenant = $1 AND file = $3)
                          DELETE FROM records WHERE tenant = $1 AND kind = $2 AND id = $3";
            match record {
                Some(record) => db.run(put, params![tenant, kind, id, record]).await?,
                None => db.run(delete, params![tenant, kind, id]).await?,
            };
        }
        if let Some(document) = edit.document {
            const BATCH: usize = 200;
            let insert = "INSERT INTO passages (tenant, base, file, position, text, terms, stemmed)
                          SELECT $1, $2, $3, $4 + number - 1, text, terms, stemmed
                          FROM unnest($5::text[], $6::text[], $7::text[]) WITH ORDINALITY p (text, terms, stemmed, number)";
            for (number, batch) in document.passages.chunks(BATCH).enumerate() {
                let (texts, terms): (Vec<_>, Vec<_>) = batch.iter().map(|(text, terms)| (text, terms)).unzip();
                let stemmed = Vec::from_iter(terms.iter().map(|terms| stems::of_passage(terms)));
                db.run(insert, params![tenant, document.base, document.file, number * BATCH, texts, terms, stemmed])
                    .await?;
            }
        }
        db.commit().await.map(|()| true)
    }

    /// A plugin chooses its cost, so a node runs two at a time.
    async fn search(&self, tenant: &TenantId, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        let _turn = self.searches.acquire().await;
        let mut db = self.pool.begin(random_id()).await?;
        db.script("SET LOCAL statement_timeout = '5s'; SET LOCAL jit = off").await?;
        let slow = |cause: Error| match cause.message().contains("statement timeout") {
            true => Error::new(ErrorCode::RequestFailed, "a search may take 5s; use fewer or rarer words"),
            false => cause,
        };
        let found =
            db.rows(SEARCH, params![tenant, base, stems::of_query(&terms), limit as i64]).await.map_err(slow)?;
        Ok(found.into_iter().map(|(file, position, text, score)| Hit { file, position, text, score }).collect())
    }

    fn skills(&self) -> Option<&dyn SkillStore> {
        Some(self)
    }
}
