//! What each release has stored, built and said. A release's folder is never changed.

#[path = "0.1/api.rs"]
mod api_0_1;

use std::path::PathBuf;

use serde_json::Value;
use wit_parser::abi::AbiVariant;
use witcell::Format;

use crate::support::guests::repository;
use crate::support::{Lab, run};

const RELEASES: [&str; 1] = ["0.1"];

fn fixture(release: &str, name: &str) -> PathBuf {
    repository().join("tests/compatibility").join(release).join(name)
}

/// `*` in `expected` stands for any value, and `actual` may have more keys.
fn fits(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::String(any)) if any == "*" => true,
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|actual| fits(actual, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(actual, value)| fits(actual, value))
        }
        _ => actual == expected,
    }
}

/// The transcript reads all that was stored, and calls the stored plugin.
async fn replay_frames(lab: &Lab, release: &str) {
    let plugin = lab.host().await.plugin("com.example.kept").await.unwrap();
    let (bridge, mut outgoing) = plugin.session().workspace("main").bridge(Format::Json).unwrap();
    for line in std::fs::read_to_string(fixture(release, "frames.jsonl")).unwrap().lines() {
        let frame: Value = line.parse().unwrap();
        if frame.get("method").is_some() {
            bridge.receive(line.as_bytes());
            continue;
        }
        let answer = loop {
            let answer: Value = serde_json::from_slice(&outgoing.next().await.unwrap()).unwrap();
            if answer.get("id").is_some() {
                break answer;
            }
        };
        assert!(fits(&answer, &frame), "{answer}\nis not\n{frame}");
    }
    // An export checks every blob's bytes against its record.
    let exported = run(lab.witcell().args(["export", "out.zip"]));
    for count in ["blobs 1,", "installations 1,"] {
        crate::support::assert_says(exported.ok(), count);
    }
}

#[tokio::test]
async fn a_home_folder_and_an_export_open_whole() {
    for release in RELEASES {
        let (home, imported) = (Lab::local(), Lab::new());
        run(home.command("tar").arg("-xzf").arg(fixture(release, "home.tar.gz")).args([
            "--no-same-owner",
            "-C",
            "home",
        ]))
        .ok();
        replay_frames(&home, release).await;
        run(imported.witcell().arg("import").arg(fixture(release, "export.zip"))).ok();
        replay_frames(&imported, release).await;
    }
}

#[tokio::test]
#[ignore = "needs tests/cluster/with-services"]
async fn the_database_of_a_cluster_opens_whole() {
    for release in RELEASES {
        let mut lab = Lab::new();
        run(lab.command("tar").arg("-xzf").arg(fixture(release, "postgres.tar.gz")).arg("--no-same-owner")).ok();
        run(lab.command("psql").args([&lab.stores().store, "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "dump.sql"])).ok();
        let objects = lab.path("objects").display().to_string();
        std::sync::Arc::get_mut(lab.shared.as_mut().unwrap()).unwrap().blobs = objects;
        replay_frames(&lab, release).await;
    }
}

#[test]
fn a_package_a_recording_and_a_baseline_are_still_read() {
    for release in RELEASES {
        let lab = Lab::new();
        let package = fixture(release, "kept.witcell");
        assert_eq!(run(lab.witcell().arg("call").arg(&package).arg("count")).ok(), "1");
        assert_eq!(run(lab.witcell().arg("replay").arg(fixture(release, "count.recording"))).ok(), "1");
        run(lab
            .witcell()
            .arg("bench")
            .arg(&package)
            .args(["count", "--baseline"])
            .arg(fixture(release, "baseline.json")))
        .ok();
    }
}

/// A component that imports every function of the release's WIT links only if all their types are the same today.
#[tokio::test]
async fn a_plugin_built_against_all_of_its_wit_still_links() {
    for release in RELEASES {
        let mut wit = wit_parser::Resolve::default();
        let (package, _) = wit.push_dir(fixture(release, "wit")).unwrap();
        let world = wit.select_world(&[package], Some("imports")).unwrap();
        let (mut imports, mut interfaces) = (String::new(), 0);
        for (key, item) in &wit.worlds[world].imports {
            let wit_parser::WorldItem::Interface { id, .. } = item else { panic!("only interfaces are imported") };
            interfaces += 1;
            for function in wit.interfaces[*id].functions.values() {
                let signature = wit.wasm_signature(AbiVariant::GuestImport, function);
                let core = |types: &[wit_parser::abi::WasmType]| {
                    let text = format!("{types:?}").to_lowercase().replace(['[', ']', ','], "");
                    text.replace("pointerori64", "i64").replace("pointer", "i32").replace("length", "i32")
                };
                let (module, params, results) =
                    (wit.name_world_key(key), core(&signature.params), core(&signature.results));
                imports +=
                    &format!("(import {module:?} {:?} (func (param {params}) (result {results})))", function.name);
            }
        }
        let rest = r#"(memory (export "memory") 1) (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)"#;
        let mut module = wat::parse_str(format!("(module {imports} {rest})")).unwrap();
        wit_component::embed_component_metadata(&mut module, &wit, world, wit_component::StringEncoding::UTF8).unwrap();
        let component = wit_component::ComponentEncoder::default().module(&module).unwrap().encode().unwrap();
        let lab = Lab::new();
        let plugin = lab.host().await.load(lab.write("all.wasm", component)).await.unwrap();
        assert_eq!(plugin.workers()[0].imports().len(), interfaces);
    }
}
