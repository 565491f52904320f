//! Reading the settings, the keys and the certificate again on SIGHUP.

use std::path::PathBuf;

use anyhow::Context;
use witcell::Host;
use witcell_server::Tls;

use crate::state::State;

#[derive(clap::Args)]
pub struct Certificate {
    /// Speak TLS with this certificate and its chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}

impl Certificate {
    pub fn read(&self) -> anyhow::Result<Option<Tls>> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let text =
            |path: &PathBuf| std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()));
        let tls = Tls::from_pem(&text(chain)?, &text(key)?);
        tls.map(Some).with_context(|| format!("cannot use {} with {}", chain.display(), key.display()))
    }
}

/// Reads all files first, so that one which is malformed changes nothing.
pub async fn reload(host: &Host, state: &State, certificate: &Certificate, tls: Option<&Tls>) {
    let read = || anyhow::Ok((state.settings()?, state.keys()?, certificate.read()?));
    let (settings, keys, next) = match read() {
        Ok(files) => files,
        Err(cause) => return tracing::error!("nothing was reloaded: {cause:#}"),
    };
    if let Err(cause) = host.reload(&settings).await {
        return tracing::error!("nothing was reloaded: {}", cause.message());
    }
    tls.zip(next).into_iter().for_each(|(tls, next)| tls.replace(&next));
    if let Some(keys) = keys
        && let Err(cause) = host.set_keys(keys).await
    {
        return tracing::error!("all but the keys was reloaded: {}", cause.message());
    }
    tracing::info!("reloaded");
}
