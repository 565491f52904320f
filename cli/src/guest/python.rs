//! From a Python app to a component, through `componentize-py`.

use std::path::{Path, PathBuf};

use super::tool::{Tool, keep_in_step};

const COMPONENTIZE: Tool =
    Tool { name: "componentize-py", local: ".venv/bin", install: "pip install 'componentize-py==0.25.*'" };

pub async fn build(source: &Path, generated: &mut Vec<PathBuf>) -> anyhow::Result<Vec<u8>> {
    let scratch = tempfile::tempdir()?;
    let (bindings, component) = (scratch.path().join("bindings"), scratch.path().join("out.wasm"));
    COMPONENTIZE.run(source, |tool| tool.args(["--quiet", "-d", "wit", "bindings"]).arg(&bindings)).await?;
    keep_in_step(&bindings, source, generated)?;
    // That is where the tool looks for the app's packages.
    let environment = std::path::absolute(source.join(".venv")).ok().filter(|folder| folder.is_dir());
    COMPONENTIZE
        .run(source, |tool| {
            tool.envs(environment.map(|folder| ("VIRTUAL_ENV", folder)));
            tool.args(["--quiet", "-d", "wit", "componentize", "app", "-o"]).arg(&component)
        })
        .await?;
    Ok(std::fs::read(component)?)
}
