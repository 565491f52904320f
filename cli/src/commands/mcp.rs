//! `witcell mcp`: plugins as MCP tools on stdio.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use rmcp::service::ServerInitializeError;
use rmcp::{Peer, RoleServer, ServiceExt};

use crate::flags::{Giving, Hosting};
use crate::mcp::{PluginSet, Served, Server, Stdio};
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
    let mut served = Vec::<Arc<Served>>::new();
    for path in targets {
        // Beside paths, an installed plugin keeps what it has, and the flags are for the others.
        let installed = !path.exists();
        let giving = if installed && has_paths { &nothing } else { &hosting.giving };
        let plugin = Target { build: build && path.join("plugin.toml").is_file(), path }.load(&host, giving).await?;
        let id = &plugin.manifest().id;
        ensure!(served.iter().all(|other| other.id != *id), "two targets have the id {id}; give one, or rename one");
        served.push(Served::target(plugin, installed.then(|| host.clone()), hosting.clone())?.into());
    }
    let server = Server {
        plugin_set: PluginSet::Targets(host.clone(), served.into()),
        only: only.into(),
        draining: Default::default(),
    };
    server.check(hosting.workspace.as_deref()).await?;
    let changes = server.plugin_set.changes().await?;
    match server.serve(Stdio::new()).await {
        Ok(running) => {
            tokio::spawn(announce(changes, running.peer().clone()));
            running.waiting().await?;
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(cause) => return Err(cause.into()),
    }
    host.flush().await;
    Ok(())
}

/// Only to a client that has begun with `initialize`. A newer one subscribes if it wants them.
async fn announce(mut changes: BoxStream<'static, ()>, client: Peer<RoleServer>) -> anyhow::Result<()> {
    while client.peer_info().is_some_and(|it| it.protocol_version.has_initialize()) && changes.next().await.is_some() {
        client.notify_tool_list_changed().await?;
        client.notify_prompt_list_changed().await?;
    }
    Ok(())
}
