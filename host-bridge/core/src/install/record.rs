//! An installation as it is stored: JSON, versioned with the database.

use serde::{Deserialize, Serialize};
use witcell_runtime::{Error, ErrorCode, Result};

use super::{Installation, not_installed};
use crate::access::{Access, Identity};
use crate::grant::Grant;
use crate::ids::PluginId;
use crate::manifest::Manifest;
use crate::state::host::{HostState, Tenant};
use crate::store::{Change, Revision};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// The text of `plugin.toml`, so that managing a plugin never needs its package.
    pub manifest: String,
    pub digest: String,
    pub signer: Option<String>,
    pub state: State,
    pub identity: Identity,
    pub access: Access,
    /// The versions before it, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<KeptVersion>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct KeptVersion {
    pub version: String,
    pub digest: String,
    pub signer: Option<String>,
    /// The grants that it had when it was replaced, as a user writes them, without those revoked since.
    pub grants: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Enabled,
    Disabled,
    /// Only its data is left.
    Uninstalled,
}

/// The owner of the space that belongs to a stored record.
pub fn owner_of(record: &str) -> Result<String> {
    let record = Record::parse(record)?;
    record.manifest().map(|_| record.identity.owner())
}

/// Whether a stored record needs the package with this digest.
pub fn needs_package(record: &str, digest: &str) -> bool {
    Record::parse(record).is_ok_and(|record| {
        let is_installed = record.digest == digest && record.state != State::Uninstalled;
        is_installed || record.kept.iter().any(|kept| kept.digest == digest)
    })
}

impl Record {
    fn parse(text: &str) -> Result<Self> {
        // Without serde's message, which could quote a secret.
        serde_json::from_str(text)
            .map_err(|_| Error::new(ErrorCode::RequestFailed, "an installation's record is damaged"))
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(self.manifest.as_bytes())
    }

    /// Without the grants that would allow more under `next` than they did when they were granted.
    pub fn carried_to(mut self, host: &HostState, next: &Manifest) -> Result<Self> {
        let old = self.manifest()?;
        for (id, worker) in &next.workers {
            for (name, asked) in &worker.policies {
                let granted = old.workers.get(id).and_then(|worker| worker.policies.get(name));
                if !granted.is_some_and(|granted| asked.is_within(granted)) {
                    self.access.grants.remove(&Grant::policy(&name.0));
                }
            }
        }
        self.access.grants.retain(|grant| host.grant_rules().all(|rules| rules.carries_over(&old, next, grant)));
        Ok(self)
    }

    /// The write that stores it in place of `revision`.
    pub fn change(&self, id: &PluginId, revision: Revision) -> Change {
        Change {
            id: id.clone(),
            revision,
            record: Some(serde_json::to_string(self).expect("it is plain data")),
            digest: (self.state != State::Uninstalled).then(|| self.digest.clone()),
            owner: self.identity.owner(),
            package: None,
            kept: self.kept.iter().map(|kept| kept.digest.clone()).collect(),
            max_installations: u64::MAX,
        }
    }

    pub fn describe(&self, tenant: &Tenant) -> Result<Installation> {
        let (manifest, access) = (self.manifest()?, &self.access);
        let secrets = manifest.secrets.iter().map(|(name, spec)| (name.clone(), access.secret(name, spec).is_some()));
        Ok(Installation {
            digest: self.digest.clone(),
            signer: self.signer.clone(),
            enabled: self.state == State::Enabled,
            grants: access.grants.iter().map(|grant| grant.to_string()).collect(),
            not_granted: tenant
                .host
                .declared(&manifest)
                .difference(&access.grants)
                .map(|grant| grant.to_string())
                .collect(),
            providers: access.providers.iter().map(|(id, provider)| (id.clone(), provider.plugin.clone())).collect(),
            config: access.config_for(&manifest),
            secrets: secrets.collect(),
            kept_versions: self.kept.iter().map(|kept| kept.version.clone()).collect(),
            id: manifest.id,
            version: manifest.version,
            name: manifest.name,
        })
    }
}

impl Tenant {
    /// The record under an id, uninstalled or not, with its revision.
    pub(super) async fn record(&self, id: &PluginId) -> Result<(Revision, Option<Record>)> {
        let (revision, text) = self.host.store.installation(&self.id, id).await?;
        Ok((revision, text.as_deref().map(Record::parse).transpose()?))
    }

    pub(super) async fn installed(&self, id: &PluginId) -> Result<(Revision, Record)> {
        match self.record(id).await? {
            (revision, Some(record)) if record.state != State::Uninstalled => Ok((revision, record)),
            _ => Err(not_installed(id)),
        }
    }

    /// The stored package with this [digest](crate::Installation::digest), as an archive.
    pub async fn package(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        self.host.store.package(digest).await
    }

    /// The bytes of a worker's component in one of the stored packages of `id`, if the store still has that.
    pub async fn component(&self, id: &PluginId, digest: &str, worker: &str) -> Result<Option<Vec<u8>>> {
        let package = self.stored_package(id, digest).await?;
        Ok(package.and_then(|it| Some(it.named_file(&it.manifest().workers.get(worker)?.component).to_vec())))
    }

    /// The installation with this id and its manifest, if there is one.
    pub async fn installation(&self, id: &PluginId) -> Result<Option<(Installation, Manifest)>> {
        let record = self.record(id).await?.1.filter(|record| record.state != State::Uninstalled);
        record.map(|record| Ok((record.describe(self)?, record.manifest()?))).transpose()
    }

    /// Its installations, in the order of their ids.
    pub async fn installations(&self) -> Result<Vec<Installation>> {
        let records = self.records().await?.into_iter().filter(|(_, record)| record.state != State::Uninstalled);
        records.map(|(_, record)| record.describe(self)).collect()
    }

    pub(super) async fn records(&self) -> Result<Vec<(String, Record)>> {
        let rows = self.host.store.installations(&self.id).await?;
        rows.into_iter().map(|(id, text)| Ok((id, Record::parse(&text)?))).collect()
    }

    /// Returns false if the record has changed meanwhile. Otherwise the change is in
    /// force in this process by the time that it returns.
    pub(super) async fn commit(&self, change: Change) -> Result<bool> {
        let id = change.id.clone();
        let committed = self.host.store.change_installation(&self.id, change).await?;
        if committed {
            self.refresh_around(&id).await?;
            self.await_successor(&id).await;
        }
        Ok(committed)
    }
}
