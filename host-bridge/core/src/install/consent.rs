//! The user's answer to what a plugin asks for.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use witcell_runtime::{Error, ErrorCode, Result};

use crate::access::{Access, Secret};
use crate::error::invalid_request;
use crate::grant::{Ask, Grant};
use crate::manifest::Manifest;
use crate::member::Member;
use crate::state::host::{HostState, Tenant};

/// Of a config whose keys the installer chooses, as JSON.
const MAX_CONFIG: usize = 1 << 20;

/// What a user gives a plugin. It starts empty.
#[derive(Clone, Default)]
#[must_use]
pub struct Consent {
    /// With the provider that was named for a service.
    named: BTreeMap<Grant, Option<String>>,
    required: bool,
    all: bool,
    pub(super) allows_missing_imports: bool,
    pub(super) allows_breaking_changes: bool,
    pub(super) signer: Option<String>,
    config: BTreeMap<String, Value>,
    secrets: BTreeMap<String, String>,
}

impl Consent {
    /// Gives the grants of a list as users write it. The words `all` and `required` stand for [`all`](Self::all) and
    /// [`required`](Self::required).
    pub fn listing(grants: &[impl AsRef<str>]) -> Self {
        grants.iter().fold(Self::default(), |consent, grant| match grant.as_ref().trim() {
            "all" => consent.all(),
            "required" => consent.required(),
            grant => consent.grant(grant),
        })
    }

