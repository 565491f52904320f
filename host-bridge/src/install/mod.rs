//! Installing plugins, and changing what they may do.
//!
//! Every change is one write of an installation's record, made only if nobody else
//! has changed it since it was read. So a change that fails leaves no trace.

mod check;
mod live;
mod providers;
mod record;
mod watch;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use live::Live;
pub(crate) use record::{Identity, needs_package, owner_of};
use serde::Serialize;

use self::record::{Record, State};
use crate::access::Access;
use crate::asks::Ask;
use crate::consent::{self, Consent};
use crate::permission::{HOST, NET_FETCH, SERVICE};
use crate::store::{Change, Space};
use crate::workspace::{Catalogue, MANAGE, covers};
use crate::{Error, Host, Package, Plugin, Result, blocking, invalid_package, invalid_request, random_id};

/// A plugin in a tenant, as the store has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Installation {
    /// The plugin's id.
    pub id: String,
    /// The installed version.
    pub version: String,
    /// The name for people.
    pub name: String,
    /// The package's [digest](Package::digest).
    pub digest: String,
    /// The key that upgrades must be [signed](Package::signer) with.
    pub signer: Option<String>,
    /// Whether it may run.
    pub enabled: bool,
    /// What it was granted.
    pub grants: Vec<String>,
    /// What it asks for and was not granted.
    pub not_granted: Vec<String>,
    /// The plugin that each service is bound to.
    pub providers: BTreeMap<String, String>,
    /// Its config, with the defaults filled in.
    pub config: BTreeMap<String, serde_json::Value>,
    /// Whether each of its secrets is set.
    pub secrets: BTreeMap<String, bool>,
}

impl Host {
    /// Compiles a package's workers and installs it in this tenant. `consent` must
    /// cover its required permissions. An id that is installed, or whose data was
    /// kept, needs [`Host::upgrade`].
    pub async fn install(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.put(package, consent, false).await
    }

    /// Replaces an installed or uninstalled plugin and keeps its data. It keeps the
    /// grants that the new version still declares, and gains only those in `consent`.
    pub async fn upgrade(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.put(package, consent, true).await
    }

    /// What installing or upgrading to this package would ask for, beyond the grants that carry over.
    pub async fn asks(&self, package: &Package) -> Result<Vec<Ask>> {
        let manifest = package.manifest();
        let old = self.tenant.record(&manifest.id).await?.1.map(|old| old.carried_to(manifest)).transpose()?;
        let held = old.map(|old| old.access.grants).unwrap_or_default();
        Ok(manifest.asks(self.catalogue()).into_iter().filter(|ask| !held.contains(&ask.grant)).collect())
    }

    async fn put(&self, package: &Package, consent: Consent, upgrade: bool) -> Result<Installation> {
        let manifest = package.manifest();
        consent.check_declared(manifest, self.catalogue())?;
        self.check(package).await?;
        let stored = package.clone();
        let (digest, bytes) = blocking(move || (stored.digest(), bytes::Bytes::from(stored.to_stored()))).await;
        loop {
            let (revision, old) = self.tenant.record(&manifest.id).await?;
            check_takeover(package, old.as_ref(), upgrade)?;
            let (lineage, state, access) = match old.map(|old| old.carried_to(manifest)).transpose()? {
                Some(old) => (old.identity.lineage, old.state, old.access),
                None => (random_id(), State::Enabled, Access::default()),
            };
            let access = consent.apply(&self.tenant, &self.member, manifest, &access).await?;
            self.member.require(MANAGE)?;
            consent::check_complete(manifest, &access)?;
            let record = Record {
                manifest: manifest.text.clone(),
                digest: digest.clone(),
                signer: package.signer().map(str::to_owned),
                state: if state == State::Disabled { state } else { State::Enabled },
                identity: Identity { lineage, epoch: random_id() },
                access,
            };
            let change = Change { package: Some(bytes.clone()), ..record.change(&manifest.id, revision) };
            if self.tenant.commit(change).await? {
                return record.describe(&self.tenant);
            }
        }
    }

    /// The installed plugin with this id, ready to run. Every call gives the same
    /// workers, until the plugin expires.
    pub async fn plugin(&self, id: &str) -> Result<Plugin> {
        Ok(Plugin { state: self.tenant.open(id).await?, anchor: self.anchor.clone() })
    }

    /// Like [`plugin`](Self::plugin), for a call that has this `timeout`: it fails if the store is silent for that
    /// long. Compiling the plugin may take longer.
    pub async fn plugin_within(&self, id: &str, timeout: Duration) -> Result<Plugin> {
        Ok(Plugin { state: self.tenant.open_within(id, Some(timeout)).await?, anchor: self.anchor.clone() })
    }

    /// The installation with this id, if there is one.
    pub async fn installation(&self, id: &str) -> Result<Option<Installation>> {
        let (_, record) = self.tenant.record(id).await?;
        record
            .filter(|record| record.state != State::Uninstalled)
            .map(|record| record.describe(&self.tenant))
            .transpose()
    }

