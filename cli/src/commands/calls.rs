//! `witcell calls`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use serde_json::Value;
use witcell::{CallQuery, LoggedCall};

use crate::state::State;
use crate::table::{self, Cell};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Only this plugin's calls
    #[arg(value_name = "ID")]
    plugin: Option<String>,
    /// Only the calls with this request id, each with its backtrace, logs and receipt
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// Only those that have failed
    #[arg(long)]
    failed: bool,
    /// Only those since then, such as 2d, 2026-03-01 or 2026-03-01T12:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those before then
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    /// How many of the latest to print
    #[arg(long, default_value_t = 100, value_name = "N")]
    limit: u32,
    /// Write that request's recording to a new file, for `witcell replay`
    #[arg(long, value_name = "FILE", requires = "request_id")]
    recording: Option<PathBuf>,
    /// Print one array, the latest first
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let (host, mut query) = (state.host().await?, CallQuery::default());
    if let (Some(path), Some(id)) = (&args.recording, &args.request_id) {
        let recording = host.recording(id).await?;
        let write = || -> anyhow::Result<()> {
            // It holds inputs, and a temporary file is readable by its owner alone.
            let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it names no file")?)?;
            file.write_all(&recording)?;
            Ok(file.persist_noclobber(path).map(drop).map_err(|refusal| refusal.error)?)
        };
        write().with_context(|| format!("cannot create {}", path.display()))?;
    }
    let is_in_detail = args.request_id.is_some();
    (query.plugin_id, query.request_id, query.failed) = (args.plugin, args.request_id, args.failed);
    (query.since, query.before, query.limit) = (args.since, args.before, Some(args.limit));
    let calls = host.calls(query).await?;
    if args.json {
        terminal::result(serde_json::to_string_pretty(&calls)?)?;
    } else if calls.is_empty() {
        terminal::note(format_args!("The call log of the tenant {} has no such call", state.tenant()));
    } else if is_in_detail {
        calls.iter().map(details).try_for_each(terminal::result)?;
    } else {
        let headings = ["time", "request_id", "plugin_id", "version", "operation", "outcome"];
        terminal::result(table::aligned(headings, &Vec::from_iter(calls.iter().map(row))))?;
    }
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn row(call: &LoggedCall) -> [Cell; 6] {
    let (time, outcome) =
        (format!("{:.19}Z", call.time), call.error.as_ref().map_or("ok", |error| text(&error["code"])));
    [&*time, &call.request_id, &call.plugin_id, &call.version, &call.operation, outcome].map(Cell::from)
}

/// Every line of a guest's is marked, so that it cannot pose as another call.
fn details(call: &LoggedCall) -> String {
    let LoggedCall { time, request_id, plugin_id, version, operation, receipt, .. } = call;
    let mut lines = vec![format!("{time} {request_id:?}: {operation:?} of {plugin_id} {version}")];
    let mut add = |label: &str, text: &str| lines.extend(text.lines().map(|line| format!("  {label} {line}")));
    if let Some(error) = &call.error {
        add("error:", &format!("{}: {}", text(&error["code"]), text(&error["message"])));
        match error["details"]["backtrace"].as_array().filter(|_| error["code"] != "PLUGIN_WORKER_REQUEST_FAILED") {
            Some(frames) => frames.iter().for_each(|frame| add("  at", text(frame))),
            None => error.get("details").into_iter().for_each(|details| add("details:", &details.to_string())),
        }
    }
    for entry in receipt["logs"].as_array().into_iter().flatten() {
        add(&format!("[{}]", text(&entry["level"])), text(&entry["message"]));
    }
    add(
        "receipt:",
        &format!("{} fuel, {} µs, {} bytes of memory", receipt["fuel"], receipt["wall_us"], receipt["peak_memory"]),
    );
    if call.has_recording {
        add("recorded:", "`witcell replay --request-id` runs it again");
    }
    terminal::inert(&lines.join("\n"))
}
