//! TLS as every client of the host sets it up.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use witcell_core::Result;

/// The system's authorities, and these.
pub fn system_roots(extra: Vec<CertificateDer<'static>>) -> Result<rustls::RootCertStore, rustls::Error> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    extra.into_iter().try_for_each(|root| roots.add(root)).map(|()| roots)
}

/// The provider of cryptography.
pub fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider adds minutes to a build")]
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A client that trusts the system's authorities, and these.
pub fn client_config(extra: Vec<CertificateDer<'static>>) -> Result<rustls::ClientConfig, rustls::Error> {
    let builder = rustls::ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(system_roots(extra)?).with_no_client_auth())
}
