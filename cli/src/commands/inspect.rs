//! `witcell inspect`.

use std::fmt::{self, Write};

use indicatif::HumanBytes;
use serde_json::json;
use witcell::{Bounds, Error, ErrorCode, Plugin};

use crate::outline::Outline;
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
    let plugin = match args.target.read(&state.host().await?).await {
        Ok(plugin) => plugin,
        Err(cause) => return Ok(terminal::result(describe_refused(&args, &cause).ok_or(cause)?)?),
    };
    let text =
        if args.json { format!("{:#}", plugin.describe()) } else { terminal::inert(summarize(&plugin)?.trim_end()) };
    Ok(terminal::result(text)?)
}

/// A bare component that is valid and cannot run here still has imports and exports.
fn describe_refused(args: &Args, cause: &anyhow::Error) -> Option<String> {
    let refusal = cause.downcast_ref::<Error>().filter(|error| error.code() == ErrorCode::PackageInvalid)?;
    let path = &args.target.path;
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= Bounds::default().component as u64)?;
    let Outline { imports, exports, .. } = Outline::of(&std::fs::read(path).ok()?)?;
    Some(match args.json {
        true => format!("{:#}", json!({ "refusal": refusal, "imports": imports, "exports": exports, "workers": [] })),
        false => terminal::inert(&format!(
            "cannot run: {}\n  imports: {}\n  exports: {}",
            refusal.message(),
            list(&imports),
            list(&exports)
        )),
    })
}

fn list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

fn summarize(plugin: &Plugin) -> Result<String, fmt::Error> {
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
