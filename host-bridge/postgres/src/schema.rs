//! The database's format. It all lives in the schema `witcell`.

use witcell_core::{Result, invalid_request};
use witcell_store::newer_format;
use witcell_workspace::store::stems;

use crate::db::{Db, Pool};
use crate::values::params;

/// Step `n` takes the format from version `n` to `n + 1`, which the table `format` records.
/// Released steps never change.
const MIGRATIONS: &[&str] = &[include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];

/// Nodes that start together take turns, and each step is all or nothing.
pub(crate) async fn migrate(pool: &Pool) -> Result<()> {
    let mut db = pool.begin("format").await?.unhurried().await?;
    // Alone in its statement, so that the next ones see what the node before this one has done.
    db.script("SELECT pg_advisory_xact_lock(hashtext('witcell.format'), 0)").await?;
    let encoding: Option<String> = db.one("SELECT current_setting('server_encoding')", params![]).await?;
    if encoding.as_deref() != Some("UTF8") {
        return Err(invalid_request("the database's encoding must be UTF8"));
    }
    let in_schema = "SELECT 1 FROM pg_namespace WHERE nspname = 'witcell'";
    if db.run(in_schema, params![]).await? == 0 {
        db.script("CREATE SCHEMA witcell").await?;
    }
    let has_format = "SELECT 1 FROM pg_tables WHERE schemaname = 'witcell' AND tablename = 'format'";
    if db.run(has_format, params![]).await? == 0 {
        db.script("CREATE TABLE format (version bigint NOT NULL); INSERT INTO format VALUES (0)").await?;
    }
    let version: usize = db.one("SELECT version FROM format", params![]).await?.unwrap_or_default();
    let pending =
        MIGRATIONS.get(version..).ok_or_else(|| newer_format(version, MIGRATIONS.len()).about("the database"))?;
    for (step, reached) in pending.iter().zip(version + 1..) {
        db.script(&format!("{step}; UPDATE format SET version = version + 1")).await?;
        if reached == 2 {
            stem_passages(&mut db).await?;
        }
    }
    db.commit().await
}

/// The rest of the step to format 2.
async fn stem_passages(db: &mut Db) -> Result<()> {
    let mut last = 0;
    loop {
        let select = "SELECT id, terms FROM passages WHERE id > $1 ORDER BY id LIMIT 500";
        let passages: Vec<(i64, String)> = db.rows(select, params![last]).await?;
        let Some((id, _)) = passages.last() else { break };
        last = *id;
        let (ids, stemmed): (Vec<i64>, Vec<String>) =
            passages.iter().map(|(id, terms)| (*id, stems::of_passage(terms))).unzip();
        let update = "UPDATE passages SET stemmed = new.stemmed FROM unnest($1::bigint[], $2::text[]) new (id, stemmed)
                      WHERE passages.id = new.id";
        db.run(update, params![ids, stemmed]).await?;
    }
    db.script(
        "ALTER TABLE passages ALTER stemmed SET NOT NULL,
             ADD COLUMN stems text[] GENERATED ALWAYS AS (string_to_array(stemmed, ' ')) STORED;
         CREATE INDEX ON passages USING gin (stems)",
    )
    .await
}
