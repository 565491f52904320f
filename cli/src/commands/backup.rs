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
    let (host, mut signals) = (state.host().await?, crate::signals::signals()?);
    tokio::select! {
        counts = terminal::step("Exporting", host.export(file)) => report("Exported", &counts?),
        () = signals() => anyhow::bail!("the export was interrupted, and has left no file"),
    }
}

pub async fn import(Args { file }: Args, state: &State) -> anyhow::Result<()> {
    report("Imported", &terminal::step("Importing", state.host().await?.import(file)).await?)
}

fn report(done: &str, counts: &BTreeMap<String, u64>) -> anyhow::Result<()> {
    let list = Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} {count}"))).join(", ");
    terminal::result(format_args!("{done}: {}", if list.is_empty() { "nothing" } else { &list }))?;
    anyhow::ensure!(
        !counts.contains_key("faults"),
        "all else is whole, but what is named above is damaged; see `witcell doctor`"
    );
    Ok(())
}
