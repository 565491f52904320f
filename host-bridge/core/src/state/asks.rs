//! What a manifest asks for, and the names of grants that a host knows.

use std::collections::{BTreeMap, BTreeSet};

use witcell_runtime::{Result, nearest};

use crate::grant::{Ask, Grant};
use crate::manifest::Manifest;
use crate::state::capability::GrantRules;
use crate::state::host::HostState;

impl HostState {
    /// Everything that can be granted to a plugin, with the parts of permissions next to those.
    pub(crate) fn asks(&self, manifest: &Manifest) -> Vec<Ask> {
        let permission = |name: &String, required| {
            let meaning =
                self.permissions.read().get(name).map_or(OWN_PERMISSION.into(), |known| known.meaning.clone());
            Ask { required, ..Ask::new(name.as_str().into(), meaning) }
        };
        let services: BTreeSet<_> = manifest.workers.values().flat_map(|worker| &worker.requires).collect();
        let services = services
            .into_iter()
            .map(|id| Ask { required: true, ..Ask::new(Grant::service(id), "call another plugin's service") });
        let mut policies = BTreeMap::<_, Vec<_>>::new();
        for (name, limits) in manifest.workers.values().flat_map(|worker| &worker.policies) {
            policies.entry(&name.0).or_default().push(limits.to_string());
        }
        let policies =
            policies.iter().map(|(name, sets)| Ask::new(Grant::policy(name), format!("run with {}", sets.join("; "))));
        let (parts, others): (Vec<_>, Vec<_>) =
            self.grant_rules().flat_map(|rules| rules.asks(manifest)).partition(|ask| ask.parent.is_some());
        let required = manifest.permissions.required.iter().map(|name| permission(name, true));
        let optional = manifest.permissions.optional.iter().map(|name| permission(name, false));
        required.chain(services).chain(optional).chain(parts).chain(policies).chain(others).collect()
    }

    /// A grant that the manifest leaves to its installer.
    pub(crate) fn chosen(&self, manifest: &Manifest, given: &Grant) -> Option<Result<Ask, String>> {
        self.grant_rules().find_map(|rules| rules.chosen(manifest, given))
    }

    pub(crate) fn declared(&self, manifest: &Manifest) -> BTreeSet<Grant> {
        self.asks(manifest).iter().map(|ask| Grant::from(&*ask.grant)).collect()
    }

    /// Whether what a user has named is `grant`, or a wildcard for it.
    pub(crate) fn covers(&self, named: &Grant, grant: &Grant) -> bool {
        named == grant || self.grant_rules().any(|rules| rules.covers(named, grant))
    }

    pub(crate) fn check_permission(&self, name: &str) -> Result<(), String> {
        if self.has_permission(name) {
            return Ok(());
        }
        let guess = nearest(name, self.permissions.read().keys().map(String::as_str))
            .map(|guess| format!("; the nearest is `{guess}`"));
        Err(format!("this host has no permission {name:?}{}", guess.unwrap_or_default()))
    }

    /// A plain name that is not known is described as whichever kind of grant it is nearest to.
    pub(crate) fn check_grant_name(&self, name: &str) -> Result<(), String> {
        let verdicts = self.grant_rules().filter_map(|rules| rules.check_name(name));
        let Some(verdict) = verdicts.reduce(Result::or) else { return self.check_permission(name) };
        verdict.or_else(|problem| {
            let permissions = self.permissions.read().clone();
            let names = permissions.keys().map(String::as_str).chain(self.grant_rules().flat_map(GrantRules::names));
            match nearest(name, names) {
                Some(guess) if self.has_permission(guess) && !name.ends_with('*') => self.check_permission(name),
                _ => Err(problem),
            }
        })
    }
}

/// The meaning of a permission that a host has added without one.
pub(crate) const OWN_PERMISSION: &str = "use a feature of this host";
