//! `witcell push`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use witcell::Consent;

use super::pack::read_key;
use crate::remote::{Artifact, Registry};
use crate::source::{Content, Source};
use crate::state::State;
use crate::terminal;

#[derive(clap::Args)]
#[command(mut_arg("path", |path| path.index(1).required(true).default_value(None)), mut_arg("id", |id| id.hide(true)), mut_arg("version", |it| it.hide(true)))]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Such as oci://ghcr.io/acme/notes:1.0.0
    #[arg(index = 2, value_name = "oci://HOST/NAME:TAG")]
    reference: String,
    /// Sign the package with this key from `witcell keygen`
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

pub async fn run(Args { source, reference, sign }: Args, state: &State) -> anyhow::Result<()> {
    let failure = || format!("cannot push to {reference}");
    let (registry, key) = (
        Registry::new(&reference, &source.transport).with_context(failure)?,
        sign.as_deref().map(read_key).transpose()?,
    );
    ensure!(!source.names_it(), "a bare component is pushed as it is; `witcell pack --id` makes a package of one");
    let artifact = match source.content(true).await? {
        Content::Package(package, archive) => {
            // It may be for another host, which has other imports.
            source.check(&state.host().await?, &package, &Consent::default().allow_missing_imports()).await?;
            let archive = archive.filter(|_| key.is_none()).unwrap_or_else(|| package.to_archive(key.as_ref()));
            Artifact::package(&package, archive)
        }
        Content::Bare(component) => {
            ensure!(key.is_none(), "only a package can be signed; `witcell pack --sign` makes one of a bare component");
            Artifact::component(component).with_context(|| format!("cannot push {}", source.path.display()))?
        }
    };
    Ok(terminal::result(registry.push(artifact).await.with_context(failure)?)?)
}
