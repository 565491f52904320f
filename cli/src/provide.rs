//! The flags that give a host functions, services and permissions of the operator's own.

use anyhow::{Context, ensure};
use witcell::{Endpoint, Error, HostBuilder, HostRequest, ask_client};

use crate::flags::{pair, read_secret};
use crate::terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Host functions")]
pub struct Providing {
    /// An imported function or interface, or service:ID, that this URL answers. Without one the client of `bridge` does
    #[arg(long, global = true, value_name = "NAME[=URL]")]
    provide: Vec<String>,
    /// The bearer token that those URLs get, or @FILE
    #[arg(long, global = true, env = "WITCELL_PROVIDE_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    provide_token: Option<String>,
    /// The permission that a plugin needs for one of the names of --provide
    #[arg(long, global = true, value_name = "NAME=PERMISSION", value_parser = pair)]
    guard: Vec<(String, String)>,
    /// One more permission that manifests may declare
    #[arg(long, global = true, value_name = "NAME")]
    permission: Vec<String>,
}

impl Providing {
    #[cfg(target_os = "linux")]
    pub fn token_file(&self) -> Option<&str> {
        self.provide_token.as_deref()?.strip_prefix('@')
    }

    fn provided(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.provide.iter().map(|given| given.split_once('=').map_or((&**given, None), |(name, url)| (name, Some(url))))
    }

    pub fn configure(&self, mut host: HostBuilder) -> anyhow::Result<HostBuilder> {
        for (position, (name, _)) in self.guard.iter().enumerate() {
            ensure!(
                self.provided().any(|(own, _)| own == name),
                "`--guard {name}` has no `--provide` of that very name"
            );
            ensure!(self.guard[..position].iter().all(|(other, _)| other != name), "`--guard {name}` is given twice");
        }
        let token = self.provide_token.as_deref().map(read_secret).transpose()?;
        for (name, url) in self.provided() {
            let permission = self.guard.iter().find(|(own, _)| own == name).map(|(_, permission)| &**permission);
            let endpoint = url.map(|url| Endpoint::new(url, token.as_deref())).transpose();
            let endpoint = endpoint.with_context(|| format!("cannot provide {name}"))?;
            host = host.define(name, permission, move |request| ask(endpoint.clone(), request));
        }
        Ok(self.permission.iter().fold(host, HostBuilder::permission))
    }

    /// For a command that answers imports itself: gives `*` to `define` unless a flag has it.
    pub fn for_the_rest(
        &self,
        host: HostBuilder,
        define: impl FnOnce(HostBuilder, &str) -> HostBuilder,
    ) -> HostBuilder {
        if self.provided().any(|(name, _)| name == "*") { host } else { define(host, "*") }
    }
}

/// The call's error does not say why its host function has failed, so the operator's log does.
async fn ask(endpoint: Option<Endpoint>, request: HostRequest) -> witcell::Result<witcell::HostAnswer> {
    let name = format!("{:.200}", request.name());
    let answer = match endpoint {
        Some(endpoint) => endpoint.ask(request).await,
        None => ask_client(request).await,
    };
    let cause = match &answer {
        Ok(answer) => answer.error().and_then(|error| std::error::Error::source(error)?.downcast_ref::<Error>()),
        Err(cause) => Some(cause),
    };
    cause.into_iter().for_each(|cause| tracing::warn!("{name}: {}", terminal::inert(cause.message())));
    answer
}
