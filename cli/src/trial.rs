//! One operation with its input, to be called again and again.

use std::time::{Duration, Instant};

use anyhow::Context;
use tempfile::TempDir;
use witcell::{Call, Host, HostBuilder, Plugin, Receipt, Session};

use crate::flags::{Confining, Giving, read_input};
use crate::guest;
use crate::state::State;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Trial {
    #[command(flatten)]
    pub target: Target,
    /// The operation, as `witcell inspect` lists it
    pub operation: String,
    /// A JSON object keyed by parameter name, @FILE to read it from a file, or - for stdin
    input: Option<String>,
    /// The worker, if several have the operation
    #[arg(long, value_name = "ID")]
    worker: Option<String>,
    /// Run under a policy of the manifest. It needs --grant policy:NAME
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// How long to keep calling
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time: Duration,
    #[command(flatten)]
    giving: Giving,
    #[command(flatten)]
    confining: Confining,
}

/// A trial that is ready for its first call.
pub struct Rig {
    pub trial: Trial,
    pub input: Vec<u8>,
    pub plugin: Plugin,
    /// How long loading took, with compiled code at hand.
    pub load_time: Duration,
    _home: (Host, TempDir),
}

impl Trial {
    /// It runs on empty storage, so that every run does the same work. Only an installed plugin uses its own.
    pub async fn prepare(self, state: &State, configure: fn(HostBuilder) -> HostBuilder) -> anyhow::Result<Rig> {
        let bounds = Host::in_memory().settings(state.settings()?).build().await?.bounds();
        let input = read_input(self.input.as_deref().unwrap_or_default(), bounds)?;
        self.prepare_with(input, state, configure).await
    }

    pub async fn prepare_with(
        mut self,
        input: Vec<u8>,
        state: &State,
        configure: fn(HostBuilder) -> HostBuilder,
    ) -> anyhow::Result<Rig> {
        let home = tempfile::tempdir()?;
        let builder = || if self.target.path.exists() { state.builder_at(home.path()) } else { state.builder() };
        let [first, second] = [builder()?, builder()?].map(|builder| configure(self.confining.configure(builder)));
        guest::build_fully(&self.target.path, std::mem::take(&mut self.target.build)).await?;
        // This compiles, which is not what is measured.
        self.target.load(&state.acting(&first.build().await?)?, &self.giving).await?;
        let (host, began) = (state.acting(&second.build().await?)?, Instant::now());
        let plugin = self.target.load(&host, &self.giving).await?;
        Ok(Rig { trial: self, input, plugin, load_time: began.elapsed(), _home: (host, home) })
    }
}

impl Rig {
    pub async fn call(&self, session: &Session) -> anyhow::Result<Receipt> {
        let Trial { operation, worker, policy, .. } = &self.trial;
        let call = worker.as_deref().into_iter().fold(session.call(operation), Call::worker);
        let outcome = policy.as_deref().into_iter().fold(call, Call::policy).json(&self.input).await;
        outcome.result.map(|_| outcome.receipt).context("a call has failed")
    }
}
