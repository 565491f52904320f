//! From a JavaScript or TypeScript module to a component, through `jco`.

use std::fs;
use std::path::{Path, PathBuf};

use heck::ToLowerCamelCase;
use wit_parser::WorldKey;

use super::tool::{Tool, keep_in_step};

const JCO: Tool =
    Tool { name: "jco", local: "node_modules/.bin", install: "npm install --global @bytecodealliance/jco@1" };

pub async fn build(source: &Path, main: &str, generated: &mut Vec<PathBuf>) -> anyhow::Result<Vec<u8>> {
    // Inside the source, so that the bundler finds its packages.
    let scratch = tempfile::Builder::new().prefix(".witcell").tempdir_in(source)?;
    let at = |name: &str| Path::new(scratch.path().file_name().expect("it was given one")).join(name);
    let mut entry = format!("import * as worker from \"../{main}\";\nimport {{ guard }} from \"./guard.js\";\n");
    for (number, name) in exports(&source.join("wit"))?.iter().enumerate() {
        entry += &format!(
            "const _{number} = guard(\"{name}\", Reflect.get(worker, \"{name}\"));\nexport {{ _{number} as {name} }};\n"
        );
    }
    for (name, text) in
        [("entry.js", &*entry), ("guard.js", include_str!("guard.js")), ("bundle.mjs", include_str!("bundle.mjs"))]
    {
        fs::write(source.join(at(name)), text)?;
    }
    JCO.run(source, |jco| jco.args(["guest-types", "wit", "--quiet", "-o"]).arg(at("bindings/types"))).await?;
    keep_in_step(&source.join(at("bindings")), source, generated)?;
    JCO.run(source, |jco| {
        jco.args(["componentize", "--wit", "wit", "--disable", "fetch-event", "--bundle", "--bundle-config"]);
        jco.arg(at("bundle.mjs")).arg("-o").args([at("out.wasm"), at("entry.js")])
    })
    .await?;
    Ok(fs::read(source.join(at("out.wasm")))?)
}

/// The world's exports, as JavaScript names them.
fn exports(wit: &Path) -> anyhow::Result<Vec<String>> {
    let (resolve, package) = super::wit::read(wit)?;
    let world = &resolve.worlds[resolve.select_world(&[package], None)?];
    let names = world.exports.keys().filter_map(|key| match key {
        WorldKey::Name(name) => Some(name),
        WorldKey::Interface(id) => resolve.interfaces[*id].name.as_ref(),
    });
    Ok(names.map(|name| name.to_lower_camel_case()).collect())
}
