//! `witcell doctor`.

use std::process::ExitCode;

use indicatif::HumanBytes;
use witcell::Diagnosis;

use crate::state::State;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Correct counts, delete the records of lost blobs and bytes without a record, and give unused space back
    #[arg(long)]
    repair: bool,
    /// Print one object
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { repair, json }: Args, state: &State) -> anyhow::Result<ExitCode> {
    let host = state.host().await?;
    let diagnosis = match repair {
        true => terminal::step("Repairing", host.repair_store()).await?,
        false => terminal::step("Checking", host.check_store()).await?,
    };
    if json {
        terminal::result(serde_json::to_string_pretty(&diagnosis)?)?;
    } else {
        lines(&diagnosis, repair).iter().try_for_each(|line| terminal::result(terminal::inert(line)))?;
    }
    Ok(if diagnosis.faults.iter().all(|fault| fault.repaired) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn lines(Diagnosis { faults, unused_bytes, .. }: &Diagnosis, repair: bool) -> Vec<String> {
    let mut lines = Vec::from_iter(
        faults.iter().map(|fault| format!("{}: {fault}", if fault.repaired { "repaired" } else { "fault" })),
    );
    if *unused_bytes > 0 {
        let fate = if repair { "were given back" } else { "are unused; `--repair` gives them back" };
        lines.push(format!("{} of the database {fate}", HumanBytes(*unused_bytes)));
    }
    let repaired = faults.iter().filter(|fault| fault.repaired).count();
    lines.push(match (faults.len(), repair) {
        (0, _) => "No faults".into(),
        (found, false) => format!("Faults: {found}"),
        (found, true) => format!("Faults: {found}, repaired: {repaired}"),
    });
    lines
}
