//! The user's answer to what a plugin asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use witcell_runtime::nearest;

use crate::access::{Access, Secret};
use crate::host::{Settings, Tenant};
use crate::permission::{self, HOST, NET_FETCH, SERVICE};
use crate::workspace::{Catalogue, Member, covers};
use crate::{Ask, Error, ErrorCode, Manifest, Result, WorkspaceOperation, invalid_request};

/// What a user gives a plugin. It starts empty.
#[derive(Clone, Default)]
#[must_use]
pub struct Consent {
    /// With the provider that was named for a service.
    named: BTreeMap<String, Option<String>>,
    required: bool,
    all: bool,
    config: BTreeMap<String, Value>,
    secrets: BTreeMap<String, String>,
}

impl Consent {
    /// Gives one [`Ask`]. A first `net.fetch` brings every declared host with it, unless some
    /// are named. `service:ID=PLUGIN` picks among several providers, and a wildcard such as
    /// `knowledge.*` gives the declared workspace operations that it covers.
    pub fn grant(mut self, grant: impl AsRef<str>) -> Self {
        let (grant, provider) = split_provider(grant.as_ref());
        self.named.insert(grant.into(), provider.map(str::to_owned));
        self
    }

    /// Gives the required permissions, and binds the required services that have a provider.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Gives all that the plugin declares.
    pub fn all(self) -> Self {
        Self { all: true, ..self }
    }

    /// Sets a key of `[config]`. A string is also read as the declared number or boolean.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }

    /// Sets one of the `[secrets]`.
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.secrets.insert(name.into(), value.into());
        self
    }

    /// Refuses a grant that the plugin does not ask for, which is likely a mistake.
    pub(crate) fn check_declared(&self, manifest: &Manifest, catalogue: &Catalogue) -> Result<()> {
        self.named.keys().try_for_each(|grant| check_declared(manifest, catalogue, grant))
    }

    /// `before`, cut down to what `manifest` declares, with this consent added.
    pub(crate) async fn apply(
        &self,
        tenant: &Tenant,
        member: &Member,
        manifest: &Manifest,
        before: &Access,
    ) -> Result<Access> {
        let Settings { permissions, catalogue, .. } = &tenant.shared.settings;
        for grant in self.named.keys().filter(|grant| !permission::has_prefix(grant) && !permissions.contains(*grant)) {
            check_operation(grant, permissions, catalogue).map_err(invalid_request)?;
        }
        let mut access = Access::default();
        // Also those of another host on the same store, which this one does not know.
        let is_declared =
            |grant: &&String| manifest.permissions.workspace_operations.iter().any(|it| covers(it, grant));
        access.grants.extend(before.grants.iter().filter(is_declared).cloned());
        for Ask { grant, required, risk, .. } in manifest.asks(catalogue) {
            let named = self.named.get(&grant);
            let by_wildcard = risk.is_some() && self.named.keys().any(|pattern| covers(pattern, &grant));
            let given = named.is_some() || by_wildcard || self.all || (self.required && required);
            if let Some(service) = grant.strip_prefix(SERVICE) {
                let bound = before.providers.get(service);
                let provider =
                    if given { tenant.choose_provider(manifest, service, named, bound).await? } else { bound.cloned() };
                let Some(provider) = provider else { continue };
                access.providers.insert(service.into(), provider);
            } else if !given && !before.grants.contains(&grant) && !self.implies(&grant, before, &access) {
                continue;
            }
            access.grants.insert(grant);
        }
        let is_added = |operation: &&WorkspaceOperation| {
            access.grants.contains(&operation.id) && !before.grants.contains(&operation.id)
        };
        member.check_may_grant(&Vec::from_iter(
            catalogue.matching(&manifest.permissions.workspace_operations).filter(is_added),
        ))?;
        self.settle_config(manifest, before, &mut access)?;
        self.settle_secrets(manifest, before, &mut access)?;
        Ok(access)
    }

    /// Hosts come with a first grant of `net.fetch`, unless the user has chosen among them.
    fn implies(&self, grant: &str, before: &Access, so_far: &Access) -> bool {
        grant.starts_with(HOST)
            && so_far.grants.contains(NET_FETCH)
            && !before.grants.contains(NET_FETCH)
            && !self.named.keys().chain(&before.grants).any(|other| other.starts_with(HOST))
    }

    fn settle_config(&self, manifest: &Manifest, before: &Access, access: &mut Access) -> Result<()> {
        // Values that this version has no key for stay, for one that has.
        access.config = before.config.clone();
        access.config.extend(self.config.clone());
        if let Some(key) = self.config.keys().find(|key| !manifest.config.contains_key(*key)) {
            return Err(undeclared("config key", key, manifest.config.keys()));
        }
        for (key, spec) in &manifest.config {
            if let Some(value) = access.config.get_mut(key) {
                *value = spec
                    .accept(value)
                    .map_err(|problem| invalid_request(format!("the config key `{key}` {problem}")))?;
            }
        }
        Ok(())
    }

    fn settle_secrets(&self, manifest: &Manifest, before: &Access, access: &mut Access) -> Result<()> {
        access.secrets = before.secrets.clone();
        for (name, value) in &self.secrets {
            let spec = manifest.secrets.get(name).ok_or_else(|| undeclared("secret", name, manifest.secrets.keys()))?;
            if value.is_empty() || http::HeaderValue::from_str(value).is_err() {
                return Err(invalid_request(format!("the secret `{name}` must be one line of text, and not empty")));
            }
            access.secrets.insert(name.clone(), Secret { purpose: spec.purpose(), value: value.clone() });
        }
        Ok(())
    }
}

