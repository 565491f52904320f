//! The host's HTTP client, which dials only addresses that are allowed.

use std::net::IpAddr;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use tokio::sync::OnceCell;

use super::address;
use super::lookup::Resolver;
use crate::{Error, ErrorCode, Result, blocking};

type StandIn = Box<dyn Fn(http::Request<Vec<u8>>) -> BoxFuture<'static, Result<http::Response<Vec<u8>>>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Network {
    pub policy: Policy,
    /// Trusted besides the system's.
    pub roots: Vec<CertificateDer<'static>>,
    pub stand_in: Option<StandIn>,
    client: OnceCell<reqwest::Client>,
    own_client: OnceCell<reqwest::Client>,
}

impl Network {
    pub(super) async fn client(&self) -> Result<&reqwest::Client> {
        self.start(&self.client, self.policy.clone()).await
    }

    /// For a server that the host itself has named, wherever that is.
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

/// The system's authorities, and these.
pub(crate) fn system_roots(extra: Vec<CertificateDer<'static>>) -> Result<rustls::RootCertStore, rustls::Error> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    extra.into_iter().try_for_each(|root| roots.add(root)).map(|()| roots)
}

pub(crate) fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider adds minutes to a build")]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn tls(extra: Vec<CertificateDer<'static>>) -> Result<rustls::ClientConfig, rustls::Error> {
    let builder = rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(system_roots(extra)?).with_no_client_auth())
}

fn build(
    extra: Vec<CertificateDer<'static>>,
    policy: Policy,
) -> Result<reqwest::Client, Box<dyn std::error::Error + Send + Sync>> {
    let mut tls = tls(extra)?;
    // Neither a connection nor a TLS session is reused, so none outlives its call or links two tenants.
    tls.resumption = rustls::client::Resumption::disabled();
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .pool_max_idle_per_host(0)
        // A proxy would resolve names itself, out of the policy's sight.
        .no_proxy()
        .dns_resolver(Resolver(policy))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("witcell/", env!("CARGO_PKG_VERSION")));
    Ok(builder.build()?)
}

/// Holds the host's word on which addresses that are not public may be dialled too.
#[derive(Clone, Default)]
pub(crate) struct Policy(pub Option<Arc<dyn Fn(IpAddr) -> bool + Send + Sync>>);

impl Policy {
    pub fn allows(&self, address: IpAddr) -> bool {
        address::is_public(address) || self.0.as_ref().is_some_and(|allows| allows(address::destination(address)))
    }
}

/// A name has no address that the policy allows.
#[derive(Debug)]
pub(super) struct Refused;

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the address is not allowed")
    }
}

impl std::error::Error for Refused {}
