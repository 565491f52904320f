//! Starting installations, and keeping the running ones in step with the store.

use std::sync::Arc;
use std::time::Duration;

use witcell_runtime::{Error, ErrorCode, Result, blocking};

use super::record::{Record, State};
use crate::error::invalid_package;
use crate::ids::PluginId;
use crate::package::Package;
use crate::state::compiled::Compiled;
use crate::state::ending::Ending;
use crate::state::host::Tenant;
use crate::state::live::LiveEntry;
use crate::state::plugin::PluginState;

/// What the store gets to answer in, however short a call's time-out is.
const LEAST_STORE_TIME: Duration = Duration::from_millis(500);
const MEND: &str = "an upgrade to the same package mends it";

impl LiveEntry {
    /// What has happened to it, given the record that has replaced its own.
    fn ending(&self, record: Option<Record>) -> Ending {
        let Some(record) = record else { return Ending::Uninstalled };
        match record.state {
            State::Uninstalled => Ending::Uninstalled,
            State::Disabled => Ending::Disabled,
            State::Enabled if record.digest != self.digest => Ending::Upgraded,
            State::Enabled if !self.plugin.access.read().grants.is_subset(&record.access.grants) => Ending::Revoked,
            State::Enabled => Ending::Changed,
        }
    }
}

impl Tenant {
    /// The running installation with this id, started if need be.
    pub async fn open(&self, id: &PluginId) -> Result<Arc<PluginState>> {
        loop {
            if let Some(plugin) = self.running(id) {
                return Ok(plugin);
            }
            // Boxed, so that a caller's future stays small and within the compiler's limit on nesting.
            Box::pin(self.start(id)).await?;
        }
    }

    /// The same for a call with this `timeout`. Compiling may take longer than that, but a store that is silent may not.
    pub(crate) async fn open_within(&self, id: &PluginId, timeout: Option<Duration>) -> Result<Arc<PluginState>> {
        let store_is_silent = async {
            let timeout = timeout?.max(LEAST_STORE_TIME);
            tokio::time::timeout(timeout, self.record(id)).await.err()?;
            let message = format!("the database is not available: it gave no answer within {timeout:?}");
            Some(Error::new(ErrorCode::RequestFailed, message).retryable())
        };
        tokio::select! {
            biased;
            plugin = self.open(id) => plugin,
            Some(error) = store_is_silent => Err(error),
        }
    }

    fn running(&self, id: &PluginId) -> Option<Arc<PluginState>> {
        Some(self.host.live.plugins.lock().get(&self.id)?.get(id)?.plugin.clone())
    }

    /// Makes it live, unless it has changed while it was being compiled.
    async fn start(&self, id: &PluginId) -> Result<()> {
        let host = &self.host;
        host.start_watching().await?;
        let (revision, record) = self.installed(id).await?;
        if record.state == State::Disabled {
            return Err(Error::new(ErrorCode::PermissionDenied, format!("{id} is disabled")));
        }
        self.before_load().await?;
        let state = self.shared();
        let _loading = state.loading.lock().await;
        if self.running(id).is_some() {
            return Ok(());
        }
        let compiled = match Compiled::recall(self, &record.digest).await {
            Some(compiled) => compiled,
            None => match self.stored_package(id, &record).await? {
                Some(package) => Compiled::of_installed(self, &package).await?,
                None if self.record(id).await?.0 != revision => return Ok(()),
                None => {
                    let message = format!("the stored package of {id} is missing");
                    return Err(Error::new(ErrorCode::RequestFailed, message).advise(MEND));
                }
            },
        };
        let owner = record.identity.owner();
        let plugin = PluginState::new(self.clone(), compiled, Default::default(), &owner, Some(record.identity))?;
        let _turn = host.live.turn.lock().await;
        if self.running(id).is_none() {
            self.settle(id, plugin).await?;
        }
        Ok(())
    }

    async fn stored_package(&self, id: &PluginId, record: &Record) -> Result<Option<Package>> {
        let host = &self.host;
        let Some(bytes) = host.store.package(&record.digest).await? else { return Ok(None) };
        // Whoever can write to a bucket must not thereby get to run code under a plugin's grants.
        let expected = host.store.cluster().map(|_| record.digest.clone());
        let read = blocking(move || {
            Package::from_archive(&bytes)
                .map(|package| expected.is_none_or(|it| it == package.digest()).then_some(package))
        });
        let package =
            read.await.and_then(|it| it.ok_or_else(|| invalid_package("it is not the one that was installed")));
        package.map(Some).map_err(|cause| cause.about(format_args!("the stored package of {id}")).advise(MEND))
    }

    /// Applies a change of `id` to it, and to the plugins that use its services.
    pub(super) async fn refresh_around(&self, id: &PluginId) -> Result<()> {
        let live = &self.host.live;
        let _turn = live.turn.lock().await;
        let concerned: Vec<_> = (live.plugins.lock().get(&self.id).into_iter().flatten())
            .filter(|(own, entry)| *own == id || entry.providers.contains(&**id))
            .map(|(own, entry)| (own.clone(), entry.plugin.clone()))
            .collect();
        for (id, plugin) in concerned {
            self.settle(&id, plugin).await?;
        }
        if let Some(state) = self.host.tenants.lock().get(&self.id) {
            state.changes.send_replace(());
        }
        Ok(())
    }

    /// Gives `plugin` its stored access and lists it as live, or else expires it.
    async fn settle(&self, id: &PluginId, plugin: Arc<PluginState>) -> Result<()> {
        let plugins = &self.host.live.plugins;
        let is_current = |record: &Record| Some(&record.identity) == plugin.identity.as_ref();
        let record = self.record(id).await?.1;
        let record = match record {
            Some(record) if is_current(&record) => record,
            record => {
                let entry = plugins.lock().get_mut(&self.id).and_then(|tenant| tenant.remove(id));
                plugin.sessions.expire(entry.map_or(Ending::Changed, |entry| entry.ending(record)));
                return Ok(());
            }
        };
        let providers = record.access.providers.values().map(|provider| provider.plugin.clone()).collect();
        let access = self.in_reach(record.access).await?;
        if std::mem::replace(&mut *plugin.access.write(), access.clone()) != access {
            plugin.sessions.announce_context();
        }
        plugins
            .lock()
            .entry(self.id.clone())
            .or_default()
            .insert(id.clone(), LiveEntry { plugin, digest: record.digest, providers });
        Ok(())
    }
}
