//! `witcell replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde::Serialize;
use witcell::{ErrorCode, HostBuilder, Limits, Replay};

use crate::report::Report;
use crate::state::State;
use crate::target::{self, Target};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// What `witcell call --record` or `witcell calls --recording` has written
    #[arg(required_unless_present = "request_id")]
    file: Option<PathBuf>,
    /// In place of a file, the recording of a failure in the tenant's call log
    #[arg(long, value_name = "ID", conflicts_with = "file")]
    request_id: Option<String>,
    /// A changed plugin or component to replay on, in place of the component in the file
    target: Option<PathBuf>,
    /// Its worker, if it has several
    #[arg(long, value_name = "ID", requires = "target")]
    worker: Option<String>,
    /// Compile its workers first. This runs their build scripts outside the sandbox
    #[arg(long, requires = "target")]
    build: bool,
    /// Allow limits above the usual ceilings, if the recording has them
    #[arg(long)]
    unbounded: bool,
    /// Print one object: {ok, output or error, receipt, recorded_fuel, divergence}
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<ExitCode> {
    let name = args.file.clone().or(args.request_id.as_ref().map(PathBuf::from)).unwrap_or_default();
    let about = || format!("cannot replay {}", name.display());
    let unbounded = args.unbounded.then_some(Limits::new(u64::MAX, std::time::Duration::MAX, u64::MAX));
    // The recording answers the imports of a changed plugin too.
    let host = state.host_with(|host| unbounded.into_iter().fold(host, HostBuilder::ceilings)).await?;
    let recording = match &args.request_id {
        Some(id) => host.recording(id).await.with_context(about)?,
        None => std::fs::read(&name).with_context(about)?,
    };
    let plugin = match args.target {
        Some(path) => Some(Target { path, build: args.build }.load(&host, &Default::default()).await?),
        None => None,
    };
    let worker = plugin.as_ref().map(|plugin| target::one_worker(plugin, args.worker.as_deref()));
    let replay = terminal::step(&target::compiling(&name), host.replay(recording, worker.transpose()?)).await;
    let replay =
        replay.map_err(|it| if it.code() == ErrorCode::PolicyDenied { it.advise("pass --unbounded") } else { it });
    let Replay { outcome, recorded_fuel, divergence, .. } = replay.with_context(about)?;

    #[derive(Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        report: Report<'a>,
        recorded_fuel: u64,
        divergence: &'a Option<String>,
    }
    let report = Report::of(&outcome);
    match &divergence {
        _ if args.json => {
            terminal::result(serde_json::to_string(&Whole { report, recorded_fuel, divergence: &divergence })?)?
        }
        Some(divergence) => {
            terminal::logs(&outcome.receipt);
            terminal::note(format_args!("diverged {divergence}"));
        }
        None => {
            report.print()?;
            terminal::note(format_args!("replay: it ended as recorded, where it took {recorded_fuel} fuel"));
        }
    }
    Ok(if divergence.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
