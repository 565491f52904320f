//! `plugin.toml`, and the files that it points to.

use std::fs;

use serde_json::{Value, json};
use witcell::{ErrorCode, Manifest};

use crate::support::{Lab, assert_says, details, failed, ok, wat};

const HEAD: &str = "id = 'com.example.a'\nversion = '0.1.0'\n";

fn read(lab: &Lab, text: impl AsRef<[u8]>) -> witcell::Result<Manifest> {
    Manifest::read(lab.write("p/plugin.toml", text).parent().unwrap())
}

#[test]
fn only_the_id_and_the_version_are_required() {
    let manifest = read(&Lab::cold(), HEAD).unwrap();
    assert_eq!([manifest.id, manifest.version, manifest.name], ["com.example.a", "0.1.0", "com.example.a"]);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let lab = Lab::cold();
    let worker = "[workers.main]\ncomponent = 'payload/a.wasm'\n";
    for (rest, line, words) in [
        ("nmae = 'A'".into(), 3, "unknown key `nmae`; the nearest valid key is `name`"),
        ("[Permissions]".into(), 3, "the nearest valid key is `permissions`"),
        (format!("{worker}limits = {{ feul = 1 }}"), 5, "the nearest valid key is `fuel`"),
        (format!("{worker}limits = {{ timeout = 5 }}"), 5, "with a unit"),
        (format!("{worker}limits = {{ memory = 'lots' }}"), 5, "like \"64MiB\""),
        (format!("{worker}mode = 'Pooled'"), 5, "`resident`, `pooled`, `fresh`"),
        (format!("{worker}instances = 0"), 5, "nonzero"),
        ("[workers.main]".into(), 3, "missing key `component`"),
        ("[workers.'a b']\ncomponent = 'payload/a'".into(), 3, "a name has"),
        ("[workers.main]\ncomponent = 'payload/../../a.wasm'".into(), 4, "no `.` or `..` part"),
        ("[workers.main]\ncomponent = '/a.wasm'".into(), 4, "begins with `payload/`"),
        ("[workers.main]\ncomponent = 'payload\\a.wasm'".into(), 4, "uses `/`"),
    ] {
        let rest: String = rest;
        let error = failed(read(&lab, format!("{HEAD}{rest}")), ErrorCode::PackageInvalid);
        assert_eq!(details(&error), json!({ "line": line }), "{error}");
        assert_says(error.message(), words);
    }
}

#[test]
fn other_mistakes_name_their_cause() {
    let lab = Lab::cold();
    for (text, words) in [
        ("id = 'A'\nversion = '1.0.0'".into(), "lower-case"),
        ("id = 'a'\nversion = '1.0'".into(), "three numbers"),
        (format!("{HEAD}api = 2\nnovelty = 1"), "written for api = 2"),
        (format!("{HEAD}[permissions]\nrequired = ['a']\noptional = ['a']"), "listed twice"),
        (format!("{HEAD}[workers.a]\ncomponent = 'payload/a'\ninstances = 2"), "mode = \"pooled\""),
        (format!("{HEAD}#{}", " ".repeat(256 << 10)), "the limit is 262144"),
    ] {
        let text: String = text;
        assert_says(failed(read(&lab, text), ErrorCode::PackageInvalid).message(), words);
    }
    assert_says(failed(read(&lab, b"\xff\xfei\0d\0"), ErrorCode::PackageInvalid).message(), "save it as UTF-8");
}

#[tokio::test]
async fn files_saved_on_windows_and_under_any_name_work() {
    let lab = Lab::new();
    let as_notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    lab.write("笔记 app/payload/Za\u{308}hler.WAT", as_notepad(&fs::read_to_string(wat("counter")).unwrap()));
    let manifest = format!("{HEAD}name = '笔记'\n[workers.main]\ncomponent = 'payload/Zähler.WAT'\n");
    let plugin = lab.host().await.load(lab.write("笔记 app/plugin.toml", as_notepad(&manifest))).await.unwrap();
    assert_eq!(plugin.manifest().name, "笔记");
    assert_eq!(ok(&plugin.connect(), "count", Value::Null).await, 1);
}

#[tokio::test]
async fn a_plugin_that_cannot_be_loaded_says_why() {
    let lab = Lab::new();
    let host = lab.host().await;
    let refusal =
        async |folder| failed(host.load(folder).await.map(drop), ErrorCode::PackageInvalid).message().to_owned();

    let misspelt = lab.plugin(&wat("counter"), "[permissions]\nrequired = ['storage.key']");
    assert_says(&refusal(misspelt).await, "the nearest is `storage.kv`");

    let linked = lab.plugin(&wat("counter"), "");
    fs::remove_file(linked.join("payload/main.wasm")).unwrap();
    assert_says(&refusal(linked.clone()).await, "payload/main.wasm does not exist");
    std::os::unix::fs::symlink(wat("counter"), linked.join("payload/main.wasm")).unwrap();
    assert_says(&refusal(linked).await, "is a link");

    if cfg!(target_os = "linux") {
        lab.write("cased/Plugin.TOML", HEAD);
        assert_says(&refusal(lab.path("cased")).await, "but Plugin.TOML does");
    }
}
