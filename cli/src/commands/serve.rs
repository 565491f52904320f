//! `witcell serve`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use witcell::{Bounds, Quotas};

use crate::flags::{Confining, read_secret, size};
use crate::serve::{self, Calls, ConnectionLimits, Metrics, Origins, Server, Tokens};
use crate::state::{self, State};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The port. 0 picks a free one
    #[arg(long, default_value_t = 7420, value_name = "N")]
    port: u16,
    /// The address to listen on. The server speaks no TLS, so put a proxy before any other than loopback
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: IpAddr,
    /// A token for --tenant and --role, or @FILE [default: a new one, which is printed]
    #[arg(long, env = "WITCELL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A TOML file with `tokens = [{ token, tenant, role }]`
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    connections: ConnectionLimits,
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
    confining: Confining,
}

#[cfg(target_os = "linux")]
pub fn confine(args: &Args, state: &State) -> anyhow::Result<()> {
    let token = args.token.as_deref().and_then(|token| token.strip_prefix('@')).map(PathBuf::from);
    let mut read = state.files_read();
    read.extend(args.allow_read.iter().chain(&args.tokens).chain(&token).cloned());
    let lacking = serve::confine(&state.folders_written()?, &read);
    if !lacking.is_empty() {
        tracing::warn!("the server runs without {}, which this system does not offer", lacking.join(" and "));
    }
    Ok(())
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let metrics = Arc::<Metrics>::default();
    let counter = metrics.clone();
    let mut bounds = Bounds::default();
    bounds.tenant_instances = args.tenant_instances;
    bounds.tenant_memory = args.tenant_memory;
    bounds.tenant_calls = args.tenant_calls;
    let mut quotas = Quotas::default();
    quotas.loaded_total = args.tenant_loaded;
    let builder = args.confining.configure(state.builder()?).bounds(bounds).quotas(quotas).executor(state::dedicated());
    let calls = Arc::<Calls>::default();
    let ledger = calls.clone();
    let builder = builder.answer_nodes(move |tenant, question| ledger.answer(tenant, question));
    let host = builder.on_call(move |call| counter.count_call(call)).build().await?;
    let (mut tokens, listener) = (Tokens::default(), serve::listen(SocketAddr::new(args.bind, args.port)).await?);
    if let Some(path) = &args.tokens {
        tokens.add_file(&host, path)?;
    }
    if let Some(token) = &args.token {
        tokens.add(&host, &read_secret(token)?, &state.tenant, state.role)?;
    } else if args.tokens.is_none() {
        let token = serve::random();
        tokens.add(&host, &token, &state.tenant, state.role)?;
        terminal::note(format_args!(
            "The token of this run, for the tenant {} as {}: {token}",
            state.tenant, state.role
        ));
    }
    let mut server = Server::new(tokens, args.origins, metrics);
    (server.calls, server.host) = (calls, Some(host.clone()));
    let (server, address) = (Arc::new(server), listener.local_addr()?);
    let announce = || terminal::result(format_args!("http://{address}"));
    serve::serve(listener, (server, serve::api()), (args.connections, args.drain), announce).await?;
    host.flush().await;
    Ok(())
}
