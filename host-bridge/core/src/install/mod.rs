//! Installing plugins, and changing what they may do.
//!
//! Every change is one write of an installation's record, made only if nobody else
//! has changed it since it was read. So a change that fails leaves no trace.

mod check;
pub(crate) mod consent;
mod live;
mod providers;
mod record;
mod replace;
mod secrets;
mod versions;
mod watch;

use std::collections::BTreeMap;
use std::time::Duration;

pub use record::{needs_package, owner_of};
use serde::Serialize;
use witcell_runtime::{Error, ErrorKind, Result, blocking};

use self::consent::Consent;
use self::record::{Record, State};
use crate::access::{Access, Identity};
use crate::error::{invalid_package, invalid_request};
use crate::grant::{Ask, Grant};
use crate::host::Host;
use crate::ids::{PluginId, random_id};
use crate::member::Member;
use crate::package::Package;
use crate::plugin::Plugin;
use crate::state::compiled::Compiled;
use crate::store::{Change, Space};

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
    /// The earlier versions that a [rollback](Host::rollback) can go to, the latest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept_versions: Vec<String>,
}

/// Why a package is put in place.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    New,
    Upgrade,
    /// It has been installed before. The store keeps it without its signature.
    Kept,
}

impl Host {
    /// Compiles a package's workers and installs it in this tenant. `consent` must
    /// cover its required permissions. An id that is installed, or whose data was
    /// kept, needs [`Host::upgrade`].
    pub async fn install(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.put(package, consent, Origin::New).await
    }

    /// Replaces an installed or uninstalled plugin and keeps its data. It keeps the
    /// grants that the new version still declares, and gains only those in `consent`.
    /// Calls that have begun finish on the old version, unless it loses a grant.
    pub async fn upgrade(&self, package: &Package, consent: Consent) -> Result<Installation> {
        self.put(package, consent, Origin::Upgrade).await
    }

    /// What installing or upgrading to this package would ask for, beyond the grants that carry over.
    pub async fn asks(&self, package: &Package) -> Result<Vec<Ask>> {
        let manifest = package.manifest();
        let old = self
            .tenant
            .record(&manifest.plugin_id())
            .await?
            .1
            .map(|old| old.carried_to(&self.tenant.host, manifest))
            .transpose()?;
        let held = old.map(|old| old.access.grants).unwrap_or_default();
        Ok(self.tenant.host.asks(manifest).into_iter().filter(|ask| !held.contains(&*ask.grant)).collect())
    }

    async fn put(&self, package: &Package, consent: Consent, origin: Origin) -> Result<Installation> {
        let (manifest, id) = (package.manifest(), &package.manifest().plugin_id());
        if origin != Origin::Kept {
            self.check_signer(package, &consent)?;
        }
        consent.check_declared(&self.tenant.host, manifest)?;
        let compiled = Box::pin(Compiled::of_installed(&self.tenant, package)).await?;
        // So that the new version need not be compiled again when it takes over.
        let _code = compiled.components.clone();
        if origin == Origin::Upgrade {
            Box::pin(self.confirm_changes(&compiled, &consent)).await?;
        }
        self.check_compiled(compiled, &consent)?;
        let stored = package.clone();
        let (digest, bytes) = blocking(move || (stored.digest(), bytes::Bytes::from(stored.to_stored()))).await;
        loop {
            let ((revision, old), plan) = (self.tenant.record(id).await?, self.tenant.plan());
            check_takeover(package, old.as_ref(), origin)?;
            let carried = old.clone().map(|old| old.carried_to(&self.tenant.host, manifest)).transpose()?;
            // From the record that this write replaces, or it could undo a revoke.
            let rolled_back = carried.iter().filter(|_| origin == Origin::Kept);
            let lost = rolled_back.flat_map(|old| old.lost_grants(&self.tenant.host, manifest, &digest));
            let consent = lost.fold(consent.clone(), Consent::grant);
            let (lineage, state, access) = match carried {
                Some(old) => (old.identity.lineage, old.state, old.access),
                None => (random_id(), State::Enabled, Access::default()),
            };
            let access = consent.apply(&self.tenant, &self.member, manifest, &access).await?;
            self.member.require(Member::MANAGE)?;
            consent::check_complete(manifest, &access)?;
            let kept = old.as_ref().map(|old| old.kept_after(&digest, plan.kept_versions)).transpose()?;
            let mut record = Record {
                manifest: manifest.text.clone(),
                digest: digest.clone(),
                // A rollback does not hand the id back to a key that has signed it over.
                signer: if origin == Origin::Kept {
                    old.and_then(|old| old.signer)
                } else {
                    package.signer().map(Into::into)
                },
                state: if state == State::Disabled { state } else { State::Enabled },
                identity: Identity { lineage, epoch: random_id() },
                access,
                kept: kept.unwrap_or_default(),
            };
            self.tenant.encrypt_secrets(&mut record).await?;
            let (package, max_installations) = (Some(bytes.clone()), plan.quotas.installations);
            if self.tenant.commit(Change { package, max_installations, ..record.change(id, revision) }).await? {
                return record.describe(&self.tenant);
            }
        }
    }

    /// The installed plugin with this id, ready to run. Every call gives the same
    /// workers, until the plugin expires.
    pub async fn plugin(&self, id: &str) -> Result<Plugin> {
        Ok(Plugin { state: self.tenant.open(&parse_id(id)?).await?, guard: self.guard.clone() })
    }

    /// Like [`plugin`](Self::plugin), for a call that has this `timeout`: it fails if the store is silent for that
    /// long. Compiling the plugin may take longer.
    pub async fn plugin_within(&self, id: &str, timeout: Duration) -> Result<Plugin> {
        Ok(Plugin { state: self.tenant.open_within(&parse_id(id)?, Some(timeout)).await?, guard: self.guard.clone() })
    }

