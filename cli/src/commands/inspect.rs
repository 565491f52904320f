//! `witcell inspect`.

use std::fmt::{self, Write};

use indicatif::HumanBytes;
use witcell::Plugin;

use crate::state::State;
use crate::target::Target;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print one object, with a JSON Schema for each input and output
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let plugin = args.target.read(&state.host().await?).await?;
    let text =
        if args.json { format!("{:#}", plugin.describe()) } else { terminal::inert(summarize(&plugin)?.trim_end()) };
    Ok(terminal::result(text)?)
}

fn summarize(plugin: &Plugin) -> Result<String, fmt::Error> {
    let list = |items: &[String]| if items.is_empty() { "none".into() } else { items.join(", ") };
    let manifest = plugin.manifest();
    let mut text = format!("{} {}\n", manifest.id, manifest.version);
    for ask in plugin.asks() {
        let risk = ask.risk.map(|risk| format!(" ({})", risk.as_str())).unwrap_or_default();
        writeln!(text, "  {} {}{risk}", if ask.required { "requires" } else { "asks for" }, ask.grant)?;
    }
    for workspace in &manifest.workspaces {
        writeln!(text, "  has the workspace {}", workspace.id)?;
    }
    for worker in plugin.workers() {
        let limits = worker.limits();
        writeln!(
            text,
            "\nworker {}: {} fuel, {:?}, {}",
            worker.id(),
            limits.fuel,
            limits.timeout,
            HumanBytes(limits.memory)
        )?;
        writeln!(text, "  imports: {}", list(worker.imports()))?;
        for import in worker.missing_imports() {
            writeln!(text, "  warning: the import {import} is missing, and a call that reaches it fails")?;
        }
        for operation in worker.operations() {
            writeln!(text, "  {operation}")?;
            operation
                .description()
                .iter()
                .flat_map(|docs| docs.lines())
                .try_for_each(|line| writeln!(text, "    {line}"))?;
        }
        for export in worker.unsupported() {
            writeln!(text, "  {} is unsupported: {}", export.name, export.reason)?;
        }
    }
    Ok(text)
}
