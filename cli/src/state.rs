//! The host that commands run in: its stores, its tenant and who acts.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tempfile::TempDir;
use witcell::{Executor, Host, HostBuilder, Keys, Role, Settings};

use crate::flags::pair;
use crate::provide::Providing;

#[derive(clap::Args)]
pub struct State {
    /// The folder for installations, stored data and compiled code [default: the platform's data folder]
    #[arg(long, global = true, env = "WITCELL_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// The operator's settings [default: settings.toml in the home folder, if it is there]
    #[arg(long, global = true, env = "WITCELL_SETTINGS", value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The keys that secrets are encrypted with, of which the first is for new ones [default: those in WITCELL_KEY, or none]
    #[arg(long, global = true, env = "WITCELL_KEY_FILE", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// A PostgreSQL database for installations and data, which several nodes may share [default: SQLite in the home folder]
    #[arg(long, global = true, env = "WITCELL_STORE", hide_env_values = true, value_name = "URL")]
    store: Option<String>,
    /// s3://BUCKET/PREFIX or a shared folder, for the bytes of blobs and packages [default: the home folder]
    #[arg(long, global = true, env = "WITCELL_BLOBS", hide_env_values = true, value_name = "URL")]
    blobs: Option<String>,
    /// The tenant to act in [default: default]
    #[arg(long, global = true, value_name = "ID")]
    tenant: Option<String>,
    /// The role of the member who acts. It decides what may be granted
    #[arg(long, global = true, default_value = "owner", value_parser = roles())]
    pub role: Role,
    /// A folder that every worker may read, and its path there, such as ./fonts:/fonts
    #[arg(long, global = true, value_name = "DIR:/PATH", value_parser = mount)]
    mount: Vec<(PathBuf, String)>,
    /// An environment variable for every worker
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    #[command(flatten)]
    pub providing: Providing,
}

fn roles() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(["viewer", "operator", "developer", "admin", "owner"])
        .try_map(|name| serde_json::from_value(name.into()))
}

fn mount(text: &str) -> Result<(PathBuf, String), &'static str> {
    let (folder, path) = text.rsplit_once(":/").ok_or("it needs a folder, a `:` and an absolute path")?;
    Ok((folder.into(), format!("/{}", path.trim_end_matches('/'))))
}

/// For a server, which must answer while guests run.
pub fn dedicated() -> Executor {
    Executor::Dedicated(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
}

impl State {
    pub fn tenant(&self) -> &str {
        self.tenant.as_deref().unwrap_or("default")
    }

    pub fn names_tenant(&self) -> bool {
        self.tenant.is_some()
    }

    pub async fn host(&self) -> anyhow::Result<Host> {
        self.host_with(|builder| builder).await
    }

    pub async fn host_with(&self, configure: impl FnOnce(HostBuilder) -> HostBuilder) -> anyhow::Result<Host> {
        self.acting(&configure(self.builder()?).build().await?)
    }

    pub fn acting(&self, host: &Host) -> anyhow::Result<Host> {
        Ok(host.tenant(self.tenant())?.for_member(self.role.permissions()))
    }

    fn home(&self) -> anyhow::Result<PathBuf> {
        let home = self.home.clone().or_else(|| Some(dirs::data_local_dir()?.join("witcell")));
        home.context("this account has no data folder; pass --home DIR")
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let usual = Some(self.home()?.join("settings.toml")).filter(|path| path.symlink_metadata().is_ok());
        Ok(self.settings.as_ref().or(usual.as_ref()).map(Settings::read).transpose()?.unwrap_or_default())
    }

    pub fn keys(&self) -> anyhow::Result<Option<Keys>> {
        let (source, text) = match (&self.key_file, std::env::var_os("WITCELL_KEY")) {
            (Some(_), Some(_)) => anyhow::bail!("both WITCELL_KEY and a key file are given; keep one"),
            (Some(path), None) => (path.display().to_string(), std::fs::read_to_string(path)),
            (None, Some(text)) => ("WITCELL_KEY".into(), Ok(text.to_string_lossy().into())),
            (None, None) => return Ok(None),
        };
        let read = || anyhow::Ok(Some(Keys::parse(&text?)?));
        read().with_context(|| format!("cannot use the keys in {source}"))
    }

    /// Those that a server reads again on SIGHUP. The usual settings are in the home folder.
    #[cfg(target_os = "linux")]
    pub fn files_reloaded(&self) -> impl Iterator<Item = &PathBuf> {
        self.settings.iter().chain(&self.key_file)
    }

    /// The home folder, and that for blobs.
    #[cfg(target_os = "linux")]
    pub fn folders_written(&self) -> anyhow::Result<Vec<PathBuf>> {
        let blobs = self.blobs.as_ref().and_then(|place| match place.contains("://") {
            true => url::Url::parse(place).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok(),
            false => Some(place.into()),
        });
        Ok([self.home()?].into_iter().chain(blobs).collect())
    }

    /// The mounted folders, and the certificates, keys and tokens that the flags and the environment name.
    #[cfg(target_os = "linux")]
    pub fn files_read(&self) -> Vec<PathBuf> {
        let queries = self.store.iter().chain(&self.blobs).filter_map(|url| Some(url.split_once('?')?.1));
        let options = queries.flat_map(|query| url::form_urlencoded::parse(query.as_bytes()));
        let options = options.map(|(name, value)| (name.into_owned(), value.into_owned().into()));
        let variables = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        let files = options.chain(variables).flat_map(|(name, value)| match name.to_ascii_lowercase().as_str() {
            "sslrootcert" | "sslcert" | "sslkey" | "ssl_cert_file" => vec![value.into()],
            "ssl_cert_dir" => std::env::split_paths(&value).collect(),
            // These are replaced whenever they expire.
            name => match name.trim_start_matches("aws_") {
                "web_identity_token_file" | "container_authorization_token_file" => {
                    vec![Path::new(".").join(value).with_file_name("")]
                }
                _ => Vec::new(),
            },
        });
        let mounted = self.mount.iter().map(|(folder, _)| folder.clone());
        files.chain(self.providing.token_file().map(PathBuf::from)).chain(mounted).collect()
    }

    pub fn builder(&self) -> anyhow::Result<HostBuilder> {
        let builder = self.store.iter().fold(self.builder_at(&self.home()?)?, HostBuilder::store);
        Ok(self.keys()?.into_iter().fold(self.blobs.iter().fold(builder, HostBuilder::blobs), HostBuilder::keys))
    }

    /// A host whose data goes with the folder.
    pub fn throwaway(&self) -> anyhow::Result<(TempDir, HostBuilder)> {
        let home = tempfile::tempdir()?;
        self.builder_at(home.path()).map(|builder| (home, builder))
    }

    /// Compiled code stays in the usual home.
    pub fn builder_at(&self, home: &Path) -> anyhow::Result<HostBuilder> {
        let builder = self.providing.configure(Host::builder(home).cache(self.home()?.join("cache")))?;
        let builder = builder.settings(self.settings()?).wasi_0_3(true);
        let builder = self.mount.iter().fold(builder, |builder, (folder, path)| builder.mount(folder, path));
        let builder = self.env.iter().fold(builder, |builder, (name, value)| builder.env(name, value));
        Ok(builder.compiler(crate::program::compiler()?).grant_hint(|grant, id| match id {
            _ if grant == "address" => "allow it with `--allow-address ADDRESS`".into(),
            Some(id) => format!("allow it with `witcell grant {id} {grant}`"),
            None => format!("allow it with `--grant {grant}`"),
        }))
    }
}
