//! Installations that last as long as their host.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use witcell_runtime::Result;

use super::{Change, InstallationStore, Revision};
use crate::ids::{PluginId, TenantId};

/// An [`InstallationStore`] in memory.
#[derive(Default)]
pub struct MemoryInstallations(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    revision: Revision,
    rows: BTreeMap<(TenantId, PluginId), Row>,
    packages: HashMap<String, bytes::Bytes>,
}

/// A purged one stays, without its record, so that other hosts see the change.
struct Row {
    revision: Revision,
    record: Option<String>,
    digest: Option<String>,
    kept: Vec<String>,
}

impl Row {
    fn packages(&self) -> impl Iterator<Item = &String> {
        self.digest.iter().chain(&self.kept)
    }
}

#[async_trait::async_trait]
impl InstallationStore for MemoryInstallations {
    async fn installation(&self, tenant: &TenantId, id: &PluginId) -> Result<(Revision, Option<String>)> {
        let contents = self.0.lock();
        Ok(contents
            .rows
            .get(&(tenant.clone(), id.clone()))
            .map(|row| (row.revision, row.record.clone()))
            .unwrap_or_default())
    }

    async fn installations(&self, tenant: &TenantId) -> Result<Vec<(String, String)>> {
        let contents = self.0.lock();
        let rows = contents.rows.iter().filter(|((owner, _), _)| owner == tenant);
        Ok(rows.filter_map(|((_, id), row)| Some((id.to_string(), row.record.clone()?))).collect())
    }

    async fn change_installation(&self, tenant: &TenantId, change: Change) -> Result<bool> {
        let Contents { revision, rows, packages } = &mut *self.0.lock();
        let key = (tenant.clone(), change.id.clone());
        if rows.get(&key).map_or(0, |row| row.revision) != change.revision {
            return Ok(false);
        }
        let count = rows.iter().filter(|((owner, _), row)| owner == tenant && row.digest.is_some()).count();
        change.check_room(rows.get(&key).is_some_and(|row| row.digest.is_some()), count as u64)?;
        *revision += 1;
        packages.extend(change.digest.clone().zip(change.package));
        let row = Row { revision: *revision, record: change.record, digest: change.digest, kept: change.kept };
        for digest in rows.insert(key, row).iter().flat_map(Row::packages) {
            if rows.values().flat_map(Row::packages).all(|needed| needed != digest) {
                packages.remove(digest);
            }
        }
        Ok(true)
    }

    async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.lock().packages.get(digest).map(|bytes| bytes.to_vec()))
    }

    async fn latest_revision(&self) -> Result<Revision> {
        Ok(self.0.lock().revision)
    }

    async fn changes_after(&self, revision: Revision) -> Result<Vec<(Revision, String, String)>> {
        let contents = self.0.lock();
        if contents.revision == revision {
            return Ok(Vec::new());
        }
        let later = contents.rows.iter().filter(|(_, row)| row.revision > revision);
        let mut changes =
            Vec::from_iter(later.map(|((tenant, id), row)| (row.revision, tenant.to_string(), id.to_string())));
        changes.sort();
        Ok(changes)
    }
}
