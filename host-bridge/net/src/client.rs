//! The host's HTTP client, which dials only addresses that are allowed.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use ipnet::IpNet;
use parking_lot::RwLock;
use rustls::pki_types::CertificateDer;
use tokio::sync::OnceCell;
use witcell_core::ids::TenantId;
use witcell_core::{Error, ErrorCode, HostState, PluginState, Result, Tenant, blocking};

use crate::address::Policy;
use crate::connect::Limited;
use crate::lookup::Resolver;
use crate::tls::client_config;

type StandIn = Box<dyn Fn(http::Request<Vec<u8>>) -> BoxFuture<'static, Result<http::Response<Vec<u8>>>> + Send + Sync>;

/// By tenant and id.
type OwnRanges = HashMap<(TenantId, String), Arc<[IpNet]>>;

/// The limits of one fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NetQuotas {
    /// Bytes of a request's body, and of a response's after decompression.
    pub fetch_body: usize,
    /// Redirects that one fetch follows.
    pub fetch_redirects: usize,
    /// Wall time of one fetch.
    pub fetch_timeout: Duration,
}

impl Default for NetQuotas {
    fn default() -> Self {
        Self { fetch_body: 16 << 20, fetch_redirects: 5, fetch_timeout: Duration::from_secs(25) }
    }
}

impl NetQuotas {
    pub(crate) fn of(tenant: &Tenant) -> Self {
        tenant.plan_part().unwrap_or_else(|| tenant.host.network().quotas)
    }
}

pub(crate) trait HostExt {
    fn network(&self) -> &Network;
}

impl HostExt for HostState {
    fn network(&self) -> &Network {
        self.capability().expect("only its own imports and methods come here")
    }
}

/// The capability. By default it reaches public addresses only.
#[derive(Default)]
pub struct Network {
    /// Its quotas, for a tenant whose plan has none.
    pub quotas: NetQuotas,
    pub(crate) policy: Policy,
    /// Certificate authorities that are trusted besides the system's.
    pub roots: Vec<CertificateDer<'static>>,
    own_ranges: RwLock<OwnRanges>,
    pub(crate) stand_in: Option<StandIn>,
    client: OnceCell<reqwest::Client>,
    own_client: OnceCell<reqwest::Client>,
}

impl Network {
    /// Lets plugins reach those private, loopback and link-local addresses for which `allows` is true.
    pub fn allow_addresses(&mut self, allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static) {
        self.policy.0 = Some(Arc::new(allows));
    }

    /// Lets single installations, by their tenant and id, reach such addresses too. It replaces what was given before.
    pub fn allow_ranges(&self, ranges: OwnRanges) {
        *self.own_ranges.write() = ranges;
    }

    /// Any folder can claim an id, so only an installed plugin has any.
    pub(crate) fn ranges_of(&self, plugin: &PluginState) -> Arc<[IpNet]> {
        let key = (plugin.tenant.id.clone(), plugin.manifest.id.clone());
        self.own_ranges.read().get(&key).filter(|_| plugin.space.is_installed).cloned().unwrap_or_default()
    }

    /// Answers plugins' requests in place of the network.
    pub fn answer_fetches<F>(&mut self, answer: impl Fn(http::Request<Vec<u8>>) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<http::Response<Vec<u8>>>> + Send + 'static,
    {
        self.stand_in = Some(Box::new(move |request| Box::pin(answer(request))));
    }

    pub(crate) async fn client(&self) -> Result<&reqwest::Client> {
        self.start(&self.client, self.policy.clone()).await
    }

    /// A client for a server that the host itself has named, wherever that is.
    /// Send with [`on_behalf_of`](crate::on_behalf_of).
    pub async fn own_client(&self) -> Result<&reqwest::Client> {
        self.start(&self.own_client, Policy(Some(Arc::new(|_| true)))).await
    }

    /// Made on first use, since loading the system's certificates takes a while.
    async fn start<'a>(&self, cell: &'a OnceCell<reqwest::Client>, policy: Policy) -> Result<&'a reqwest::Client> {
        let start = || {
            let roots = self.roots.clone();
            blocking(|| build(roots, policy))
        };
        let client = cell.get_or_try_init(start).await;
        client.map_err(|cause| Error::new(ErrorCode::RequestFailed, format!("cannot set up HTTP: {cause}")))
    }
}

fn build(
    extra: Vec<CertificateDer<'static>>,
    policy: Policy,
) -> Result<reqwest::Client, Box<dyn std::error::Error + Send + Sync>> {
    let mut tls = client_config(extra)?;
    // Neither a connection nor a TLS session is reused, so none outlives its call or links two tenants.
    tls.resumption = rustls::client::Resumption::disabled();
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .pool_max_idle_per_host(0)
        // A proxy would resolve names itself, out of the policy's sight.
        .no_proxy()
        .dns_resolver(Resolver(policy))
        .connector_layer(tower_layer::layer_fn(Limited))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("witcell/", env!("CARGO_PKG_VERSION")));
    Ok(builder.build()?)
}
