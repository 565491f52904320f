//! From a store's URL to connections.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use tokio::time::timeout;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;
use witcell_core::ids::random_bytes;
use witcell_core::{Result, causes, invalid_request};

use crate::errors::{TIMEOUT, away, failure};
use crate::tls::{Tls, TlsOptions};

/// A node that freezes or vanishes lets go of its locks, and no commit is acknowledged before it is on disk.
pub(crate) const SESSION: &str = "
    SET search_path = witcell;
    SET default_transaction_isolation = 'read committed';
    SET statement_timeout = '10s';
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

type Connection = tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

#[derive(Clone)]
pub(crate) struct Address {
    /// One for each of the URL's hosts. The client's own time-out covers only TCP, so it would never get past a
    /// server that accepts and is then silent.
    servers: Vec<Config>,
    /// The one that answered last, so that not every connection waits for a silent one first.
    first: Arc<AtomicUsize>,
    tls: Tls,
}

impl Address {
    /// No message quotes the URL, which may hold a password.
    pub fn parse(url: &str, roots: Vec<CertificateDer<'static>>) -> Result<Self> {
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        if !base.starts_with("postgres://") && !base.starts_with("postgresql://") {
            return Err(invalid_request("a store's URL looks like postgres://USER:PASSWORD@HOST/DATABASE"));
        }
        let (mut tls, mut others) = (TlsOptions::default(), Vec::new());
        for pair in query.split_terminator('&') {
            match url::form_urlencoded::parse(pair.as_bytes()).next() {
                Some((key, mode)) if key == "sslmode" => tls.mode = Some(mode.into()),
                Some((key, file)) if key == "sslrootcert" => tls.root = Some(file.as_ref().into()),
                Some((key, file)) if key == "sslcert" => tls.certificate = Some(file.as_ref().into()),
                Some((key, file)) if key == "sslkey" => tls.key = Some(file.as_ref().into()),
                _ => others.push(pair),
            }
        }
        let all: Config = format!("{base}?{}", others.join("&"))
            .parse()
            .map_err(|cause| invalid_request(format!("the store's URL is wrong: {}", causes(&cause))))?;
        let (hosts, addresses, ports) = (all.get_hosts(), all.get_hostaddrs(), all.get_ports());
        let count = hosts.len().max(addresses.len());
        let is_whole = |given: usize| given == 0 || given == count;
        if count == 0
            || !is_whole(hosts.len())
            || !is_whole(addresses.len())
            || !(ports.len() == 1 || is_whole(ports.len()))
        {
            return Err(invalid_request("the store's URL needs a host, and one port and `hostaddr` for each or none"));
        }
        let is_local = hosts.iter().all(is_local) && addresses.iter().all(IpAddr::is_loopback);
        let servers = (0..count).map(|position| one_server(&all, position, count)).collect();
        let is_random = all.get_load_balance_hosts() == LoadBalanceHosts::Random;
        let first = if is_random { usize::from_le_bytes(random_bytes()) % count } else { 0 };
        Ok(Self { servers, first: Arc::new(first.into()), tls: tls.resolve(is_local, roots)? })
    }

    /// Tries each server in turn, and each address of its name, for `connect_timeout` each.
    pub async fn connect(&self) -> Result<(Client, Connection)> {
        let (first, mut failed) = (self.first.load(Relaxed), away("its name has no address"));
        for position in (first..self.servers.len()).chain(0..first) {
            let server = &self.servers[position];
            let time_limit = *server.get_connect_timeout().expect("it has a default");
            let silent = |_| away(format!("it gave no answer within {time_limit:?}"));
            let addresses = timeout(time_limit, with_each_address(server)).await.map_err(silent).flatten();
            for config in addresses.map_err(|cause| failed = cause).unwrap_or_default() {
                match timeout(time_limit, self.connect_to(config)).await.map_err(silent).flatten() {
                    Ok(connected) => {
                        self.first.store(position, Relaxed);
                        return Ok(connected);
                    }
                    Err(cause) => failed = cause,
                }
            }
        }
        Err(failed)
    }

    async fn connect_to(&self, mut config: Config) -> Result<(Client, Connection)> {
        let is_socket = !matches!(config.get_hosts(), [Host::Tcp(_)]);
        let mut first_failure = None;
        for mode in if is_socket { &[SslMode::Disable] } else { self.tls.attempts } {
            match config.ssl_mode(*mode).connect(self.tls.connector.clone()).await {
                Ok(connected) => return Ok(connected),
                Err(cause) => drop(first_failure.get_or_insert(cause)),
            }
        }
        Err(failure(first_failure.expect("every mode has an attempt")))
    }
}

async fn with_each_address(server: &Config) -> Result<Vec<Config>> {
    let ([Host::Tcp(name)], []) = (server.get_hosts(), server.get_hostaddrs()) else { return Ok(vec![server.clone()]) };
    let found = tokio::net::lookup_host((name.as_str(), 0)).await.map_err(away)?;
    Ok(found.map(|address| server.clone().hostaddr(address.ip()).clone()).collect())
}

/// The settings of `all` with only one of its hosts, and with our defaults.
fn one_server(all: &Config, position: usize, count: usize) -> Config {
    let (mut one, address) = (Config::new(), all.get_hostaddrs().get(position));
    match (all.get_hosts().get(position), address) {
        (Some(Host::Tcp(name)), _) => one.host(name),
        #[cfg(unix)]
        (Some(Host::Unix(folder)), _) => one.host_path(folder),
        (None, address) => one.host(address.expect("it has one or the other").to_string()),
    };
    address.map(|address| one.hostaddr(*address));
    all.get_ports().get(position).or(all.get_ports().first()).map(|port| one.port(*port));
    all.get_user().map(|user| one.user(user));
    let password = all.get_password().filter(|given| !given.is_empty()).map(Vec::from);
    password.or_else(|| Some(std::env::var_os("PGPASSWORD")?.into_encoded_bytes())).map(|it| one.password(it));
    all.get_dbname().map(|name| one.dbname(name));
    all.get_options().map(|options| one.options(options));
    all.get_keepalives_interval().map(|interval| one.keepalives_interval(interval));
    all.get_keepalives_retries().map(|retries| one.keepalives_retries(retries));
    let is_idle_given = all.get_keepalives_idle() != Config::new().get_keepalives_idle();
    one.application_name(all.get_application_name().unwrap_or("witcell"))
        .ssl_negotiation(all.get_ssl_negotiation())
        .channel_binding(all.get_channel_binding())
        // A standby is of no use to a node.
        .target_session_attrs(if count > 1 { TargetSessionAttrs::ReadWrite } else { all.get_target_session_attrs() })
        .connect_timeout(all.get_connect_timeout().copied().unwrap_or(TIMEOUT))
        .tcp_user_timeout(all.get_tcp_user_timeout().copied().unwrap_or(2 * TIMEOUT))
        .keepalives(all.get_keepalives())
        .keepalives_idle(if is_idle_given { all.get_keepalives_idle() } else { Duration::from_secs(10) });
    one
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}
