//! Reading a worker's WIT, with the file and line of a mistake. Toolchains report one at the code that includes it.

use std::path::Path;

use anyhow::{Context, anyhow};
use wit_parser::{PackageId, ParseError, Resolve, SourceMap};

pub fn read(folder: &Path) -> anyhow::Result<(Resolve, PackageId)> {
    let mut resolve = Resolve::new();
    match resolve.push_dir(folder) {
        Ok((package, _)) => Ok((resolve, package)),
        Err(cause) => Err(anyhow!("{}", resolve.render_error(&cause))).context("its WIT has a mistake"),
    }
}

/// Runs `build` unless a file in `folder` does not parse. A toolchain may know of packages that are not in the folder,
/// so what is missing there counts only if the build fails.
pub async fn checked<T>(folder: &Path, build: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut sources = SourceMap::new();
    if sources.push_dir(folder).is_err() || sources.source_files().next().is_none() {
        return build.await;
    }
    if Resolve::new().push_dir(folder).is_err_and(|cause| cause.is::<ParseError>()) {
        read(folder)?;
    }
    build.await.map_err(|failure| read(folder).err().unwrap_or(failure))
}
