//! All that a host stores, as one zip archive that any store can take in. `docs/deployment.md` has its format.

mod export;
mod import;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Host, Result, blocking};

const FORMAT: usize = 1;
const CONTENTS: &str = "witcell-export.json";

#[derive(Serialize, Deserialize)]
struct Contents {
    format: usize,
    /// The rows of each table, and under `skill_files` the files of skills.
    #[serde(default)]
    counts: Counts,
}

type Counts = BTreeMap<String, u64>;

impl Host {
    /// Writes the data of every tenant, secrets included, to a new file that only this account can read. The
    /// database is read as of one moment, so the host may go on serving. Returns how many there are of each thing.
    pub async fn export(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        self.check_owner()?;
        self.flush().await;
        let (shared, file) = (self.tenant.shared.clone(), file.into());
        let export = self.tenant.shared.chores.spawn(async move {
            // The snapshot's records need their bytes until those are copied.
            shared.hold_trash(true).await?;
            let host = shared.clone();
            let written =
                blocking(move || export::write(&host, &file).map_err(|error| error.about(file.display()))).await;
            shared.hold_trash(false).await.and(written)
        });
        export.await.map_err(failure)?
    }

    /// Fills an empty store from an [export](Self::export). After a failure the store has no plugin or data from it,
    /// and the import can be repeated.
    pub async fn import(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        self.check_owner()?;
        let (shared, file) = (self.tenant.shared.clone(), file.into());
        blocking(move || import::read(&shared, &file).map_err(|error| error.about(file.display()))).await
    }

    fn check_owner(&self) -> Result<()> {
        crate::Role::Owner.permissions().iter().try_for_each(|permission| self.member.require(permission))
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, cause.to_string())
}

fn table_entry(name: &str) -> String {
    format!("tables/{name}.jsonl")
}

/// Without the colon, which some systems cannot unpack.
fn package_entry(digest: &str) -> String {
    format!("packages/{}.witcell", digest.replace(':', "-"))
}
