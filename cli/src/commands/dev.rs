//! `witcell dev`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use witcell_server::{ConnectionLimits, Identity, Server, Tokens};

use crate::dev::{self, Console, Workbench};
use crate::flags::{Confining, Giving};
use crate::listen::listen;
use crate::signals::signals;
use crate::state::{self, State};
use crate::terminal;

const CONNECTIONS: u32 = 256;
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
    let listener = listen(SocketAddr::from((Ipv4Addr::LOCALHOST, args.port))).await?;
    let (console, wishes) = Console::new();
    let observer = console.clone();
    let builder = args.confining.configure(state.builder()?).executor(state::dedicated());
    let builder = builder.grant_hint(|grant, _| match grant {
        "address" => "allow it with `--allow-address ADDRESS`".into(),
        _ => format!("switch it on under Permissions, or start with `--grant {grant}`"),
    });
    let host = builder.on_call(move |call| observer.report(call)).build().await?;
    let (mut tokens, token) = (Tokens::default(), Tokens::generate());
    tokens.add(&token, Identity::new(state.tenant(), state.role))?;
    let server = Server::builder().only(console.plugin.subscribe()).build(host.clone(), tokens);
    let mut workbench = Workbench::new(args.dir, state.acting(&host)?, args.giving, (console.clone(), wishes))?;
    workbench.refresh().await;
    let (mut limits, signals) = (ConnectionLimits::default(), signals()?);
    limits.max_connections = CONNECTIONS;
    let routes = server.workspace_router().merge(server.guard(dev::routes(console, server.clone())));
    terminal::result(format_args!("http://{}/#token={token}", listener.local_addr()?))?;
    tokio::select! {
        () = server.serve(listener, routes, limits, DRAIN, signals) => {}
        () = workbench.watch() => {}
    }
    host.flush().await;
    Ok(())
}
