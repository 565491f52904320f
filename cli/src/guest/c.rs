//! From C files to a component, with clang and wasi-libc.

use std::fs;

use anyhow::Context;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::Files;

use super::tool::Tool;
use super::{Job, wit};

pub const MAIN: &str = "lib.c";
const BINDINGS: &str = "bindings";
/// More flags, one on each line. Editors read it too.
const FLAGS: &str = "compile_flags.txt";

const CLANG: Tool = Tool {
    name: "clang",
    local: "wasi-sdk/bin",
    install: "apt install clang lld wasi-libc libclang-rt-dev-wasm32, or put the wasi-sdk's `bin` on the PATH",
};

pub async fn build(Job { source, generated, .. }: Job<'_>) -> anyhow::Result<Vec<u8>> {
    let (mut resolve, package) = wit::read(&source.join("wit"))?;
    let (world, mut bindings) = (resolve.select_world(&[package], None)?, Files::default());
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut bindings)?;
    let mut inputs = Vec::new();
    for (name, content) in bindings.iter() {
        let path = source.join(BINDINGS).join(name);
        if !fs::read(&path).is_ok_and(|old| old == content) {
            super::replace(&path, content)?;
            generated.push(path);
        }
        inputs.extend((!name.ends_with(".h")).then(|| format!("./{BINDINGS}/{name}")));
    }
    for entry in fs::read_dir(&source)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        inputs.extend((name.ends_with(".c") && !name.starts_with('.')).then(|| format!("./{name}")));
    }
    inputs.sort();
    let own_flags =
        source.join(FLAGS).is_file().then(|| fs::read_to_string(source.join(FLAGS))).transpose()?.unwrap_or_default();
    let own_flags = own_flags.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
    let folder = tempfile::tempdir()?;
    let module = folder.path().join("worker.wasm");
    let compiled = CLANG.run(&source, |clang| {
        clang.args(["--target=wasm32-wasi", "-mexec-model=reactor", "-Wall", "-I", BINDINGS]);
        clang.args(["-O2", "-mbulk-memory", "-msimd128"]);
        // The stack comes first, so that an overflow traps and overwrites nothing. Function names stay, for backtraces.
        clang.arg("-Wl,--stack-first,-z,stack-size=1048576,--strip-debug");
        clang.args(inputs).args(own_flags).arg("-o").arg(&module)
    });
    compiled
        .await
        .with_context(|| format!("if a part of the toolchain is missing, install it with: {}", CLANG.install))?;
    let encoder = wit_component::ComponentEncoder::default().validate(true).module(&fs::read(module)?);
    let encoded = encoder.and_then(|it| {
        it.adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?.encode()
    });
    encoded.context("its module cannot be made a component")
}
