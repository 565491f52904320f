//! Name lookups. They cannot be cancelled, so each has a thread of its own, and keeps its plugin's and its tenant's
//! permit until it really ends. Nothing is shared between tenants, so a slow name holds up only those who ask for it.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::{Semaphore, oneshot};
use witcell_core::PluginState;

use crate::address::{Policy, Refused};

#[derive(Clone)]
pub(crate) struct LookupPermits(Arc<Semaphore>);

impl LookupPermits {
    pub fn for_plugin() -> Self {
        Self(Arc::new(Semaphore::new(4)))
    }

    pub fn for_tenant() -> Self {
        Self(Arc::new(Semaphore::new(32)))
    }
}

struct PluginLookups(LookupPermits);

impl Default for PluginLookups {
    fn default() -> Self {
        Self(LookupPermits::for_plugin())
    }
}

struct TenantLookups(LookupPermits);

impl Default for TenantLookups {
    fn default() -> Self {
        Self(LookupPermits::for_tenant())
    }
}

tokio::task_local! {
    /// The client is shared, and tells its resolver nothing of the request.
    static ASKER: ([LookupPermits; 2], Arc<[IpNet]>);
}

/// Sends a request whose lookup is `plugin`'s.
pub async fn on_behalf_of<T>(plugin: &PluginState, send: impl Future<Output = T>) -> T {
    within_ranges(plugin, Arc::default(), send).await
}

/// The same for one that may also reach these ranges.
pub(crate) async fn within_ranges<T>(plugin: &PluginState, ranges: Arc<[IpNet]>, send: impl Future<Output = T>) -> T {
    let permits = [plugin.state::<PluginLookups>().0.clone(), plugin.tenant.state::<TenantLookups>().0.clone()];
    ASKER.scope((permits, ranges), send).await
}

/// The client connects to exactly what this returns, so there is no second lookup to trick.
pub(crate) struct Resolver(pub Policy);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0.clone();
        Box::pin(async move {
            let (permits, own) = ASKER.try_with(Clone::clone)?;
            let found = look_up(permits, move || (name.as_str(), 0).to_socket_addrs()).await?;
            let allowed: Vec<SocketAddr> = found.filter(|found| policy.allows(found.ip(), &own)).collect();
            if allowed.is_empty() { Err(Refused.into()) } else { Ok(Box::new(allowed.into_iter()) as Addrs) }
        })
    }
}

async fn look_up<T: Send + 'static>(
    [plugin, tenant]: [LookupPermits; 2],
    lookup: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let permits = [plugin.0.acquire_owned().await, tenant.0.acquire_owned().await];
    let (sender, found) = oneshot::channel();
    std::thread::Builder::new().name("witcell-lookup".into()).spawn(move || {
        let found = lookup();
        drop(permits);
        // The fetch may have given up.
        let _ = sender.send(found);
    })?;
    found.await.map_err(io::Error::other)?
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn stalled_lookups_hold_up_only_their_own_plugin_and_tenant() {
        let (gate, tenant) = (Arc::new(parking_lot::RwLock::new(0)), LookupPermits::for_tenant());
        // Each fetch gives up at once, and its lookup goes on.
        let stall = |plugin: &LookupPermits| {
            for gate in std::iter::repeat_n(gate.clone(), 100) {
                let wait = move || Ok(*gate.read());
                assert!(look_up([plugin.clone(), tenant.clone()], wait).now_or_never().is_none());
            }
        };
        let ask = |tenant: &LookupPermits| look_up([LookupPermits::for_plugin(), tenant.clone()], || Ok(7));
        std::mem::forget(gate.write());
        stall(&LookupPermits::for_plugin());
        assert_eq!((tenant.0.available_permits(), ask(&tenant).await.unwrap()), (28, 7));
        (0..20).for_each(|_| stall(&LookupPermits::for_plugin()));
        assert_eq!((tenant.0.available_permits(), ask(&LookupPermits::for_tenant()).await.unwrap()), (0, 7));
    }
}
