//! The plugin that a command acts on.

use std::path::{Path, PathBuf};

use anyhow::Context;
use witcell::{Error, ErrorCode, Host, Plugin, Worker};

use crate::flags::Giving;
use crate::guest::Quality;
use crate::{guest, terminal};

#[derive(clap::Args)]
pub struct Target {
    /// A plugin folder, a package, an installed plugin's id, or a bare .wasm or .wat component
    #[arg(value_name = "TARGET")]
    pub path: PathBuf,
    /// Compile the plugin's workers first. This runs their build scripts outside the sandbox
    #[arg(long)]
    pub build: bool,
}

impl Target {
    /// For a command that calls it.
    pub async fn load(&self, host: &Host, giving: &Giving) -> anyhow::Result<Plugin> {
        let plugin = self.find(host, giving).await?;
        let missing = Vec::from_iter(plugin.workers().iter().flat_map(Worker::missing_imports));
        if let [first, others @ ..] = &missing[..] {
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            terminal::note(format_args!(
                "warning: this host does not provide the import `{first:.200}`{more}; a call that reaches one fails"
            ));
        }
        Ok(plugin)
    }

    /// For a command that only reads its types.
    pub async fn read(&self, host: &Host) -> anyhow::Result<Plugin> {
        self.find(host, &Giving::default()).await
    }

    /// A path wins over an installed plugin of the same name.
    async fn find(&self, host: &Host, giving: &Giving) -> anyhow::Result<Plugin> {
        if self.build {
            guest::build_plugin(&self.path, Quality::Draft).await?;
        }
        let label = compiling(&self.path);
        let Some(id) = self.installed_id(host).await? else {
            let loaded = terminal::step(&label, host.load(&self.path).consent(giving.consent()?)).await;
            return Ok(loaded.map_err(|error| match self.path.exists() {
                true => error,
                false => error.advise("or an id from `witcell list`"),
            })?);
        };
        if !giving.is_empty() {
            let message =
                format!("{id} is installed, and has what it was given then; change that with `witcell grant`");
            return Err(Error::new(ErrorCode::InvalidRequest, message).into());
        }
        Ok(terminal::step(&label, host.plugin(&id)).await?)
    }

    async fn installed_id(&self, host: &Host) -> witcell::Result<Option<String>> {
        let Some(id) = self.path.to_str().filter(|_| !self.path.exists()) else { return Ok(None) };
        Ok(host.installation(id).await?.map(|installation| installation.id))
    }
}

/// The worker that `--worker` names, or else the only one.
pub fn one_worker<'a>(plugin: &'a Plugin, id: Option<&str>) -> anyhow::Result<&'a Worker> {
    let mut named = plugin.workers().iter().filter(|worker| id.is_none_or(|id| id == worker.id()));
    let ids: Vec<_> = plugin.workers().iter().map(Worker::id).collect();
    named.next().filter(|_| named.next().is_none()).with_context(|| format!("name one of {ids:?} with --worker"))
}

pub fn compiling(path: &Path) -> String {
    format!("Compiling {} to native code", path.display())
}
