//! Where the host hears from the core.

use std::sync::Arc;

use witcell_core::store::Space;
use witcell_core::{
    CallObserver, Capability, Cipher, GrantRules, HostState, Package, PluginState, Registry, Result, Tenant,
};

use crate::schedules;
use crate::state::control::Control;
use crate::state::meter::Meter;
use crate::state::writer::{flush, keep_house, write_soon};

#[async_trait::async_trait]
impl Capability for Control {
    fn register(&self, _: &mut Registry) {}

    fn grant_rules(&self) -> Option<&dyn GrantRules> {
        Some(self)
    }

    fn cipher(&self) -> Option<&dyn Cipher> {
        Some(self)
    }

    async fn start(&self, host: &Arc<HostState>) -> Result<()> {
        host.spawn(keep_house(Arc::downgrade(host)));
        Ok(())
    }

    fn stop(&self, host: &Arc<HostState>) {
        write_soon(host);
    }

    async fn before_load(&self, tenant: &Tenant) -> Result<()> {
        let standing = self.standing(&tenant.id);
        standing.follow_plan(tenant);
        if standing.is_unread() {
            let _writer = self.writer.lock().await;
            self.read_spending(tenant, standing.counted()).await?;
        }
        Ok(())
    }

    fn plugin_loaded(&self, plugin: &Arc<PluginState>, _: Option<&Package>) -> Result<()> {
        schedules::check(plugin)
    }

    fn observer(&self, tenant: &Tenant) -> Option<CallObserver> {
        let meter = Meter::new(self.standing(&tenant.id));
        Some(Box::new(move |worker, call| meter.note(worker, call)))
    }

    /// Its usage stays, since somebody may be billed for it.
    async fn after_purge(&self, tenant: &Tenant, space: &Space) -> Result<()> {
        flush(&tenant.host).await;
        self.store.delete_calls(&tenant.id, &space.owner).await
    }
}
