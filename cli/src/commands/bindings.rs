//! `witcell bindings`.

use std::path::PathBuf;

use crate::clients::{self, Api};
use crate::state::State;
use crate::target::{self, Target};
use crate::{guest, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// The host's language
    #[arg(long, value_enum)]
    lang: Language,
    /// The worker, if the target has several
    #[arg(long, value_name = "ID")]
    worker: Option<String>,
    /// The file to write [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Python,
    #[value(alias = "typescript")]
    Ts,
    Rust,
}

pub async fn run(args: Args, state: &State) -> anyhow::Result<()> {
    let plugin = args.target.read(&state.host().await?).await?;
    let worker = target::one_worker(&plugin, args.worker.as_deref())?;
    // A client that names no worker also fits other plugins with the same WIT.
    let api = Api::read(worker.signatures(), (plugin.workers().len() > 1).then(|| worker.id()))?;
    let code = match args.lang {
        Language::Python => clients::python(&api),
        Language::Ts => clients::typescript(&api),
        Language::Rust => clients::rust(&api),
    };
    match args.output {
        Some(path) => guest::replace(&path, code.as_bytes()),
        None => Ok(terminal::result(code.trim_end())?),
    }
}
