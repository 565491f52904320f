//! `witcell call`.

use std::fs::File;
use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::Context;
use witcell::{Bounds, Call, Error, ErrorCode, Outcome, Run};

use crate::flags::Hosting;
use crate::report::Report;
use crate::target::{State, Target};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The operation, as `witcell inspect` lists it
    operation: String,
    /// A JSON object keyed by parameter name, @FILE to read it from a file, or - for stdin
    input: Option<String>,
    /// The worker, if several have the operation
    #[arg(long, value_name = "ID")]
    worker: Option<String>,
    /// Run under a policy of the manifest. It needs --grant policy:NAME
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Bind the call to a run, under which its workspace calls are recorded
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The workspace operations that the run lets a runner offer its model
    #[arg(long, value_delimiter = ',', value_name = "IDS", requires = "run")]
    run_operations: Vec<String>,
    #[command(flatten)]
    hosting: Hosting,
    /// Count this command as a click, so that the plugin may show one link
    #[arg(long)]
    user_activated: bool,
    /// Print one object: {ok, output or error, receipt}
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<ExitCode> {
    let outcome = match call(&args, state).await {
        Ok(outcome) => outcome,
        Err(cause) if args.json => {
            cause.downcast().unwrap_or_else(|cause| Error::new(ErrorCode::RequestFailed, format!("{cause:#}"))).into()
        }
        Err(cause) => return Err(cause),
    };
    let report = Report::of(&outcome);
    if args.json {
        terminal::result(serde_json::to_string(&report)?)?;
    } else {
        report.print()?;
    }
    Ok(if outcome.result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn call(args: &Args, state: &State) -> anyhow::Result<Outcome<Vec<u8>>> {
    let input = read_input(args.input.as_deref().unwrap_or_default())?;
    let hosting = &args.hosting;
    let host = state.host_with(|builder| hosting.confining.configure(builder)).await?;
    let plugin = args.target.load(&host, &hosting.giving).await?;
    let session =
        hosting.session(&plugin, hosting.workspace.as_ref()).shell(hosting.shell(args.user_activated)).open()?;
    session.settled().await;
    let run = args.run.as_ref().map(|id| Run::new(id, &args.run_operations)).transpose()?;
    let mut call = run.iter().fold(session.call(&args.operation), Call::run);
    if let Some(worker) = &args.worker {
        call = call.worker(worker);
    }
    if let Some(policy) = &args.policy {
        call = call.policy(policy);
    }
    let interrupted = session.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupted.close()) });
    let mut outcome = call.json(&input).await;
    host.flush().await;
    if let Err(error) = &mut outcome.result
        && let Some(advice) = advice(error)
    {
        *error = error.clone().advise(advice);
    }
    Ok(outcome)
}

fn read_input(argument: &str) -> anyhow::Result<Vec<u8>> {
    // One byte past the limit is enough for the host to refuse it.
    let read = |source: &mut dyn Read| {
        let mut input = Vec::new();
        source.take(Bounds::default().input as u64 + 1).read_to_end(&mut input).map(|_| input)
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

/// The way out, in this command's terms.
fn advice(error: &Error) -> Option<&'static str> {
    match error.code() {
        ErrorCode::FuelExhausted => Some("allow more with `--fuel N`"),
        ErrorCode::Timeout => Some("allow more with `--timeout TIME`"),
        ErrorCode::MemoryExceeded if error.details()?.decode::<serde_json::Value>().ok()?.get("limit").is_some() => {
            Some("allow more with `--memory SIZE`")
        }
        ErrorCode::InputInvalid if error.details().is_some() => Some("`witcell inspect` shows the parameters"),
        ErrorCode::InputInvalid => Some(r#"give an object in single quotes, like '{"name": "Ada"}', or @FILE"#),
        _ => None,
    }
}
