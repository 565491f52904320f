//! The host that commands run in, and the plugin that they act on.

use std::path::PathBuf;

use anyhow::Context;
use witcell::{Compiler, Host, Load, Plugin};

use crate::{guest, terminal};

#[derive(clap::Args)]
pub struct State {
    /// The folder for stored data and compiled code [default: the platform's data folder]
    #[arg(long, global = true, env = "WITCELL_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// The tenant to act in
    #[arg(long, global = true, default_value = "default", value_name = "ID")]
    tenant: String,
}

impl State {
    async fn host(&self) -> anyhow::Result<Host> {
        let home = self.home.clone().or_else(|| Some(dirs::data_local_dir()?.join("witcell")));
        let home = home.context("this account has no data folder; pass --home DIR")?;
        let compiler = Compiler::new(std::env::current_exe()?);
        Ok(Host::builder(home).compiler(compiler).build().await?.tenant(&self.tenant)?)
    }
}

#[derive(clap::Args)]
pub struct Target {
    /// A plugin folder, or a bare .wasm or .wat component
    #[arg(value_name = "TARGET")]
    path: PathBuf,
    /// Compile the plugin's workers first. This runs their build scripts outside the sandbox
    #[arg(long)]
    build: bool,
}

impl Target {
    pub async fn load(&self, state: &State, configure: impl FnOnce(Load) -> Load) -> anyhow::Result<Plugin> {
        if self.build {
            guest::build_plugin(&self.path).await?;
        }
        let load = configure(state.host().await?.load(&self.path));
        Ok(terminal::step(&format!("Compiling {} to native code", self.path.display()), load).await?)
    }
}
