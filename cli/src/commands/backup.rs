//! `witcell export` and `witcell import`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::state::State;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The archive. It holds every tenant's data, and their secrets in the clear
    file: PathBuf,
}

pub async fn export(Args { file }: Args, state: &State) -> anyhow::Result<()> {
    report("Exported", &terminal::step("Exporting", state.host().await?.export(file)).await?)
}

pub async fn import(Args { file }: Args, state: &State) -> anyhow::Result<()> {
    report("Imported", &terminal::step("Importing", state.host().await?.import(file)).await?)
}

fn report(done: &str, counts: &BTreeMap<String, u64>) -> anyhow::Result<()> {
    let counts = Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} {count}"))).join(", ");
    Ok(terminal::result(format_args!("{done}: {}", if counts.is_empty() { "nothing" } else { &counts }))?)
}