    /// The tenant's installations, in the order of their ids.
    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.tenant.installations().await
    }

    /// Fires whenever those may have changed, through this host or through another on the same store.
    pub async fn watch_installations(&self) -> Result<tokio::sync::watch::Receiver<()>> {
        self.tenant.shared.start_watching().await?;
        Ok(self.tenant.state().changes.subscribe())
    }

    /// Adds grants, or sets config and secrets. Open sessions go on, and see the change.
    pub async fn grant(&self, id: &str, consent: Consent) -> Result<Installation> {
        loop {
            let (revision, mut record) = self.tenant.installed(id).await?;
            let manifest = record.manifest()?;
            consent.check_declared(&manifest, self.catalogue())?;
            record.access = consent.apply(&self.tenant, &self.member, &manifest, &record.access).await?;
            self.member.require(MANAGE)?;
            if self.tenant.commit(record.change(id, revision)).await? {
                return record.describe(&self.tenant);
            }
        }
    }

    /// Takes grants away, and expires the plugin's sessions. Hosts go with `net.fetch`, and a
    /// wildcard takes the workspace operations that it covers.
    pub async fn revoke(&self, id: &str, grants: &[impl AsRef<str> + Sync]) -> Result<Installation> {
        self.amend(id, |record| {
            let manifest = record.manifest()?;
            for grant in grants.iter().map(AsRef::as_ref) {
                let (grant, _) = consent::split_provider(grant);
                consent::check_declared(&manifest, self.catalogue(), grant)?;
                record
                    .access
                    .grants
                    .retain(|held| !(covers(grant, held) || (grant == NET_FETCH && held.starts_with(HOST))));
                record.access.providers.retain(|service, _| grant.strip_prefix(SERVICE) != Some(service));
            }
            Ok(())
        })
        .await
    }

    /// Lets a disabled plugin run again.
    pub async fn enable(&self, id: &str) -> Result<Installation> {
        self.set_state(id, State::Enabled).await
    }

    /// Keeps a plugin from running, and expires its sessions. Its grants and data stay.
    pub async fn disable(&self, id: &str) -> Result<Installation> {
        self.set_state(id, State::Disabled).await
    }

    /// Removes a plugin with its grants and secrets. Its data and config stay for an upgrade.
    pub async fn uninstall(&self, id: &str) -> Result<()> {
        self.set_state(id, State::Uninstalled).await.map(drop)
    }

    /// Removes an installed or uninstalled plugin with all its data, and frees its id.
    pub async fn purge(&self, id: &str) -> Result<()> {
        self.member.require(MANAGE)?;
        loop {
            let (revision, record) = self.tenant.record(id).await?;
            let owner = record.ok_or_else(|| not_installed(id))?.identity.owner();
            let space = Space { tenant: self.tenant.id.clone(), owner: owner.as_str().into(), is_installed: true };
            let (_, blob_bytes) = self.tenant.shared.store.usage(&space).await?;
            if self.tenant.commit(Change { id: id.into(), revision, owner, ..Change::default() }).await? {
                if !self.tenant.shared.empty_blob_trash(None).await? {
                    self.tenant.state().held_in_trash.fetch_add(blob_bytes, Relaxed);
                }
                return Ok(());
            }
        }
    }

    fn catalogue(&self) -> &Catalogue {
        &self.tenant.shared.settings.catalogue
    }

    async fn set_state(&self, id: &str, state: State) -> Result<Installation> {
        self.amend(id, |record| {
            record.state = state;
            if state == State::Uninstalled {
                record.access = Access { config: record.access.config.clone(), ..Access::default() };
            }
            Ok(())
        })
        .await
    }

    /// Makes a change that expires the plugin, unless it changes nothing.
    async fn amend(&self, id: &str, edit: impl Fn(&mut Record) -> Result<()>) -> Result<Installation> {
        self.member.require(MANAGE)?;
        loop {
            let (revision, before) = self.tenant.installed(id).await?;
            let mut record = before.clone();
            edit(&mut record)?;
            if record == before {
                return record.describe(&self.tenant);
            }
            record.identity.epoch = random_id();
            if self.tenant.commit(record.change(id, revision)).await? {
                return record.describe(&self.tenant);
            }
        }
    }
}

/// An id is only a claim. Taking one over must be meant, and be by the same author.
fn check_takeover(package: &Package, old: Option<&Record>, upgrade: bool) -> Result<()> {
    let id = &package.manifest().id;
    match old {
        None if upgrade => Err(not_installed(id)),
        None => Ok(()),
        Some(old) if !upgrade && old.state == State::Uninstalled => Err(invalid_request(format!(
            "the data of an earlier {id} was kept; upgrade to give it to this package, or purge it first"
        ))),
        Some(_) if !upgrade => Err(invalid_request(format!("{id} is already installed; upgrade to replace it"))),
        Some(Record { signer: Some(signer), .. }) if package.signer() != Some(signer) => Err(invalid_package(format!(
            "{id} was signed by {signer}, and this package {}",
            package.signer().map_or("is unsigned".into(), |other| format!("by {other}"))
        ))),
        Some(_) => Ok(()),
    }
}

fn not_installed(id: &str) -> Error {
    invalid_request(format!("no plugin with the id \"{id:.128}\" is installed"))
}
