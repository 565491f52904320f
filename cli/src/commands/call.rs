//! `witcell call`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::Value;
use witcell::{Call, Error, ErrorCode, Follow, Operation, Outcome, Plugin, Run, Session};

use crate::flags::{Hosting, read_input};
use crate::live::Live;
use crate::report::Report;
use crate::state::State;
use crate::target::Target;
use crate::{guest, terminal};

/// Room for the largest input and output, and for as much again in answers.
const MAX_RECORDING: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The operation, as `witcell inspect` lists it
    operation: String,
    /// A JSON object keyed by parameter name, @FILE to read it from a file, or - for stdin
    input: Option<String>,
    /// One more call in the same session, as for a resource. In its input, "output:1" stands for the first call's output, and "output:1/a/0" for a part of it
    #[arg(long, num_args = 2, value_names = ["OPERATION", "INPUT"])]
    then: Vec<String>,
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
    /// Write the call and every answer of the host to this file, for `witcell replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Print one object for each call: {ok, output or error, receipt}
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<ExitCode> {
    let outcome = match call_all(&args, state).await {
        Ok(outcome) => outcome,
        Err(cause) if args.json => {
            cause.downcast().unwrap_or_else(|cause| Error::new(ErrorCode::RequestFailed, format!("{cause:#}"))).into()
        }
        Err(cause) => return Err(cause),
    };
    print(&outcome, args.json)?;
    if let Some(path) = &args.record {
        let recording =
            outcome.receipt.recording().context("nothing was recorded, since the call did not reach the worker")?;
        guest::replace(&std::path::absolute(path)?, &recording.to_bytes()?)?;
    }
    Ok(if outcome.result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(outcome: &Outcome<Vec<u8>>, as_json: bool) -> anyhow::Result<()> {
    let report = Report::of(outcome);
    if as_json { Ok(terminal::result(serde_json::to_string(&report)?)?) } else { report.print() }
}

/// Returns the outcome of the last call, or of the first that fails. Those before it are printed.
async fn call_all(args: &Args, state: &State) -> anyhow::Result<Outcome<Vec<u8>>> {
    let hosting = &args.hosting;
    let host = state
        .host_with(|builder| {
            args.record.iter().fold(hosting.confining.configure(builder), |it, _| it.record(MAX_RECORDING))
        })
        .await?;
    let input = read_input(args.input.as_deref().unwrap_or_default(), host.bounds())?;
    let plugin = args.target.load(&host, &hosting.giving).await?;
    let session =
        hosting.session(&plugin, hosting.workspace.as_ref()).shell(hosting.shell(args.user_activated)).open()?;
    session.settled().await;
    let run = args.run.as_ref().map(|id| Run::new(id, &args.run_operations)).transpose()?;
    let prepare = |operation| {
        let call = run.iter().fold(session.call(operation), Call::run);
        let call = args.worker.as_deref().into_iter().fold(call, Call::worker);
        args.policy.as_deref().into_iter().fold(call, Call::policy)
    };
    let interrupted = session.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| interrupted.close()) });
    // Items that a later call may refer to are kept in the output.
    let shows_items = !args.json && args.then.is_empty() && returns_stream(&plugin, args);
    let follow = [(Follow::LOGS, !args.json), (Follow::ITEMS, shows_items)];
    let follow =
        follow.into_iter().filter(|(_, is_shown)| *is_shown).fold(Follow::PROGRESS, |all, (part, _)| all | part);
    let (mut outcome, mut outputs) = (watch(prepare(&args.operation), &input, follow, &session).await?, Vec::new());
    for [operation, input] in args.then.as_chunks().0 {
        let Ok(output) = &outcome.result else { break };
        print(&outcome, args.json)?;
        outputs.push(serde_json::from_slice(output)?);
        let input = with_outputs(read_input(input, host.bounds())?, &outputs)?;
        outcome = watch(prepare(operation), &input, follow, &session).await?;
    }
    host.flush().await;
    if let Err(error) = &mut outcome.result
        && let Some(advice) = advice(error)
    {
        *error = error.clone().advise(advice);
    }
    Ok(outcome)
}

