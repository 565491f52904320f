//! `witcell dev`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;

use crate::dev::{self, Console, Workbench};
use crate::flags::{Confining, Giving};
use crate::serve::{self, ConnectionLimits, Server, Tokens};
use crate::state::{self, State};
use crate::terminal;

const CONNECTIONS: ConnectionLimits =
    ConnectionLimits { max_connections: 256, tenant_connections: None, tenant_sessions: None };
const DRAIN: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The port. 0 picks a free one
    #[arg(long, default_value_t = 7421, value_name = "N")]
    port: u16,
    #[command(flatten)]
    giving: Giving,
    #[command(flatten)]
    confining: Confining,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let folder = args.dir.display();
    ensure!(
        args.dir.join("plugin.toml").is_file(),
        "{folder} has no plugin.toml; `witcell new` makes a folder with one"
    );
    let listener = serve::listen(SocketAddr::from((Ipv4Addr::LOCALHOST, args.port))).await?;
    let (console, wishes) = Console::new();
    let observer = console.clone();
    let builder = args.confining.configure(state.builder()?).executor(state::dedicated());
    let builder = builder.grant_hint(|grant, _| match grant {
        "address" => "allow it with `--allow-address ADDRESS`".into(),
        _ => format!("switch it on under Permissions, or start with `--grant {grant}`"),
    });
    let host = builder.on_call(move |call| observer.report(call)).build().await?;
    let (mut tokens, token) = (Tokens::default(), serve::random());
    tokens.add(&host, &token, &state.tenant, state.role)?;
    let mut server = Server::new(tokens, Default::default(), Arc::default());
    server.only = Some(console.plugin.subscribe());
    let server = Arc::new(server);

    let mut workbench = Workbench::new(args.dir, state.acting(&host)?, args.giving, (console.clone(), wishes))?;
    workbench.refresh().await;
    let address = listener.local_addr()?;
    let announce = || terminal::result(format_args!("http://{address}/#token={token}"));
    let routes = serve::workspaces().merge(dev::routes(console));
    tokio::select! {
        served = serve::serve(listener, (server, routes), (CONNECTIONS, DRAIN), announce) => served?,
        () = workbench.watch() => {}
    }
    host.flush().await;
    Ok(())
}
