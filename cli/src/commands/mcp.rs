//! `witcell mcp`: plugins as MCP tools on stdio.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::flags::{Giving, Hosting};
use crate::mcp::{Served, Server, Stdio};
use crate::state::State;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Plugin folders, packages, installed plugins' ids, or bare .wasm or .wat components
    #[arg(value_name = "TARGET", required = true)]
    targets: Vec<PathBuf>,
    /// Compile the plugins' workers first. This runs their build scripts outside the sandbox
    #[arg(long)]
    build: bool,
    /// Of the targets that have no skill, serve only these operations or tools
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    #[command(flatten)]
    hosting: Hosting,
}

pub async fn run(Args { targets, build, only, hosting }: Args, state: &State) -> anyhow::Result<()> {
    let (host, hosting) = (state.host_with(|builder| hosting.confining.configure(builder)).await?, Arc::new(hosting));
    let (nothing, has_paths) = (Giving::default(), targets.iter().any(|target| target.exists()));
    let mut served = Vec::<Served>::new();
    for path in targets {
        // Beside paths, an installed plugin keeps what it has, and the flags are for the others.
        let installed = !path.exists();
        let giving = if installed && has_paths { &nothing } else { &hosting.giving };
        let plugin = Target { build: build && path.join("plugin.toml").is_file(), path }.load(&host, giving).await?;
        let id = &plugin.manifest().id;
        ensure!(served.iter().all(|other| other.id != *id), "two targets have the id {id}; give one, or rename one");
        served.push(Served::open(plugin, installed.then(|| host.clone()), hosting.clone())?);
    }
    let server = Server::new(served, only, hosting.workspace.as_deref()).await?;
    match server.serve(Stdio::new()).await {
        Ok(running) => drop(running.waiting().await?),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(cause) => return Err(cause.into()),
    }
    host.flush().await;
    Ok(())
}
