//! `witcell serve`.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use witcell::{Bounds, Quotas};
use witcell_server::{ConnectionLimits, Origin, Server, ServerBuilder, Tokens};

use crate::flags::{Confining, read_secret, size};
use crate::listen::listen;
use crate::serving::failures::FailureLog;
use crate::serving::page;
use crate::serving::reload::{Certificate, reload};
use crate::signals::{hangups, signals};
use crate::state::{self, State};
use crate::{terminal, tokens};

#[derive(clap::Args)]
pub struct Args {
    /// The port. 0 picks a free one
    #[arg(long, default_value_t = 7420, value_name = "N")]
    port: u16,
    /// The address to listen on. Any other than loopback needs --tls-cert, or a proxy
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: IpAddr,
    /// A token for --tenant and --role, or @FILE [default: a new one, which is printed, unless the store has tokens]
    #[arg(long, env = "WITCELL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A TOML file with `tokens = [{ token, tenant, role }]`
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// The address at which clients reach this server, such as https://plugins.example.com
    #[arg(long, value_name = "URL")]
    public_url: Option<Origin>,
    /// Web applications that may mount workspaces and call the API, such as https://app.example.com
    #[arg(long, value_delimiter = ',', value_name = "ORIGINS")]
    allow_origin: Vec<Origin>,
    /// A plugin whose HTTP handler takes requests without a token, as for webhooks. Its tenant defaults to --tenant
    #[arg(long, value_name = "[TENANT/]ID")]
    public_http: Vec<String>,
    /// Connections that all tenants' requests and sessions may hold at once
    #[arg(long, default_value_t = ConnectionLimits::default().max_connections, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// Those of them that one tenant may hold [default: all if it is the only one, and else as many as it leaves free]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tenant_connections: Option<u32>,
    /// Those of one tenant's that may be sessions [default: all if it is the only one, and else half as many as are free]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tenant_sessions: Option<u32>,
    /// How long running calls may go on after SIGINT or SIGTERM
    #[arg(long, default_value = "30s", value_name = "TIME", value_parser = humantime::parse_duration)]
    drain: Duration,
    /// The instance slots that one tenant may take
    #[arg(long, default_value_t = Bounds::default().tenant_instances, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tenant_instances: u32,
    /// The memory of all of one tenant's instances, inputs and answers, such as 2GiB
    #[arg(long, default_value_t = Bounds::default().tenant_memory, value_name = "SIZE", value_parser = size)]
    tenant_memory: u64,
    /// The memory of the code and pages of one tenant's loaded plugins
    #[arg(long, default_value_t = Quotas::default().loaded_total, value_name = "SIZE", value_parser = size)]
    tenant_loaded: u64,
    /// The calls that one tenant may have running
    #[arg(long, default_value_t = Bounds::default().tenant_calls, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    tenant_calls: u32,
    /// One more file or folder that the server may read. On Linux it can read only what it knows that it needs
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    #[command(flatten)]
    certificate: Certificate,
    #[command(flatten)]
    confining: Confining,
}

#[cfg(target_os = "linux")]
pub fn confine(args: &Args, state: &State) -> anyhow::Result<()> {
    let token = args.token.as_deref().and_then(|token| token.strip_prefix('@')).map(PathBuf::from);
    let mut read = state.files_read();
    read.extend(args.allow_read.iter().chain(&args.tokens).chain(&token).cloned());
    // A rule is for one inode, and these are replaced by editors and by whatever renews a certificate.
    for file in state.files_reloaded().chain(&args.certificate.tls_cert).chain(&args.certificate.tls_key) {
        read.extend(crate::confine::folder_behind(file));
    }
    read.extend_from_slice(crate::program::folders_read());
    let lacking = crate::confine::confine(&state.folders_written()?, &read);
    if !lacking.is_empty() {
        tracing::warn!("the server runs without {}, which this system does not offer", lacking.join(" and "));
    }
    Ok(())
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let server = Server::builder().hints("see --public-url", "see --allow-origin").stored_tokens();
    let tls = args.certificate.read()?;
    let server = tls.clone().into_iter().fold(server, ServerBuilder::tls);
    let server = args.public_url.into_iter().fold(server, ServerBuilder::public_url);
    let server = args.allow_origin.into_iter().fold(server, ServerBuilder::allow_origin);
    let mut public = BTreeMap::new();
    for given in &args.public_http {
        let (tenant, id) = given.rsplit_once('/').unwrap_or((state.tenant(), given));
        ensure!(
            public.insert(id, tenant).is_none(),
            "--public-http has {id} twice, and its route can lead to one tenant only"
        );
    }
    let server = public.iter().fold(server, |server, (id, tenant)| server.public_http(*tenant, *id));
    let mut bounds = Bounds::default();
    bounds.tenant_instances = args.tenant_instances;
    bounds.tenant_memory = args.tenant_memory;
    bounds.tenant_calls = args.tenant_calls;
    let mut quotas = Quotas::default();
    quotas.loaded_total = args.tenant_loaded;
    let builder =
        args.confining.configure_server(state.builder()?).bounds(bounds).quotas(quotas).executor(state::dedicated());
    let failures = FailureLog::start();
    let log = failures.clone();
    let host = server.observe(builder).on_failure(move |call| log.write(call)).build().await?;
    host.check_keys().await?;
    for (id, tenant) in public {
        if host.tenant(tenant)?.installation(id).await?.is_none() {
            tracing::warn!("--public-http names {id:?}, which the tenant {tenant:?} has not installed");
        }
    }
    let (mut tokens, listener) = (Tokens::default(), listen(SocketAddr::new(args.bind, args.port)).await?);
    if let Some(path) = &args.tokens {
        tokens::add_file(&mut tokens, &host, path)?;
    }
    if let Some(token) = &args.token {
        tokens::add(&mut tokens, &host, &read_secret(token)?, state.tenant(), state.role)?;
    } else if args.tokens.is_none() && host.tokens().await?.is_empty() {
        let token = Tokens::generate();
        tokens::add(&mut tokens, &host, &token, state.tenant(), state.role)?;
        terminal::note(format_args!(
            "The token of this run, for the tenant {} as {}: {token}",
            state.tenant(),
            state.role
        ));
    }
    let mut limits = ConnectionLimits::default();
    limits.max_connections = args.max_connections;
    limits.tenant_connections = args.tenant_connections;
    limits.tenant_sessions = args.tenant_sessions;
    let (stop, mut stop_at_once, mut hangups) = (signals()?, signals()?, hangups()?);
    let server = server.build(host.clone(), tokens);
    terminal::result(format_args!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr()?))?;
    let (draining, scheduler) = (server.clone(), host.clone());
    let schedules = tokio::spawn(async move { scheduler.run_schedules(draining.draining()).await });
    let reloads = async {
        loop {
            hangups().await;
            reload(&host, state, &args.certificate, tls.as_ref()).await;
        }
    };
    let drained = async {
        server.draining().await;
        // A scheduled call gets as long as a request.
        let _ = tokio::time::timeout(args.drain, schedules).await;
    };
    let routes = server.router().merge(server.guard(page::routes()));
    let second_signal = async {
        stop_at_once().await;
        stop_at_once().await;
    };
    tokio::select! {
        _ = async { tokio::join!(server.serve(listener, routes, limits, args.drain, stop), drained) } => {}
        () = second_signal => {}
        () = reloads => {}
    }
    host.flush().await;
    tokio::task::spawn_blocking(move || failures.flush()).await?;
    Ok(())
}
