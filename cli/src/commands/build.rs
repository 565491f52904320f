//! `witcell build`.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's folder
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// For `witcell dev`: print the files that the build writes among the sources
    #[arg(long, hide = true)]
    list_generated: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut generated = Vec::new();
    let built = crate::guest::build_noting(&args.dir, &mut generated).await;
    for path in generated.iter().filter(|_| args.list_generated) {
        crate::terminal::result(path.display())?;
    }
    built
}
