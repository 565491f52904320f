//! Skill directories as plain sets of files. Where nodes share a store, it holds them, and each node works on a copy.

use std::path::Path;

use tokio::runtime::Handle;
use witcell_core::{Error, ErrorCode, Result, Tenant, invalid_request};

use super::skill_dir::SkillDir;
use crate::api::{WorkspaceApi, WorkspaceQuotas};
use crate::error::{Outcome, WorkspaceError};
use crate::store::{Files, not_empty};

impl WorkspaceApi {
    fn open_skill_dir(&self, name: &str, quota: u64) -> std::io::Result<SkillDir> {
        let folder = self.skills.as_ref().ok_or_else(|| std::io::Error::other("this host has no folder for skills"))?;
        SkillDir::open(&folder.join(name), quota)
    }

    /// Runs `work` on a tenant's skill directory, again if another node's change comes first.
    pub(super) fn in_skill_dir<T>(
        &self,
        tenant: &Tenant,
        writes: bool,
        work: impl Fn(&SkillDir) -> Outcome<T>,
    ) -> Outcome<T> {
        let name = super::skill_dir::folder_name(&tenant.id);
        let skill_dir = self.open_skill_dir(&name, WorkspaceQuotas::of(tenant).skills_total)?;
        let Some(shared) = self.store.skills() else { return work(&skill_dir) };
        loop {
            let (stamp, changed) = Handle::current().block_on(shared.skill_dir(&name, skill_dir.stamp().as_deref()))?;
            if let Some(files) = changed {
                skill_dir.replace(&files)?;
                skill_dir.set_stamp(Some(&stamp))?;
            }
            if !writes {
                return work(&skill_dir);
            }
            // Until the store has the change, the copy is of no use to the next call.
            skill_dir.set_stamp(None)?;
            let (before, result) = (skill_dir.files()?, work(&skill_dir)?);
            let stored =
                Handle::current().block_on(shared.change_skill_dir(&name, &stamp, &before, &skill_dir.files()?));
            if let Some(stamp) = stored? {
                return skill_dir.set_stamp(Some(&stamp)).map(|()| result).map_err(WorkspaceError::from);
            }
        }
    }

    /// The names of the tenants' skill directories. It blocks.
    pub fn skill_dirs(&self) -> Result<Vec<String>> {
        match self.store.skills() {
            Some(shared) => Handle::current().block_on(shared.skill_dirs()),
            None => self.skills.as_deref().filter(|it| it.exists()).map_or(Ok(Vec::new()), folders).map_err(failure),
        }
    }

    /// The files in one of those. It blocks.
    pub fn skill_files(&self, name: &str) -> Result<Files> {
        match self.store.skills() {
            Some(shared) => Ok(Handle::current().block_on(shared.skill_dir(name, None))?.1.unwrap_or_default()),
            None => self.open_skill_dir(name, u64::MAX).and_then(|skill_dir| skill_dir.files()).map_err(failure),
        }
    }

    /// Puts files into one that is empty, or that an earlier attempt has filled. It blocks.
    pub fn fill_skill_dir(&self, name: &str, files: &Files) -> Result<()> {
        let present = self.skill_files(name)?;
        if present.iter().any(|(path, bytes)| files.get(path) != Some(bytes)) {
            return Err(not_empty());
        }
        let Some(shared) = self.store.skills() else {
            return self.open_skill_dir(name, u64::MAX).and_then(|skill_dir| skill_dir.replace(files)).map_err(failure);
        };
        let fill = async {
            let (stamp, _) = shared.skill_dir(name, None).await?;
            shared.change_skill_dir(name, &stamp, &present, files).await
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
