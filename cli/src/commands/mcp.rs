//! `witcell mcp`: plugins as MCP tools on stdio.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, ensure};
use witcell::{Plugin, Receipt, SessionBuilder};
use witcell_server::{Frontend, StdioServer};

use crate::flags::{Giving, Hosting};
use crate::state::State;
use crate::target::Target;
use crate::terminal;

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
    let (host, hosting) =
        (state.host_with(|builder| hosting.confining.configure_server(builder)).await?, Arc::new(hosting));
    let (nothing, has_paths) = (Giving::default(), targets.iter().any(|target| target.exists()));
    let (mut server, mut workspaces) = (StdioServer::new(host.clone(), hosting.clone()), Vec::new());
    for path in targets {
        // Beside paths, an installed plugin keeps what it has, and the flags are for the others.
        let installed = !path.exists();
        let giving = if installed && has_paths { &nothing } else { &hosting.giving };
        let plugin = Target { build: build && path.join("plugin.toml").is_file(), path }.load(&host, giving).await?;
        workspaces.extend(plugin.manifest().workspaces.iter().map(|workspace| workspace.id.clone()));
        server.add(plugin, installed)?;
    }
    for name in only {
        let unknown = |all| anyhow!("`--only {name}` is no operation of a target without a skill; those are {all:?}");
        server.only(&name).await?.map_err(unknown)?;
    }
    if let Some(id) = &hosting.workspace {
        ensure!(workspaces.contains(id), "no target has the workspace {id:?}");
    }
    server.run(crate::lines::from_stdin()).await?;
    host.flush().await;
    Ok(())
}

impl Frontend for Hosting {
    fn session(&self, plugin: &Plugin, workspace: Option<&String>) -> SessionBuilder {
        let has = |id: &&String| plugin.manifest().workspaces.iter().any(|workspace| workspace.id == **id);
        Hosting::session(self, plugin, self.workspace.as_ref().filter(has).or(workspace)).shell(self.shell(false))
    }

    fn warn(&self, warning: &str) {
        terminal::note(format_args!("warning: {warning}"));
    }

    fn show_logs(&self, receipt: &Receipt) {
        terminal::logs(receipt);
    }
}