    /// Gives one [`Ask`]. A first `net.fetch` brings every declared host with it, unless some
    /// are named. `service:ID=PLUGIN` picks among several providers, and a wildcard such as
    /// `knowledge.*` gives the declared workspace operations that it covers.
    pub fn grant(mut self, grant: impl AsRef<str>) -> Self {
        let (grant, provider) = Grant::with_provider(grant.as_ref());
        self.named.insert(grant, provider.map(str::to_owned));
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

    /// Accepts a package that imports what this host lacks. Only the calls that reach such an import fail.
    pub fn allow_missing_imports(self) -> Self {
        Self { allows_missing_imports: true, ..self }
    }

    /// Accepts an upgrade that removes or changes an operation. Only a plan that confirms those needs this.
    pub fn allow_breaking_changes(self) -> Self {
        Self { allows_breaking_changes: true, ..self }
    }

    /// Accepts only a package that this key has signed, or one that it has [signed over to](crate::SigningKey::successor).
    pub fn signer(self, signer: impl Into<String>) -> Self {
        Self { signer: Some(signer.into()), ..self }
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
    pub(crate) fn check_declared(&self, host: &HostState, manifest: &Manifest) -> Result<()> {
        self.named.keys().try_for_each(|grant| check_declared(host, manifest, grant))
    }

    /// `before`, cut down to what `manifest` declares, with this consent added.
    pub(crate) async fn apply(
        &self,
        tenant: &Tenant,
        member: &Member,
        manifest: &Manifest,
        before: &Access,
    ) -> Result<Access> {
        let host = &tenant.host;
        for grant in self.named.keys().filter(|grant| grant.kind().is_none() && !host.has_permission(grant)) {
            host.check_grant_name(grant).map_err(invalid_request)?;
        }
        let mut access = Access::default();
        let is_kept = |grant: &&Grant| host.grant_rules().any(|rules| rules.keeps(manifest, grant));
        access.grants.extend(before.grants.iter().filter(is_kept).cloned());
        for ask in host.asks(manifest) {
            let grant = Grant::from(&*ask.grant);
            let named = self.named.get(&grant);
            // A wildcard gives no permission, whatever that is called.
            let by_wildcard = !host.has_permission(&grant) && self.named.keys().any(|given| host.covers(given, &grant));
            let given = named.is_some() || by_wildcard || self.all || (self.required && ask.required);
            if let Some(service) = grant.service_id() {
                let bound = before.providers.get(service);
                let provider =
                    if given { tenant.choose_provider(manifest, service, named, bound).await? } else { bound.cloned() };
                let Some(provider) = provider else { continue };
                access.providers.insert(service.into(), provider);
            } else if !given && !before.grants.contains(&grant) && !self.implies(&ask, before, &access) {
                continue;
            }
            access.grants.insert(grant);
        }
        // One that an installer chooses brings its permission along, without which it would do nothing.
        for (given, is_new) in before.grants.iter().map(|it| (it, false)).chain(self.named.keys().map(|it| (it, true)))
        {
            if let Some(ask) = host.chosen(manifest, given).transpose().map_err(invalid_request)? {
                access.grants.extend(ask.parent.filter(|_| is_new).into_iter().chain([Grant::from(&*ask.grant)]));
            }
        }
        let added =
            Vec::from_iter(access.grants.difference(&before.grants).filter(|grant| !host.has_permission(grant)));
        host.grant_rules().try_for_each(|rules| rules.check_member(member, &added))?;
        self.settle_config(manifest, before, &mut access)?;
        self.settle_secrets(manifest, before, &mut access)?;
        Ok(access)
    }

    /// The parts of a permission come with its first grant, unless the user has chosen among them.
    fn implies(&self, ask: &Ask, before: &Access, so_far: &Access) -> bool {
        let Some(parent) = &ask.parent else { return false };
        let part = Grant::from(&*ask.grant);
        so_far.grants.contains(parent)
            && !before.grants.contains(parent)
            && !self.named.keys().chain(&before.grants).any(|other| other.kind() == part.kind())
    }

    fn settle_config(&self, manifest: &Manifest, before: &Access, access: &mut Access) -> Result<()> {
        // Values that this version has no key for stay, for one that has.
        access.config = before.config.clone();
        access.config.extend(self.config.clone());
        if manifest.installer.config && serde_json::to_vec(&access.config).is_ok_and(|json| json.len() > MAX_CONFIG) {
            return Err(invalid_request(format!("a plugin's config has at most {MAX_CONFIG} bytes")));
        }
        if let Some(key) =
            self.config.keys().find(|key| !manifest.config.contains_key(*key) && !manifest.installer.config)
        {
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
            access
                .secrets
                .insert(name.clone(), Secret { purpose: spec.purpose(), value: value.clone(), is_encrypted: false });
        }
        Ok(())
    }
}

pub(crate) fn check_declared(host: &HostState, manifest: &Manifest, grant: &Grant) -> Result<()> {
    if grant.ends_with('*') && grant.kind().is_none() {
        host.check_grant_name(grant).map_err(invalid_request)?;
    }
    let declared = host.declared(manifest);
    if declared.iter().any(|own| host.covers(grant, own)) || host.chosen(manifest, grant).is_some() {
        Ok(())
    } else {
        Err(undeclared("grant", grant, declared.iter()))
    }
}

fn undeclared<'a, T: Borrow<str> + 'a>(what: &str, name: &str, declared: impl Iterator<Item = &'a T>) -> Error {
    let declared: Vec<_> = declared.map(T::borrow).collect();
    let declared = if declared.is_empty() { "none".into() } else { declared.join(", ") };
    invalid_request(format!("the plugin declares no {what} {name:?}; it declares: {declared}"))
}

/// What installing insists on: every required permission, and every config key without a default.
pub(crate) fn check_complete(manifest: &Manifest, access: &Access) -> Result<()> {
    let missing: Vec<_> =
        manifest.permissions.required.iter().filter(|name| !access.grants.contains(name.as_str())).cloned().collect();
    if !missing.is_empty() {
        let message = format!("{} cannot work without {}", manifest.id, missing.join(", "));
        return Err(Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "missing": missing })));
    }
    match manifest.config.iter().find(|(key, spec)| spec.default.is_none() && !access.config.contains_key(*key)) {
        Some((key, _)) => Err(invalid_request(format!("the config key `{key}` has no default, so it must be set"))),
        None => Ok(()),
    }
}
