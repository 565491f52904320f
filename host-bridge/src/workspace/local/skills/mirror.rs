//! Shelves as plain sets of files. Where nodes share a store, it holds them, and each node works on a copy.

use std::path::Path;

use tokio::runtime::Handle;

use super::shelf::Shelf;
use crate::host::Shared;
use crate::store::cluster::Files;
use crate::workspace::{Outcome, WorkspaceError};
use crate::{Error, ErrorCode, Result, invalid_request};

/// Each of these blocks.
impl Shared {
    fn open_shelf(&self, name: &str) -> std::io::Result<Shelf> {
        Shelf::open(&self.skills.join(name), self.settings.quotas.skills_total)
    }

    /// Runs `work` on a tenant's shelf, again if another node's change comes first.
    pub(super) fn on_shelf<T>(&self, tenant: &str, writes: bool, work: impl Fn(&Shelf) -> Outcome<T>) -> Outcome<T> {
        let name = super::shelf::folder_name(tenant);
        let shelf = self.open_shelf(&name)?;
        let Some(cluster) = self.store.cluster() else { return work(&shelf) };
        loop {
            let (stamp, changed) = Handle::current().block_on(cluster.shelf(&name, shelf.stamp().as_deref()))?;
            if let Some(files) = changed {
                shelf.replace(&files)?;
                shelf.set_stamp(Some(&stamp))?;
            }
            if !writes {
                return work(&shelf);
            }
            // Until the store has the change, the copy is of no use to the next call.
            shelf.set_stamp(None)?;
            let (before, result) = (shelf.files()?, work(&shelf)?);
            let stored = Handle::current().block_on(cluster.change_shelf(&name, &stamp, &before, &shelf.files()?));
            if let Some(stamp) = stored? {
                return shelf.set_stamp(Some(&stamp)).map(|()| result).map_err(WorkspaceError::from);
            }
        }
    }

    pub fn shelves(&self) -> Result<Vec<String>> {
        match self.store.cluster() {
            Some(cluster) => Handle::current().block_on(cluster.shelves()),
            None if !self.skills.exists() => Ok(Vec::new()),
            None => folders(&self.skills).map_err(failure),
        }
    }

    pub fn shelf_files(&self, name: &str) -> Result<Files> {
        match self.store.cluster() {
            Some(cluster) => Ok(Handle::current().block_on(cluster.shelf(name, None))?.1.unwrap_or_default()),
            None => self.open_shelf(name).and_then(|shelf| shelf.files()).map_err(failure),
        }
    }

    /// Only an empty one, or one that an earlier attempt has filled.
    pub fn fill_shelf(&self, name: &str, files: &Files) -> Result<()> {
        let present = self.shelf_files(name)?;
        if present.iter().any(|(path, bytes)| files.get(path) != Some(bytes)) {
            return Err(crate::store::tables::not_empty());
        }
        let Some(cluster) = self.store.cluster() else {
            return self.open_shelf(name).and_then(|shelf| shelf.replace(files)).map_err(failure);
        };
        let fill = async {
            let (stamp, _) = cluster.shelf(name, None).await?;
            cluster.change_shelf(name, &stamp, &present, files).await
        };
        Handle::current().block_on(fill)?.map(drop).ok_or_else(|| invalid_request("the store is in use"))
    }
}

fn folders(parent: &Path) -> std::io::Result<Vec<String>> {
    let entries = std::fs::read_dir(parent)?.collect::<Result<Vec<_>, _>>()?.into_iter();
    Ok(entries.filter(|entry| entry.path().is_dir()).filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

fn failure(cause: std::io::Error) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the skills' files failed: {cause}"))
}
