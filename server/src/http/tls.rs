//! The server's certificate, which can be replaced while it runs.

use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use witcell::{Error, ErrorCode, Result};

/// A certificate with its key, for TLS 1.2 and 1.3. Clones share it.
#[derive(Clone)]
pub struct Tls(Arc<RwLock<TlsAcceptor>>);

impl Tls {
    /// `chain` has the server's certificate first. The key must have no password.
    pub fn from_pem(chain: &str, key: &str) -> Result<Self> {
        let invalid = |problem: String| Error::new(ErrorCode::InvalidRequest, problem);
        let [chain, key] = [chain, key].map(|text| text.trim_start_matches('\u{feff}').as_bytes());
        let chain =
            CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok().filter(|it| !it.is_empty());
        let chain = chain.ok_or_else(|| invalid("the certificate is not in PEM".into()))?;
        // Without the parser's message, which could quote the key.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| invalid("the key is not in PEM, or has a password".into()))?;
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but the other provider adds minutes to a build"
        )]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder =
            builder.with_safe_default_protocol_versions().expect("the provider has both").with_no_client_auth();
        let mut config = builder.with_single_cert(chain, key).map_err(|cause| match cause {
            rustls::Error::InconsistentKeys(_) => invalid("the key is not that of the first certificate".into()),
            other => invalid(other.to_string()),
        })?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self(Arc::new(RwLock::new(Arc::new(config).into()))))
    }

    /// Has new connections get the certificate of `next`.
    pub fn replace(&self, next: &Self) {
        let acceptor = next.acceptor();
        *self.0.write() = acceptor;
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.0.read().clone()
    }
}
