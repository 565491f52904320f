//! The files of tenants' skills.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use witcell_core::Result;
use witcell_core::ids::random_id;
use witcell_workspace::store::{Files, SkillStore};

use crate::database::Postgres;
use crate::errors::damaged;
use crate::values::params;

#[async_trait::async_trait]
impl SkillStore for Postgres {
    async fn skill_dirs(&self) -> Result<Vec<String>> {
        self.pool.column("SELECT name FROM shelves", params![]).await
    }

    /// The stamp is read first, so it is never newer than the files.
    async fn skill_dir(&self, name: &str, known: Option<&str>) -> Result<(String, Option<Files>)> {
        let stamp = self.pool.one("SELECT stamp FROM shelves WHERE name = $1", params![name]).await?;
        let stamp: String = stamp.unwrap_or_default();
        if known == Some(&stamp) {
            return Ok((stamp, None));
        }
        let rows: Vec<(String, String)> =
            self.pool.rows("SELECT path, base64 FROM skill_files WHERE shelf = $1", params![name]).await?;
        let files = rows.into_iter().map(|(path, text)| Ok((path, STANDARD.decode(text).map_err(|_| damaged())?)));
        Ok((stamp, Some(files.collect::<Result<_>>()?)))
    }

    async fn change_skill_dir(&self, name: &str, stamp: &str, before: &Files, after: &Files) -> Result<Option<String>> {
        let (mut db, next) = (self.pool.begin(format!("shelf {name}")).await?, random_id());
        let claim =
            "INSERT INTO shelves VALUES ($1, $3) ON CONFLICT (name) DO UPDATE SET stamp = $3 WHERE shelves.stamp = $2";
        if db.run(claim, params![name, stamp, next]).await? == 0 {
            return Ok(None);
        }
        let gone = Vec::from_iter(before.keys().filter(|path| !after.contains_key(*path)));
        db.run("DELETE FROM skill_files WHERE shelf = $1 AND path = ANY($2)", params![name, gone]).await?;
        for (path, bytes) in after {
            let put = "INSERT INTO skill_files VALUES ($1, $2, $3) ON CONFLICT (shelf, path) DO UPDATE SET base64 = $3";
            if before.get(path) != Some(bytes) {
                db.run(put, params![name, path, STANDARD.encode(bytes)]).await?;
            }
        }
        db.commit().await.map(|()| Some(next))
    }
}