/// Parts `service:ID=PLUGIN`. Any other grant has no provider.
pub(crate) fn split_provider(grant: &str) -> (&str, Option<&str>) {
    grant
        .split_once('=')
        .filter(|_| grant.starts_with(SERVICE))
        .map_or((grant, None), |(grant, plugin)| (grant, Some(plugin)))
}

/// Describes a grant that is neither a permission nor an operation, by whichever it is nearer to.
fn check_operation(grant: &str, permissions: &BTreeSet<String>, catalogue: &Catalogue) -> Result<(), String> {
    catalogue.check_pattern(grant).or_else(|problem| {
        let names =
            permissions.iter().map(String::as_str).chain(catalogue.all().map(|operation| operation.id.as_str()));
        match nearest(grant, names) {
            Some(guess) if permissions.contains(guess) && !grant.ends_with('*') => {
                permission::check_known(grant, permissions)
            }
            _ => Err(problem),
        }
    })
}

pub(crate) fn check_declared(manifest: &Manifest, catalogue: &Catalogue, grant: &str) -> Result<()> {
    if grant.ends_with('*') && !permission::has_prefix(grant) {
        catalogue.check_pattern(grant).map_err(invalid_request)?;
    }
    let declared = manifest.declared(catalogue);
    if declared.iter().any(|own| covers(grant, own)) {
        Ok(())
    } else {
        Err(undeclared("grant", grant, declared.iter()))
    }
}

fn undeclared<'a>(what: &str, name: &str, declared: impl Iterator<Item = &'a String>) -> Error {
    let declared: Vec<_> = declared.map(String::as_str).collect();
    let declared = if declared.is_empty() { "none".into() } else { declared.join(", ") };
    invalid_request(format!("the plugin declares no {what} {name:?}; it declares: {declared}"))
}

/// What installing insists on: every required permission, and every config key without a default.
pub(crate) fn check_complete(manifest: &Manifest, access: &Access) -> Result<()> {
    let missing: Vec<_> =
        manifest.permissions.required.iter().filter(|name| !access.grants.contains(*name)).cloned().collect();
    if !missing.is_empty() {
        let message = format!("{} cannot work without {}", manifest.id, missing.join(", "));
        return Err(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "missing": missing })));
    }
    match manifest.config.iter().find(|(key, spec)| spec.default.is_none() && !access.config.contains_key(*key)) {
        Some((key, _)) => Err(invalid_request(format!("the config key `{key}` has no default, so it must be set"))),
        None => Ok(()),
    }
}
