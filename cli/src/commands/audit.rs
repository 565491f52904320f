//! `witcell audit`.

use witcell::{AuditEntry, AuditQuery, Risk};

use crate::state::State;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Only this plugin's calls
    #[arg(value_name = "ID")]
    plugin: Option<String>,
    /// Only the calls of this run
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// How many of the newest entries to print
    #[arg(long, default_value_t = 100, value_name = "N")]
    limit: usize,
    /// Only entries with a lower id
    #[arg(long, value_name = "N")]
    before: Option<i64>,
    /// Print one array
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let mut query = AuditQuery::default();
    (query.plugin_id, query.run_id, query.limit, query.before) = (args.plugin, args.run, Some(args.limit), args.before);
    let mut entries = state.host().await?.audit(query).await?;
    entries.reverse();
    if args.json {
        terminal::result(serde_json::to_string_pretty(&entries)?)?;
    } else if entries.is_empty() {
        terminal::note("The audit log has no such entry");
    } else {
        entries.iter().map(line).try_for_each(terminal::result)?;
    }
    Ok(())
}

/// Escaped, because a plugin chooses much of it and could otherwise forge a line.
fn line(entry: &AuditEntry) -> String {
    let AuditEntry { id, time, outcome, subject, .. } = entry;
    let (plugin, operation) = (entry.plugin_id.escape_debug(), entry.operation.escape_debug());
    let claimed = if entry.installed { "" } else { " (not installed)" };
    let run = entry.run_id.as_ref().map(|run| format!(" run {run:?}")).unwrap_or_default();
    let risk = entry.risk.map_or("unknown", Risk::as_str);
    terminal::inert(&format!("{id} {time:.19}Z {plugin}{claimed}{run} {risk} {outcome} {operation} {subject}"))
}
