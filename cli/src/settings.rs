//! The operator's settings file.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;
use witcell::HostBuilder;

/// Its name in the home folder.
pub const FILE: &str = "settings.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    trusted_signers: Option<Vec<String>>,
}

impl Settings {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(path)?)?);
        read().with_context(|| format!("cannot use the settings in {}", path.display()))
    }

    pub fn configure(self, host: HostBuilder) -> HostBuilder {
        self.trusted_signers.into_iter().fold(host, HostBuilder::trusted_signers)
    }
}
