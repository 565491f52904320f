//! From a Rust crate to a component.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, ensure};
use cargo_config2::{Config, PathAndArgs, ResolveOptions};
use serde::Deserialize;
use tokio::process::Command;

use super::toolchain::Toolchain;

/// The part of cargo's `compiler-artifact` message that names the outputs.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub async fn build(source: &Path, toolchain: &Toolchain) -> anyhow::Result<Vec<u8>> {
    // Cargo shows its own progress and diagnostics on stderr.
    let output = Command::new("cargo")
        .args(["build", "--release", "--lib", "--message-format=json-render-diagnostics", "--target", toolchain.target])
        .env("CARGO_ENCODED_RUSTFLAGS", flags(source, toolchain).context("cannot read cargo's configuration")?)
        .envs(toolchain.rustc.as_ref().map(|rustc| ("RUSTC", rustc)))
        .current_dir(source)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo; install Rust from https://rustup.rs")?
        .wait_with_output()
        .await?;
    ensure!(output.status.success(), "cargo failed; its messages are above");

    let manifest = source.join("Cargo.toml").canonicalize()?;
    let module = output
        .stdout
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path.canonicalize().is_ok_and(|path| path == manifest))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo made no .wasm file; set crate-type = [\"cdylib\"] under [lib] in its Cargo.toml")?;
    let wasm = std::fs::read(module)?;
    // The wasip2 target links a component by itself.
    if !wasmparser::Parser::is_core_wasm(&wasm) {
        return Ok(wasm);
    }
    let component = wit_component::ComponentEncoder::default()
        .validate(true)
        .module(&wasm)
        .and_then(|mut encoder| encoder.encode());
    component.context("its module cannot be made a component; a dependency may need WASI or JavaScript")
}

/// SIMD, the author's own flags, which can turn that off, and ones that keep this machine's folders out of the messages of
/// panics. Cargo names the files of the worker's own workspace by relative paths.
fn flags(source: &Path, toolchain: &Toolchain) -> anyhow::Result<String> {
    let source = source.canonicalize()?;
    let options = ResolveOptions::default();
    let config = Config::load_with_options(
        &source,
        toolchain.rustc.iter().fold(options, |it, rustc| it.rustc(PathAndArgs::new(rustc))),
    )?;
    let mut flags = config.rustflags(toolchain.target)?.unwrap_or_default();
    flags.flags.insert(0, "-Ctarget-feature=+simd128".into());
    let workspace = source.ancestors().find(|folder| folder.join("Cargo.lock").is_file()).unwrap_or(&source);
    let target =
        config.build.target_dir.as_ref().map_or_else(|| workspace.join("target"), |folder| source.join(folder));
    // Of several that fit a path, the last counts.
    for (folder, name) in
        [(dirs::home_dir(), "~"), (config.cargo_home().map(PathBuf::from), "/cargo"), (Some(target), "/target")]
    {
        let folder = folder.filter(|folder| folder.parent().is_some());
        flags.flags.extend(folder.map(|folder| format!("--remap-path-prefix={}={name}", folder.display())));
    }
    Ok(flags.encode()?)
}
