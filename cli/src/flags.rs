//! Flags that several commands share.

use std::fs::File;
use std::io::{self, Read};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use ipnet::IpNet;
use witcell::{Bounds, Consent, Error, ErrorCode, HostBuilder, Plugin, SessionBuilder, Theme};

use crate::shell::Terminal;

/// What a user gives a plugin.
#[derive(clap::Args, Default)]
pub struct Giving {
    /// Permissions, workspace operations, host:PATTERN, policy:NAME and service:ID[=PLUGIN] to grant, or the `required` ones, or `all`
    #[arg(long, value_delimiter = ',', value_name = "GRANTS")]
    pub grant: Vec<String>,
    /// Set a key of the manifest's [config]
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    config: Vec<(String, String)>,
    /// Set one of the manifest's [secrets]. NAME=@FILE keeps it out of the shell's history
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    secret: Vec<(String, String)>,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it needs a `=`")
}

pub fn size(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(text)
}

/// The text itself, or that of the file which `@FILE` names.
pub fn read_secret(given: &str) -> anyhow::Result<String> {
    let text = match given.strip_prefix('@') {
        Some(path) => std::fs::read_to_string(path).with_context(|| format!("cannot read the secret from {path}"))?,
        None => given.into(),
    };
    Ok(text.trim_start_matches('\u{feff}').trim().into())
}

/// The input itself, or that of `@FILE`, or stdin for `-`.
pub fn read_input(argument: &str, bounds: Bounds) -> anyhow::Result<Vec<u8>> {
    // One byte past the limit is enough for the host to refuse it.
    let read = |source: &mut dyn Read| {
        let mut input = Vec::new();
        source.take((bounds.input as u64).saturating_add(1)).read_to_end(&mut input).map(|_| input)
    };
    match (argument, argument.strip_prefix('@')) {
        ("-", _) => read(&mut io::stdin()).context("cannot read the input from stdin"),
        (_, Some(path)) => File::open(path).and_then(|mut file| read(&mut file)).map_err(|cause| {
            let message = format!("cannot read the input file {path}: {cause}; check the path after `@`");
            Error::new(ErrorCode::InputInvalid, message).into()
        }),
        _ => Ok(argument.into()),
    }
}

impl Giving {
    pub fn is_empty(&self) -> bool {
        self.grant.is_empty() && self.config.is_empty() && self.secret.is_empty()
    }

    pub fn consent(&self) -> anyhow::Result<Consent> {
        let mut consent = Consent::listing(&self.grant);
        for (key, value) in &self.config {
            consent = consent.config(key, value.as_str());
        }
        for (name, value) in &self.secret {
            consent = consent.secret(name, read_secret(value)?);
        }
        Ok(consent)
    }
}

/// The limits of calls, and of the network.
#[derive(clap::Args)]
pub struct Confining {
    /// The fuel of a call, in place of the manifest's
    #[arg(long, value_name = "N", value_parser = |text: &str| text.replace('_', "").parse::<u64>())]
    fuel: Option<u64>,
    /// The wall time of a call, such as 200ms, in place of the manifest's
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// The memory of an instance, such as 64MiB, in place of the manifest's
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// Private or loopback addresses that net.fetch may reach, such as 127.0.0.1 or 10.0.0.0/8
    #[arg(long, value_delimiter = ',', value_name = "RANGES", value_parser = range)]
    allow_address: Vec<IpNet>,
    /// Let plugins import WASI 0.3, which gets no security releases. Only `serve`, `bridge` and `mcp` need this
    #[arg(long = "wasi-0-3")]
    wasi_0_3: bool,
}

impl Confining {
    /// For a command that serves others' calls.
    pub fn configure_server(&self, host: HostBuilder) -> HostBuilder {
        self.configure(host).wasi_0_3(self.wasi_0_3)
    }

    pub fn configure(&self, host: HostBuilder) -> HostBuilder {
        let allowed = self.allow_address.clone();
        host.override_limits(self.fuel, self.timeout, self.memory)
            .allow_addresses(move |address| allowed.iter().any(|range| range.contains(&address)))
    }
}

/// How the command hosts a plugin that it runs.
#[derive(clap::Args)]
pub struct Hosting {
    #[command(flatten)]
    pub giving: Giving,
    #[command(flatten)]
    pub confining: Confining,
    /// The workspace to open
    #[arg(long, value_name = "ID")]
    pub workspace: Option<String>,
    /// The host's locale
    #[arg(long, default_value = "en", value_name = "TAG")]
    locale: String,
    /// The host's theme
    #[arg(long, default_value = "light", value_parser = ["light", "dark"])]
    theme: String,
    /// The user that the plugin is told of
    #[arg(long, value_name = "ID")]
    user: Option<String>,
    /// The user's device
    #[arg(long, default_value = "cli", value_name = "ID", requires = "user")]
    device: String,
    /// The file to answer a dialog for opening with. Repeat it for more dialogs
    #[arg(long, value_name = "FILE")]
    open_file: Vec<PathBuf>,
    /// The folder that exported files are saved in
    #[arg(long, value_name = "DIR")]
    save_dir: Option<PathBuf>,
}

fn range(text: &str) -> Result<IpNet, ipnet::AddrParseError> {
    text.parse::<IpAddr>().map(IpNet::from).or_else(|_| text.parse())
}

impl Hosting {
    pub fn session(&self, plugin: &Plugin, workspace: Option<&String>) -> SessionBuilder {
        let theme = if self.theme == "dark" { Theme::Dark } else { Theme::Light };
        let session =
            workspace.into_iter().fold(plugin.session(), SessionBuilder::workspace).locale(&self.locale).theme(theme);
        self.user.iter().fold(session, |session, user| session.user(user, &self.device))
    }

    pub fn names_files(&self) -> bool {
        !self.open_file.is_empty() || self.save_dir.is_some()
    }

    pub fn shell(&self, user_activated: bool) -> Arc<Terminal> {
        Arc::new(Terminal::new(self.open_file.clone(), self.save_dir.clone(), user_activated))
    }
}

/// What a user accepts of a package.
#[derive(clap::Args)]
pub struct Accepting {
    /// Accept imports that this host lacks. Only the calls that reach one fail
    #[arg(long)]
    allow_missing_imports: bool,
    /// Accept only a package that this author has signed: ed25519:HEX, as `witcell keygen` prints it
    #[arg(long, value_name = "KEY")]
    signer: Option<String>,
}

impl Accepting {
    pub fn add_to(&self, consent: Consent) -> Consent {
        let consent = self.signer.iter().fold(consent, Consent::signer);
        if self.allow_missing_imports { consent.allow_missing_imports() } else { consent }
    }
}
