//! `witcell usage`.

use witcell::{Role, Usage, UsageQuery};

use crate::state::State;
use crate::table::{self, Cell};
use crate::terminal;

const HEADINGS: [&str; 8] = ["tenant", "plugin_id", "day", "calls", "failed", "fuel", "start_fuel", "wall_us"];

#[derive(clap::Args)]
pub struct Args {
    /// The first day in UTC, such as 2026-03-01, or 30d
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Print one array
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let (host, mut query) = (state.host().await?, UsageQuery::default());
    let is_for_all = !state.names_tenant() && state.role >= Role::Admin;
    (query.since, query.all_tenants) = (args.since, is_for_all);
    let usage = host.usage(query).await?;
    let rows = Vec::from_iter(usage.iter().map(row));
    if args.json {
        return Ok(terminal::result(serde_json::to_string_pretty(&usage)?)?);
    }
    terminal::result(if args.csv { table::csv(HEADINGS, &rows) } else { table::aligned(HEADINGS, &rows) })?;
    if !is_for_all && let Some(budget) = host.budget().await? {
        terminal::note(format_args!(
            "It has spent {} of its {} fuel, which renews at {}",
            budget.spent, budget.fuel, budget.renews
        ));
    }
    Ok(())
}

fn row(usage: &Usage) -> [Cell; 8] {
    let [calls, failed, fuel, start_fuel, wall_us] =
        [usage.calls, usage.failed, usage.fuel, usage.start_fuel, usage.wall_us].map(Cell::Number);
    [(&usage.tenant).into(), (&usage.plugin_id).into(), (&usage.day).into(), calls, failed, fuel, start_fuel, wall_us]
}
