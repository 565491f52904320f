//! From a store's URL to connections.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;
use witcell_runtime::Threads;

use super::db::PATIENCE;
use crate::capability::net::tls;
use crate::{Result, invalid_request};

/// A node that freezes or vanishes lets go of its locks, and no commit is acknowledged before it is on disk.
pub(super) const SESSION: &str = "
    SET search_path = witcell;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '10s';
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl Address {
    /// No message quotes the URL, which may hold a password.
    pub fn parse(url: &str, mut roots: Vec<CertificateDer<'static>>) -> Result<Self> {
        let wrong = |cause: &dyn std::error::Error| {
            invalid_request(format!("the store's URL is wrong: {}", crate::causes(cause)))
        };
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        if !base.starts_with("postgres://") && !base.starts_with("postgresql://") {
            return Err(invalid_request("a store's URL looks like postgres://USER:PASSWORD@HOST/DATABASE"));
        }
        let (mut mode, mut others) = (None, Vec::new());
        for pair in query.split_terminator('&') {
            match url::form_urlencoded::parse(pair.as_bytes()).next() {
                Some((key, value)) if key == "sslmode" => mode = Some(value),
                Some((key, file)) if key == "sslrootcert" => {
                    let read = CertificateDer::pem_file_iter(&*file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
                    roots.extend(read.map_err(|cause| wrong(&cause).about(file))?);
                }
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|cause| wrong(&cause))?;
        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(match mode.as_deref() {
            None if is_local => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            Some("prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(invalid_request("`sslmode` is `disable`, `prefer`, `require` or `verify-full`")),
        });
        if config.get_application_name().is_none() {
            config.application_name("witcell");
        }
        config.connect_timeout(PATIENCE).tcp_user_timeout(2 * PATIENCE).keepalives_idle(Duration::from_secs(10));
        Ok(Self { config, tls: MakeRustlsConnect::new(tls(roots).map_err(|cause| wrong(&cause))?) })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// Keeps connections on the host's own threads, so that they outlive the runtime of whichever call has opened them.
pub(super) struct Connector(pub Address, pub Arc<Threads>);

impl deadpool_postgres::Connect for Connector {
    fn connect(&self, _: &Config) -> BoxFuture<'_, Result<(Client, JoinHandle<()>), Error>> {
        let Address { config, tls } = self.0.clone();
        Box::pin(self.1.run(async move {
            let (client, connection) = config.connect(tls).await?;
            let task = tokio::spawn(async { drop(connection.await) });
            client.batch_execute(SESSION).await.map(|()| (client, task))
        }))
    }
}
