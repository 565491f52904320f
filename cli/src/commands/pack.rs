//! `witcell check`, `pack` and `keygen`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use witcell::{Consent, SigningKey};

use crate::flags::Accepting;
use crate::source::Source;
use crate::state::State;
use crate::{guest, terminal};

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    accepting: Accepting,
}

pub async fn check(args: CheckArgs, state: &State) -> anyhow::Result<()> {
    let host = state.host().await?;
    let package = args.source.package(&host, false).await?;
    args.source.check(&host, &package, &args.accepting.add_to(Consent::default())).await?;
    let manifest = package.manifest();
    let signed = package.signer().map(|signer| format!(", signed by {signer}")).unwrap_or_default();
    terminal::result(format_args!("{} {} is valid: {}{signed}", manifest.id, manifest.version, package.digest()))?;
    super::install::show_limits(manifest);
    Ok(())
}

#[derive(clap::Args)]
pub struct PackArgs {
    #[command(flatten)]
    source: Source,
    /// The package to write [default: ID.witcell]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Sign it with this key from `witcell keygen`
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
}

pub async fn pack(args: PackArgs, state: &State) -> anyhow::Result<()> {
    let key = args.sign.as_deref().map(read_key).transpose()?;
    let host = state.host().await?;
    let package = args.source.package(&host, true).await?;
    // It may be for another host, which has other imports.
    args.source.check(&host, &package, &Consent::default().allow_missing_imports()).await?;
    let path = args.output.unwrap_or_else(|| format!("{}.witcell", package.manifest().id).into());
    guest::replace(&path, &package.to_archive(key.as_ref()))?;
    Ok(terminal::result(format_args!("{} {}", package.digest(), path.display()))?)
}

pub fn read_key(path: &Path) -> anyhow::Result<SigningKey> {
    let read = || anyhow::Ok(SigningKey::from_pem(&fs::read_to_string(path)?)?);
    read().with_context(|| format!("cannot use the key {}", path.display()))
}

#[derive(clap::Args)]
pub struct KeygenArgs {
    /// The file for the private key. Keep it out of the plugin's `payload` folder
    file: PathBuf,
    /// An older key that signs over to the new one, so that the new one can upgrade what the older has signed
    #[arg(long, value_name = "KEY")]
    replaces: Option<PathBuf>,
}

pub fn keygen(KeygenArgs { file, replaces }: KeygenArgs) -> anyhow::Result<()> {
    let key = match replaces {
        Some(older) => read_key(&older)?.successor()?,
        None => SigningKey::generate(),
    };
    let write = || -> anyhow::Result<()> {
        // A temporary file is readable by its owner alone.
        let mut private = tempfile::NamedTempFile::new_in(file.parent().context("it names no file")?)?;
        private.write_all(key.to_pem().as_bytes())?;
        private.persist_noclobber(&file).map_err(|refusal| refusal.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot create {}", file.display()))?;
    Ok(terminal::result(key.signer())?)
}
