//! TLS to PostgreSQL, with the meanings that libpq gives `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use witcell_core::{Error, Result, causes, invalid_request};
use witcell_net::tls::{crypto, system_roots};

use crate::verify::{Trust, Verifier};

/// The value of `sslrootcert` that names the system's authorities.
const SYSTEM: &str = "system";

#[derive(Default)]
pub(crate) struct TlsOptions {
    pub mode: Option<String>,
    pub root: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Tls {
    /// What is tried with each server, in order.
    pub attempts: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

impl TlsOptions {
    /// `extra_roots` are trusted wherever the system's are.
    pub fn resolve(self, is_local: bool, extra_roots: Vec<CertificateDer<'static>>) -> Result<Tls> {
        let names_system = self.root.as_deref() == Some(Path::new(SYSTEM));
        // Unlike libpq, which prefers TLS and checks nothing.
        let default = if is_local && !names_system && self.certificate.is_none() { "disable" } else { "verify-full" };
        let mode = self.mode.as_deref().unwrap_or(default);
        let attempts: &[_] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                let message = "`sslmode` is `disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";
                return Err(invalid_request(message));
            }
        };
        if names_system && mode != "verify-full" {
            return Err(invalid_request("`sslrootcert=system` needs `sslmode=verify-full`"));
        }
        let trust = match self.root.filter(|_| !names_system) {
            Some(file) => {
                Trust::own(certificates(&file)?, mode == "verify-full").map_err(|cause| wrong(&file, &cause))?
            }
            // Anybody can get a certificate from these, so it shows nothing without its name.
            None if mode.starts_with("verify") => Trust::System(system_roots(extra_roots).map_err(unusable)?),
            None => Trust::Anyone,
        };
        let provider = crypto();
        let verifier = Arc::new(Verifier { trust, algorithms: provider.signature_verification_algorithms });
        let builder = rustls::ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let config = match (self.certificate, self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(file)) => {
                let key =
                    provider.key_provider.load_private_key(private_key(&file)?).map_err(|it| wrong(&file, &it))?;
                // The usual way would parse the certificate, and refuse one of version 1.
                let own = CertifiedKey::new(certificates(&certificate)?, key);
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own)))
            }
            _ => return Err(invalid_request("`sslcert` and `sslkey` go together")),
        };
        Ok(Tls { attempts, connector: MakeRustlsConnect::new(config) })
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(invalid_request("it has no certificate in PEM").about(file.display())),
        read => read.map_err(|cause| wrong(file, &cause)),
    }
}

fn private_key(file: &Path) -> Result<PrivateKeyDer<'static>> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let metadata = std::fs::metadata(file).map_err(|cause| wrong(file, &cause))?;
        if metadata.mode() & if metadata.uid() == 0 { 0o037 } else { 0o077 } != 0 {
            let message = "others can read this key; give it the mode 0600, or 0640 if root owns it";
            return Err(invalid_request(message).about(file.display()));
        }
    }
    PrivateKeyDer::from_pem_file(file).map_err(|cause| wrong(file, &cause).advise("a key is in PEM, and not encrypted"))
}

fn wrong(file: &Path, cause: &dyn std::error::Error) -> Error {
    invalid_request(format!("it cannot be used: {}", causes(cause))).about(file.display())
}

fn unusable(cause: rustls::Error) -> Error {
    invalid_request(format!("cannot set up TLS: {cause}"))
}