fn returns_stream(plugin: &Plugin, args: &Args) -> bool {
    let workers = plugin.workers().iter().filter(|worker| args.worker.as_ref().is_none_or(|id| id == worker.id()));
    let is_named = |operation: &&Operation| {
        let unversioned =
            |name: &str| Vec::from_iter(name.split('#').map(|part| part.split('@').next().map(String::from)));
        operation.name() == args.operation || unversioned(operation.wit_name()) == unversioned(&args.operation)
    };
    workers.flat_map(|worker| worker.operations()).find(is_named).is_some_and(Operation::returns_stream)
}

/// Shows what it follows as that comes, and leaves it out of the outcome. An output that was all items is left empty.
async fn watch(call: Call<'_>, input: &[u8], follow: Follow, session: &Session) -> anyhow::Result<Outcome<Vec<u8>>> {
    let ((feed, updates), mut live, mut failure) = (follow.channel(), Live::default(), None);
    let show = |update| {
        if let Some(Err(cause)) = failure.is_none().then(|| live.show(update)) {
            failure = Some(cause);
            session.close();
        }
    };
    let mut outcome = updates.during(call.feed(feed).json(input), show).await;
    if follow.has(Follow::LOGS) {
        outcome.receipt.logs.clear();
    }
    match (failure, &mut outcome.result) {
        // As with `head`, whose leaving is no failure.
        (Some(cause), result) if cause.kind() == io::ErrorKind::BrokenPipe => *result = Ok(Vec::new()),
        (Some(cause), _) => return Err(anyhow::Error::new(cause).context("cannot write an item")),
        (None, Ok(output)) if follow.has(Follow::ITEMS) && matches!(&output[..], b"[]" | b"\"\"") => output.clear(),
        _ => {}
    }
    Ok(outcome)
}

/// Puts earlier outputs in place of the strings that stand for them. The host says what is wrong with other input.
fn with_outputs(input: Vec<u8>, outputs: &[Value]) -> anyhow::Result<Vec<u8>> {
    fn fill(value: &mut Value, outputs: &[Value]) -> anyhow::Result<()> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, outputs))?,
            Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, outputs))?,
            Value::String(text) if let Some(place) = text.strip_prefix("output:") => {
                let (number, pointer) = place.split_at(place.find('/').unwrap_or(place.len()));
                let Ok(number) = number.parse::<usize>() else { return Ok(()) };
                let part = number.checked_sub(1).and_then(|position| outputs.get(position)?.pointer(pointer));
                *value = part.with_context(|| format!("no earlier call has {text:?}"))?.clone();
            }
            _ => {}
        }
        Ok(())
    }
    let Ok(mut value) = serde_json::from_slice(input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&input)) else {
        return Ok(input);
    };
    fill(&mut value, outputs)?;
    Ok(value.to_string().into())
}

/// The way out, in this command's terms.
fn advice(error: &Error) -> Option<&'static str> {
    match error.code() {
        ErrorCode::FuelExhausted => Some("allow more with `--fuel N`"),
        ErrorCode::Timeout => Some("allow more with `--timeout TIME`"),
        ErrorCode::MemoryExceeded if error.details()?.decode::<serde_json::Value>().ok()?.get("limit").is_some() => {
            Some("allow more with `--memory SIZE`")
        }
        ErrorCode::HandleInvalid => Some("a handle lasts for one command, so use it with `--then`"),
        ErrorCode::InputInvalid if error.details().is_some() => Some("`witcell inspect` shows the parameters"),
        ErrorCode::InputInvalid => Some(r#"give an object in single quotes, like '{"name": "Ada"}', or @FILE"#),
        _ => None,
    }
}
