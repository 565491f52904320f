//! The grants of the network, and its doors: the WIT imports, `wasi:http` and the service `host.net_fetch`.

use witcell_core::{
    Ask, Capability, Context, Grant, GrantRules, Manifest, Package, Permission, PluginState, Registry, Result, Scope,
    SessionState, host_pattern, invalid_package, invalid_request,
};

use super::bindings::{net, net_async};
use super::imports;
use crate::client::{NetQuotas, Network};
use crate::fetch::{NET_FETCH, Net, granted_host, host_grant};
use crate::pool::Pool;

const SERVICE: &str = "host.net_fetch";

/// Fails if a manifest lists `hosts` that it could never reach.
pub fn check_manifest(manifest: &Manifest) -> Result<()> {
    if manifest.permissions.hosts.is_empty() || manifest.declares(NET_FETCH) {
        return Ok(());
    }
    Err(invalid_package(format!(
        "plugin.toml: `hosts` has no effect without the permission \"{NET_FETCH}\"; declare it too"
    )))
}

impl Capability for Network {
    fn register(&self, registry: &mut Registry) {
        registry.permission(
            Permission::new(NET_FETCH, "send requests to the hosts that it is granted")
                .guarding("witcell:host/net")
                .guarding("witcell:host/net-async")
                .guarding("wasi:http/outgoing-handler")
                .guarding("wasi:http/client"),
        );
        registry.guarded_func(net::FETCH, Net::open, imports::fetch);
        registry.guarded_concurrent_func(net_async::FETCH, Net::open, imports::fetch);
        registry.guarded_concurrent_func(net_async::OPEN, Net::open, imports::open);
        let usual = self.quotas;
        // A replay has no session.
        let max_body = move |scope: &Scope| {
            scope.data().map_or(usual, |session: &SessionState| NetQuotas::of(&session.plugin.tenant)).fetch_body
        };
        registry.imports().http_streaming(max_body, |scope, request| async {
            Net::open(&Context::of_scope(scope))?.fetch_http(request).await
        });
        registry.service(SERVICE, |caller, method, format, params| {
            Box::pin(async move {
                let net = Net::open(caller.context())?;
                if method != "fetch" {
                    return Err(invalid_request(format!("{SERVICE} has only the method `fetch`")));
                }
                net.fetch_encoded(format, &params).await
            })
        });
    }

    fn grant_rules(&self) -> Option<&dyn GrantRules> {
        Some(self)
    }

    fn check_package(&self, package: &Package) -> Result<()> {
        check_manifest(package.manifest())
    }

    fn plugin_expired(&self, plugin: &PluginState) {
        plugin.state::<Pool>().close();
    }

    fn warnings(&self, plugin: &PluginState) -> Vec<String> {
        let manifest = &plugin.manifest;
        let is_useless =
            manifest.declares(NET_FETCH) && manifest.permissions.hosts.is_empty() && !manifest.installer.hosts;
        Vec::from_iter(
            is_useless.then(|| format!("`{NET_FETCH}` is declared with no `hosts`, so every request will be denied")),
        )
    }
}

impl GrantRules for Network {
    fn asks(&self, manifest: &Manifest) -> Vec<Ask> {
        manifest.permissions.hosts.iter().map(|pattern| ask(pattern)).collect()
    }

    fn chosen(&self, manifest: &Manifest, given: &Grant) -> Option<Result<Ask, String>> {
        let pattern = granted_host(given).filter(|_| manifest.installer.hosts && manifest.declares(NET_FETCH))?;
        Some(host_pattern(pattern).map(|pattern| ask(&pattern)))
    }
}

fn ask(pattern: &str) -> Ask {
    Ask::new(host_grant(pattern), "send data there").part_of(NET_FETCH)
}
