//! A tenant's local workspace: its records, its passages and the files of its skills.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::Postgres;
use super::db::damaged;
use crate::store::cluster::Files;
use crate::store::{Edit, Hit, stems};
use crate::{Error, ErrorCode, Result, random_id};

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

impl Postgres {
    pub(super) async fn edit(&self, tenant: &str, edit: Edit) -> Result<bool> {
        let mut db = self.pool.begin(format!("workspace {tenant}")).await?;
        let bump = "INSERT INTO tenants (tenant, revision) VALUES ($1, 1)
                    ON CONFLICT (tenant) DO UPDATE SET revision = tenants.revision + 1 RETURNING revision";
        if db.one(bump, json!([tenant])).await? != Some(edit.revision + 1) {
            return Ok(false);
        }
        for (kind, id, record) in &edit.records {
            let put = "INSERT INTO records (tenant, kind, id, record) VALUES ($1, $2, $3, $4)
                       ON CONFLICT (tenant, kind, id) DO UPDATE SET record = $4";
            let delete = "WITH gone AS (DELETE FROM passages WHERE tenant = $1 AND file = $3)
                          DELETE FROM records WHERE tenant = $1 AND kind = $2 AND id = $3";
            match record {
                Some(record) => db.run(put, json!([tenant, kind, id, record])).await?,
                None => db.run(delete, json!([tenant, kind, id])).await?,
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
                let params = json!([tenant, document.base, document.file, number * BATCH, texts, terms, stemmed]);
                db.run(insert, params).await?;
            }
        }
        db.commit().await.map(|()| true)
    }

    /// A plugin chooses its cost, so a node runs two at a time.
    pub(super) async fn find(&self, tenant: &str, base: &str, terms: &[String], limit: usize) -> Result<Vec<Hit>> {
        let _turn = self.searches.acquire().await;
        let mut db = self.pool.begin(random_id()).await?;
        db.script("SET LOCAL statement_timeout = '5s'; SET LOCAL jit = off").await?;
        let slow = |cause: Error| match cause.message().contains("statement timeout") {
            true => Error::new(ErrorCode::RequestFailed, "a search may take 5s; use fewer or rarer words"),
            false => cause,
        };
        let found = db.rows(SEARCH, json!([tenant, base, stems::of_query(terms), limit as i64])).await.map_err(slow)?;
        Ok(found.into_iter().map(|(file, position, text, score)| Hit { file, position, text, score }).collect())
    }

    /// The stamp is read first, so it is never newer than the files.
    pub(super) async fn read_shelf(&self, name: &str, known: Option<&str>) -> Result<(String, Option<Files>)> {
        let stamp = self.pool.one("SELECT stamp FROM shelves WHERE name = $1", json!([name])).await?;
        let stamp: String = stamp.unwrap_or_default();
        if known == Some(&stamp) {
            return Ok((stamp, None));
        }
        let rows: Vec<(String, String)> =
            self.pool.rows("SELECT path, base64 FROM skill_files WHERE shelf = $1", json!([name])).await?;
        let files = rows.into_iter().map(|(path, text)| Ok((path, STANDARD.decode(text).map_err(|_| damaged())?)));
        Ok((stamp, Some(files.collect::<Result<_>>()?)))
    }

    pub(super) async fn write_shelf(
        &self,
        name: &str,
        stamp: &str,
        before: &Files,
        after: &Files,
    ) -> Result<Option<String>> {
        let (mut db, next) = (self.pool.begin(format!("shelf {name}")).await?, random_id());
        let claim =
            "INSERT INTO shelves VALUES ($1, $3) ON CONFLICT (name) DO UPDATE SET stamp = $3 WHERE shelves.stamp = $2";
        if db.run(claim, json!([name, stamp, next])).await? == 0 {
            return Ok(None);
        }
        let gone = Vec::from_iter(before.keys().filter(|path| !after.contains_key(*path)));
        db.run("DELETE FROM skill_files WHERE shelf = $1 AND path = ANY($2)", json!([name, gone])).await?;
        for (path, bytes) in after {
            let put = "INSERT INTO skill_files VALUES ($1, $2, $3) ON CONFLICT (shelf, path) DO UPDATE SET base64 = $3";
            if before.get(path) != Some(bytes) {
                db.run(put, json!([name, path, STANDARD.encode(bytes)])).await?;
            }
        }
        db.commit().await.map(|()| Some(next))
    }
}
