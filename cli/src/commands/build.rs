//! `witcell build`.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    crate::guest::build_plugin(&args.dir).await
}
