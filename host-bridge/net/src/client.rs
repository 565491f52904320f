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
use url::Url;
use witcell_core::ids::TenantId;
use witcell_core::{Error, ErrorCode, HostState, PluginState, Result, Tenant, blocking};

use crate::address::Policy;
use crate::connect::Limited;
use crate::lookup::Resolver;
use crate::pool::{HostOrigins, IDLE_PER_ORIGIN, IDLE_TIME, Pool};
use crate::tls::client_config;

/// What a server may send ahead of the reader of one response, over HTTP/2.
const STREAM_WINDOW: u32 = 512 << 10;
/// The fetches that one plugin may have running.
pub(crate) const MAX_FETCHES: u32 = 16;
/// An HTTP/2 connection that is silent for this long gets a ping, and as long again to answer it.
const PING_TIME: Duration = Duration::from_secs(10);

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
    origins: HostOrigins,
    for_plugins: OnceCell<Shared>,
    for_host: OnceCell<Shared>,
}

/// A client that keeps no connection, and the TLS settings for making others.
struct Shared {
    client: reqwest::Client,
    tls: rustls::ClientConfig,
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
        let (ranges, key) = (self.own_ranges.read(), || (plugin.tenant.id.clone(), plugin.manifest.id.clone()));
        let may_have_any = plugin.space.is_installed && !ranges.is_empty();
        may_have_any.then(|| ranges.get(&key()).cloned()).flatten().unwrap_or_default()
    }

    /// Answers plugins' requests in place of the network.
    pub fn answer_fetches<F>(&mut self, answer: impl Fn(http::Request<Vec<u8>>) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<http::Response<Vec<u8>>>> + Send + 'static,
    {
        self.stand_in = Some(Box::new(move |request| Box::pin(answer(request))));
    }

    /// A client for any plugin. Each of its requests gets a new connection.
    pub(crate) async fn unpooled_client(&self) -> Result<&reqwest::Client> {
        Ok(&self.for_plugins().await?.client)
    }

    /// The client that has the plugin's connections to the origin of `url`, if it may keep any.
    pub(crate) async fn pooled_client(&self, plugin: &PluginState, url: &Url) -> Result<Option<reqwest::Client>> {
        let tls = &self.for_plugins().await?.tls;
        Pool::client((plugin, &self.origins), (url, self.ranges_of(plugin)), || {
            let builder = builder(tls.clone(), self.policy.clone());
            builder.pool_max_idle_per_host(IDLE_PER_ORIGIN).pool_idle_timeout(IDLE_TIME).build().map_err(cannot_start)
        })
    }

    /// A client for a server that the host itself has named, wherever that is.
    /// Send with [`on_behalf_of`](crate::on_behalf_of).
    pub async fn own_client(&self) -> Result<&reqwest::Client> {
        let start = || self.start(Policy(Some(Arc::new(|_| true))), &[]);
        Ok(&self.for_host.get_or_try_init(start).await?.client)
    }

    async fn for_plugins(&self) -> Result<&Shared> {
        self.for_plugins.get_or_try_init(|| self.start(self.policy.clone(), &["h2", "http/1.1"])).await
    }

    /// Done on first use, since loading the system's certificates takes a while.
    async fn start(&self, policy: Policy, protocols: &[&str]) -> Result<Shared> {
        let roots = self.roots.clone();
        let mut tls = blocking(|| client_config(roots)).await.map_err(cannot_start)?;
        // A resumed session would let a server link two tenants.
        tls.resumption = rustls::client::Resumption::disabled();
        tls.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        let unpooled = builder(tls.clone(), policy).pool_max_idle_per_host(0).retry(reqwest::retry::never());
        Ok(Shared { client: unpooled.build().map_err(cannot_start)?, tls })
    }
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("cannot set up HTTP: {cause}"))
}

fn builder(tls: rustls::ClientConfig, policy: Policy) -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        // A proxy would resolve names itself, out of the policy's sight.
        .no_proxy()
        .dns_resolver(Resolver(policy))
        .connector_layer(tower_layer::layer_fn(Limited))
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("witcell/", env!("CARGO_PKG_VERSION")))
        .http2_initial_stream_window_size(STREAM_WINDOW)
        // So that responses which are not read hold up no other.
        .http2_initial_connection_window_size(MAX_FETCHES * STREAM_WINDOW)
        .http2_max_header_list_size(256 << 10)
        .http2_keep_alive_interval(PING_TIME)
        .http2_keep_alive_timeout(PING_TIME)
}