    /// The installation with this id, if there is one.
    pub async fn installation(&self, id: &str) -> Result<Option<Installation>> {
        let Some(id) = PluginId::parse(id) else { return Ok(None) };
        Ok(self.tenant.installation(&id).await?.map(|(installation, _)| installation))
    }

    /// The tenant's installations, in the order of their ids.
    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.tenant.installations().await
    }

    /// Fires whenever those may have changed, through this host or through another on the same store.
    pub async fn watch_installations(&self) -> Result<tokio::sync::watch::Receiver<()>> {
        self.tenant.host.start_watching().await?;
        Ok(self.tenant.shared().changes.subscribe())
    }

    /// Adds grants, or sets config and secrets. Open sessions go on, and see the change.
    pub async fn grant(&self, id: &str, consent: Consent) -> Result<Installation> {
        let id = &parse_id(id)?;
        loop {
            let (revision, mut record) = self.tenant.installed(id).await?;
            let manifest = record.manifest()?;
            consent.check_declared(&self.tenant.host, &manifest)?;
            record.access = consent.apply(&self.tenant, &self.member, &manifest, &record.access).await?;
            self.member.require(Member::MANAGE)?;
            self.tenant.encrypt_secrets(&mut record).await?;
            if self.tenant.commit(record.change(id, revision)).await? {
                return record.describe(&self.tenant);
            }
        }
    }

    /// Takes grants away, and expires the plugin's sessions. A permission's [parts](Ask::part_of) go with it, and a
    /// wildcard takes the grants that it covers.
    pub async fn revoke(&self, id: &str, grants: &[impl AsRef<str> + Sync]) -> Result<Installation> {
        self.amend(id, |record| {
            let manifest = record.manifest()?;
            let host = &self.tenant.host;
            for grant in grants {
                let (grant, _) = Grant::with_provider(grant.as_ref());
                consent::check_declared(host, &manifest, &grant)?;
                let grant = host
                    .chosen(&manifest, &grant)
                    .transpose()
                    .map_err(invalid_request)?
                    .map_or(grant, |ask| (*ask.grant).into());
                let chosen = record.access.grants.iter().filter_map(|held| host.chosen(&manifest, held)?.ok());
                let asks = host.asks(&manifest).into_iter().chain(chosen);
                let parts = Vec::from_iter(asks.filter(|ask| ask.parent.as_ref() == Some(&grant)));
                let stays = |held: &Grant| !host.covers(&grant, held) && parts.iter().all(|part| part.grant != **held);
                record.access.grants.retain(stays);
                for kept in &mut record.kept {
                    kept.grants.retain(|given| stays(&Grant::with_provider(given).0));
                }
                record.access.providers.retain(|service, _| grant.service_id() != Some(service));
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
        self.member.require(Member::MANAGE)?;
        let id = &parse_id(id)?;
        loop {
            let (revision, record) = self.tenant.record(id).await?;
            let record = record.ok_or_else(|| not_installed(id))?;
            let owner = record.identity.owner();
            let space = Space { tenant: self.tenant.id.clone(), owner: owner.as_str().into(), is_installed: true };
            let capabilities = &self.tenant.host.capabilities;
            for capability in capabilities {
                capability.before_purge(&self.tenant, &space).await?;
            }
            let change = Change { record: None, digest: None, kept: Vec::new(), ..record.change(id, revision) };
            if self.tenant.commit(change).await? {
                for capability in capabilities {
                    capability.after_purge(&self.tenant, &space).await?;
                }
                return Ok(());
            }
        }
    }

    async fn set_state(&self, id: &str, state: State) -> Result<Installation> {
        self.amend(id, |record| {
            record.state = state;
            if state == State::Uninstalled {
                record.access = Access { config: record.access.config.clone(), ..Access::default() };
                record.kept.clear();
            }
            Ok(())
        })
        .await
    }

    /// Makes a change that expires the plugin, unless it changes nothing.
    async fn amend(&self, id: &str, edit: impl Fn(&mut Record) -> Result<()>) -> Result<Installation> {
        self.member.require(Member::MANAGE)?;
        let id = &parse_id(id)?;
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
fn check_takeover(package: &Package, old: Option<&Record>, origin: Origin) -> Result<()> {
    let (id, upgrade) = (&package.manifest().id, origin != Origin::New);
    match old {
        Some(old) if origin == Origin::Kept && old.kept.is_empty() => Err(not_installed(id)),
        Some(_) if origin == Origin::Kept => Ok(()),
        None if upgrade => Err(not_installed(id)),
        None => Ok(()),
        Some(old) if !upgrade && old.state == State::Uninstalled => Err(invalid_request(format!(
            "the data of an earlier {id} was kept; upgrade to give it to this package, or purge it first"
        ))),
        Some(_) if !upgrade => Err(invalid_request(format!("{id} is already installed; upgrade to replace it"))),
        Some(Record { signer: Some(signer), .. }) if !package.is_signed_for(signer) => Err(invalid_package(format!(
            "{id} was signed by {signer}, and this package {}",
            package.signer().map_or("is unsigned".into(), |other| format!("by {other}"))
        ))),
        Some(_) => Ok(()),
    }
}

fn not_installed(id: &str) -> Error {
    invalid_request(format!("no plugin with the id \"{id:.128}\" is installed")).with_kind(ErrorKind::NotFound)
}

/// No plugin can be installed under a malformed id.
fn parse_id(id: &str) -> Result<PluginId> {
    PluginId::parse(id).ok_or_else(|| not_installed(id))
}
