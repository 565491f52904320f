//! Giving a host its keys, and converting the stored secrets to them.

use std::sync::Arc;

use witcell_core::ids::TenantId;
use witcell_core::{Host, HostState, Result};

use crate::state::cipher::{CONVERTING, KEY, Keys, TRIED};
use crate::state::control::Control;

impl Control {
    /// Fails unless `keys` decrypt all that is stored. Returns the tenants.
    async fn try_keys(&self, host: &Arc<HostState>, keys: Keys) -> Result<Vec<TenantId>> {
        let tenants = self.tenants(host).await?;
        for id in &tenants {
            let checked = TRIED.scope(keys.clone(), host.tenant(id.clone()).check_secrets()).await;
            checked.map_err(|error| error.about(format_args!("in the tenant {:?}", &**id)))?;
        }
        Ok(tenants)
    }

    async fn convert(&self, host: &Arc<HostState>, keys: Keys) -> Result<()> {
        let tenants = self.try_keys(host, keys.clone()).await?;
        let Some(id) = keys.first_id() else { return Ok(()) };
        *self.keys.write() = keys.clone();
        self.store.set_mark(KEY, format!("{id}{CONVERTING}")).await?;
        for tenant in tenants {
            host.tenant(tenant).reencrypt_secrets().await?;
        }
        self.store.set_mark(KEY, id.into()).await
    }
}

/// Gives the host keys, and encrypts all stored secrets with the first unless they are. It changes nothing if one of
/// them is encrypted with another key.
pub async fn set_keys(host: &Host, keys: Keys) -> Result<()> {
    let control = Control::for_owner(host)?;
    if control.store.mark(KEY).await?.as_deref() != keys.first_id() {
        control.convert(&host.state().host, keys.clone()).await?;
    }
    *control.keys.write() = keys;
    Ok(())
}

/// Fails if the host has no key, and the store has secrets that need one.
pub async fn check_keys(host: &Host) -> Result<()> {
    let control = Control::for_owner(host)?;
    if control.keys.read().first_id().is_some() || control.store.mark(KEY).await?.is_none() {
        return Ok(());
    }
    control.try_keys(&host.state().host, Keys::default()).await.map(drop)
}

/// Encrypts the secrets that an import has brought. If the host cannot read them, it fails, and every host with a key
/// checks that key as it starts.
pub async fn adopt_secrets(host: &Host) -> Result<()> {
    let control = Control::for_owner(host)?;
    let keys = control.keys.read().clone();
    let converted = control.convert(&host.state().host, keys).await;
    if converted.is_err() {
        control.store.set_mark(KEY, format!("of an import{CONVERTING}")).await?;
    }
    converted
}
