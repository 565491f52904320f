//! An installation's earlier versions: keeping them, going back to one, and what an upgrade changes for callers.

use serde_json::json;
use witcell_runtime::{Error, ErrorCode, Operation, Result, listing};

use super::consent::Consent;
use super::record::{KeptVersion, Record, State};
use super::{Installation, Origin, parse_id};
use crate::error::{invalid_package, invalid_request};
use crate::host::Host;
use crate::manifest::Manifest;
use crate::member::Member;
use crate::state::compiled::Compiled;
use crate::state::host::HostState;

/// A plugin can have thousands of operations, and types of any length.
const MAX_LISTED: usize = 20;

impl Record {
    /// The versions to keep once the package `digest` has taken its place.
    pub(super) fn kept_after(&self, digest: &str, most: usize) -> Result<Vec<KeptVersion>> {
        let as_given = |grant: &crate::Grant| match grant.service_id().and_then(|id| self.access.providers.get(id)) {
            Some(provider) => format!("{}={}", &**grant, provider.plugin),
            None => grant.to_string(),
        };
        let own = KeptVersion {
            version: self.manifest()?.version,
            digest: self.digest.clone(),
            signer: self.signer.clone(),
            grants: self.access.grants.iter().map(as_given).collect(),
        };
        let all = (self.state != State::Uninstalled).then_some(own).into_iter().chain(self.kept.iter().cloned());
        Ok(all.filter(|kept| kept.digest != digest).take(most).collect())
    }

    /// The grants that the kept version `digest` had, and that this record lacks although `manifest` declares them.
    pub(super) fn lost_grants(&self, host: &HostState, manifest: &Manifest, digest: &str) -> Vec<String> {
        let is_lost = |given: &&String| {
            let (grant, _) = crate::Grant::with_provider(given);
            !self.access.grants.contains(&grant) && super::consent::check_declared(host, manifest, &grant).is_ok()
        };
        let kept = self.kept.iter().filter(|kept| kept.digest == digest);
        kept.flat_map(|kept| &kept.grants).filter(is_lost).cloned().collect()
    }
}

impl Host {
    /// Goes back to a version that is [kept](Installation::kept_versions), by default the latest, as an upgrade would.
    /// It gets back the grants that it had and that upgrades have dropped. What newer versions have stored stays.
    pub async fn rollback(&self, id: &str, version: Option<&str>, consent: Consent) -> Result<Installation> {
        self.member.require(Member::MANAGE)?;
        let id = &parse_id(id)?;
        let (_, record) = self.tenant.installed(id).await?;
        let Some(kept) = record.kept.iter().find(|kept| version.is_none_or(|wanted| wanted == kept.version)) else {
            let message = match version {
                Some(version) if !record.kept.is_empty() => {
                    let versions = listing(record.kept.iter().map(|kept| &*kept.version));
                    format!("{id} keeps no version \"{version:.64}\"; it keeps {versions}")
                }
                _ => format!("{id} keeps no earlier version"),
            };
            return Err(invalid_request(message));
        };
        if let Some(trusted) = &self.tenant.plan().trusted_signers
            && !kept
                .signer
                .as_ref()
                .is_some_and(|signer| trusted.contains(signer) || record.signer.as_ref() == Some(signer))
        {
            let message =
                format!("this host installs only what its trusted signers have signed, and not {}", kept.version);
            return Err(invalid_package(message).with_details(json!({ "reason": "signer" })));
        }
        let missing =
            || Error::new(ErrorCode::RequestFailed, format!("the package of {id} {} is missing", kept.version));
        let package = self.tenant.stored_package(id, &kept.digest).await?.ok_or_else(missing)?;
        self.put(&package, consent.allow_missing_imports().allow_breaking_changes(), Origin::Kept).await
    }

    /// How `next` would break the callers of the version that is installed, if one is.
    pub(super) async fn breaking_changes(&self, next: &Compiled) -> Result<Vec<String>> {
        let id = &next.manifest.plugin_id();
        let record = self.tenant.record(id).await?.1.filter(|record| record.state != State::Uninstalled);
        let Some(record) = record else { return Ok(Vec::new()) };
        // A version that cannot be loaded has no callers.
        let Ok(Some(old)) = self.tenant.compiled(id, &record.digest).await else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for (worker, component) in old.manifest.workers.keys().zip(&old.components) {
            let successor = next.manifest.workers.keys().zip(&next.components).find(|(other, _)| *other == worker);
            for operation in component.operations() {
                let now = successor.and_then(|(_, component)| component.operation(operation.name()).ok());
                changes.extend(change_of(operation, now).map(|change| format!("{change}, in the worker `{worker}`")));
            }
        }
        if changes.len() > MAX_LISTED {
            changes[MAX_LISTED - 1] = format!("removes or changes {} more operations", changes.len() - MAX_LISTED + 1);
            changes.truncate(MAX_LISTED);
        }
        Ok(changes.iter().map(|change| format!("the upgrade from {} {change}", old.manifest.version)).collect())
    }

    /// Fails if the tenant's plan wants to hear of breaking changes, and `consent` says nothing of them.
    pub(super) async fn confirm_changes(&self, next: &Compiled, consent: &Consent) -> Result<()> {
        if consent.allows_breaking_changes || !self.tenant.plan().confirms_breaking_changes {
            return Ok(());
        }
        match self.breaking_changes(next).await? {
            changes if changes.is_empty() => Ok(()),
            changes => Err(invalid_request(format!("{}; the tenant's plan wants that confirmed", changes.join("; ")))
                .with_details(json!({ "reason": "breaking_changes", "changes": changes }))),
        }
    }
}

fn change_of(old: &Operation, new: Option<&Operation>) -> Option<String> {
    let types = |operation: &Operation| operation.to_string().split_off(operation.name().len());
    match new {
        None => Some(format!("removes the operation `{:.120}`", old.name())),
        Some(new) if types(old) == types(new) => None,
        Some(new) => Some(format!("changes `{:.300}` to `{:.300}`", old.to_string(), new.to_string())),
    }
}
