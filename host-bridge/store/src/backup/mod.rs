//! All that a host stores, as one zip archive that any store can take in. `docs/recovery.md` has its format.

mod export;
mod import;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use witcell_core::{Error, ErrorCode, Result, blocking};
use witcell_workspace::flush;

use crate::doctor::Fault;
use crate::upkeep::Upkeep;

const FORMAT: usize = 2;
const CONTENTS: &str = "witcell-export.json";

#[derive(Serialize, Deserialize)]
struct Contents {
    format: usize,
    /// The rows of each table, and under `skill_files` the files of skills.
    #[serde(default)]
    counts: Counts,
}

type Counts = BTreeMap<String, u64>;

impl Upkeep {
    /// Writes the data of every tenant, secrets included, to a new file that only this account can read. The
    /// database is read as of one moment, so the host may go on serving. Returns how many there are of each thing.
    ///
    /// A damaged package or blob does not stop it. Each is logged as a warning that names its owner, and counted under
    /// `faults`. Dropping the future stops the export, and leaves no file.
    pub async fn export(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        flush(&self.tenant).await;
        if self.tenant.host.capability::<witcell_control::Control>().is_ok() {
            witcell_control::flush(&self.tenant.host).await;
        }
        let file = file.into();
        export::write(self, &file).await.map_err(|error| error.about(file.display()))
    }

    /// Fills an empty store from an [export](Self::export). After a failure the store has no plugin or data from it,
    /// and the import can be repeated. A damaged package is left out, and reported as an export reports it.
    pub async fn import(&self, file: impl Into<PathBuf>) -> Result<BTreeMap<String, u64>> {
        let (upkeep, file) = (self.clone(), file.into());
        // Bytes go in before their records, and a repair must not take them for strays.
        let hold = upkeep.store.hold_trash().await?;
        blocking(move || {
            let _hold = hold;
            import::read(&upkeep, &file).map_err(|error| error.about(file.display()))
        })
        .await
    }
}

fn report(mut counts: Counts, faults: &[Fault]) -> Counts {
    faults.iter().for_each(|fault| tracing::warn!("{fault}"));
    counts.extend((!faults.is_empty()).then(|| ("faults".into(), faults.len() as u64)));
    counts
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
