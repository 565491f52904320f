//! Binding a service to the plugin that provides it.

use std::sync::Arc;
use std::time::Duration;

use witcell_runtime::{Error, ErrorCode, Result};

use super::record::{Record, State};
use crate::access::{Access, Provider};
use crate::error::invalid_request;
use crate::grant::Grant;
use crate::ids::PluginId;
use crate::manifest::Manifest;
use crate::state::host::Tenant;
use crate::state::plugin::PluginState;

impl Record {
    fn provides(&self, service: &str) -> bool {
        self.state == State::Enabled && self.manifest().is_ok_and(|manifest| manifest.provider_of(service).is_some())
    }
}

impl Tenant {
    /// `named` is set if the user named the service, and holds the provider if they
    /// named that too. Only then is having no provider an error.
    pub(crate) async fn choose_provider(
        &self,
        consumer: &Manifest,
        service: &str,
        named: Option<&Option<String>>,
        bound: Option<&Provider>,
    ) -> Result<Option<Provider>> {
        let wanted = named.and_then(Option::as_ref);
        // A binding moves to another plugin only when the user names the service.
        if let (None, Some(bound)) = (named, bound) {
            return Ok(Some(bound.clone()));
        }
        let candidates: Vec<_> = (self.records().await?.into_iter())
            .filter(|(id, record)| {
                *id != consumer.id && wanted.is_none_or(|wanted| wanted == id) && record.provides(service)
            })
            .map(|(plugin, record)| Provider { plugin, lineage: record.identity.lineage })
            .collect();
        match &candidates[..] {
            [] if named.is_none() => Ok(None),
            [] => {
                let who = wanted.map_or("no enabled plugin".into(), |id| format!("no enabled plugin {id:?}"));
                Err(Error::new(ErrorCode::DependencyMissing, format!("{who} provides {service}; install one first")))
            }
            [only] => Ok(Some(only.clone())),
            several => {
                let choices: Vec<_> = several
                    .iter()
                    .map(|provider| format!("{}={}", &*Grant::service(service), provider.plugin))
                    .collect();
                Err(invalid_request(format!("several plugins provide {service}; grant one of: {}", choices.join(", "))))
            }
        }
    }

    /// `access` without the providers that cannot be called now.
    pub(super) async fn in_reach(&self, mut access: Access) -> Result<Access> {
        for (service, provider) in std::mem::take(&mut access.providers) {
            let Some(id) = PluginId::parse(&provider.plugin) else { continue };
            let (_, record) = self.record(&id).await?;
            if record.is_some_and(|record| record.identity.lineage == provider.lineage && record.provides(&service)) {
                access.providers.insert(service, provider);
            }
        }
        Ok(access)
    }
}

impl PluginState {
    /// The running plugin that `service` is bound to.
    pub(crate) async fn provider(&self, service: &str, timeout: Option<Duration>) -> Result<Arc<PluginState>> {
        let bound =
            self.access.read().providers.get(service).cloned().ok_or_else(|| self.missing_dependency(service))?;
        let id = PluginId::parse(&bound.plugin).ok_or_else(|| self.missing_dependency(service))?;
        match self.tenant.open_within(&id, timeout).await {
            Ok(provider)
                if provider.identity.as_ref().is_some_and(|identity| identity.lineage == bound.lineage)
                    && provider.manifest.provider_of(service).is_some() =>
            {
                Ok(provider)
            }
            Err(failure) if failure.code() == ErrorCode::RequestFailed => Err(failure),
            _ => Err(self.missing_dependency(service)),
        }
    }
}
