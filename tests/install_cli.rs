//! Packing, installing and managing plugins from the command line.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, assert_says, run};

const MANIFEST: &str = "[permissions]\nrequired = ['storage.kv']\noptional = ['net.fetch', 'storage.blob']\nhosts = ['a.example']\n\
                        [config]\nsize = { type = 'integer', default = 1 }\n[secrets]\nkey = { host = 'a.example', header = 'x-key' }";

fn witcell(lab: &Lab, line: &str) -> Ran {
    run(lab.witcell().args(line.split(' ')))
}

fn lab() -> Lab {
    let lab = Lab::new();
    fs::rename(lab.door_plugin("com.example.a", MANIFEST), lab.path("src")).unwrap();
    lab
}

fn listed(lab: &Lab, field: &str) -> Value {
    witcell(lab, "list --json").json()[0][field].take()
}

#[test]
fn a_plugin_is_packed_installed_used_and_removed() {
    let lab = lab();
    let signer = witcell(&lab, "keygen key.pem").ok().to_owned();
    assert_eq!(fs::metadata(lab.path("key.pem")).unwrap().permissions().mode() & 0o777, 0o600);
    witcell(&lab, "keygen key.pem").fails_saying("exists");
    let packed = witcell(&lab, "pack src --sign key.pem");
    let (digest, file) = packed.ok().split_once(' ').unwrap();
    assert_eq!(
        witcell(&lab, &format!("check {file}")).ok(),
        format!("com.example.a 1.0.0 is valid: {digest}, signed by {signer}")
    );

    lab.write("secret.txt", "s3cret\r\n");
    let installed = witcell(&lab, &format!("install {file} --yes --config size=3 --secret key=@secret.txt"));
    assert_says(installed.ok(), "granted: storage.kv\n");
    assert_says(&installed.stderr, "requires storage.kv: may keep small values");
    assert_eq!([listed(&lab, "config"), listed(&lab, "secrets")], [json!({ "size": 3 }), json!({ "key": true })]);
    if lab.shared.is_none() {
        assert_eq!(fs::metadata(lab.home().join("witcell.db")).unwrap().permissions().mode() & 0o777, 0o600);
    }
    fs::remove_file(lab.path(file)).unwrap();

    let ask = |method: &str| {
        witcell(
            &lab,
            &format!(r#"call com.example.a relay.run {{"method":"{method}","params":{{"key":"k","value":1}}}}"#),
        )
    };
    assert_eq!(ask("storage.set").json()["ok"], true);
    assert_says(ask("storage.blob_list").ok(), "`witcell grant com.example.a storage.blob`");
    witcell(&lab, "call com.example.a private --grant all").fails_saying("`witcell grant`");
    witcell(&lab, "call com.example.a private --tenant other").fails_saying("`witcell list`");

    witcell(&lab, "grant com.example.a storage.blob,net.fetch").ok();
    assert_eq!(listed(&lab, "grants"), json!(["host:a.example", "net.fetch", "storage.blob", "storage.kv"]));
    witcell(&lab, "revoke com.example.a net.fetch storage.blob").ok();
    assert_eq!(listed(&lab, "grants"), json!(["storage.kv"]));
    witcell(&lab, "disable com.example.a").ok();
    ask("storage.get").fails_saying("is disabled");
    witcell(&lab, "enable com.example.a").ok();

    witcell(&lab, "install src --yes").fails_saying("pass --upgrade");
    witcell(&lab, "install src --yes --upgrade").fails_saying("this package is unsigned");
    witcell(&lab, "uninstall com.example.a").ok();
    assert_eq!(witcell(&lab, "list --json").json(), json!([]));
    witcell(&lab, "pack src --sign key.pem -o again.witcell").ok();
    witcell(&lab, "install again.witcell --upgrade --grant storage.kv").ok();
    assert_eq!(
        [ask("storage.get").json()["result"].take(), listed(&lab, "secrets")],
        [json!(1), json!({ "key": false })]
    );
    witcell(&lab, "uninstall com.example.a --purge").ok();
    witcell(&lab, "install src --grant all").ok();
    assert_eq!(ask("storage.get").json()["result"], Value::Null);
    assert_eq!(witcell(&lab, "call again.witcell private").ok(), "1");
}

#[test]
fn consent_is_asked_for_unless_a_flag_gives_it() {
    let lab = lab();
    let answering = |answers: &str| {
        run(lab.witcell().args(["install", "src"]).stdin(File::open(lab.write("answers", answers)).unwrap()))
    };
    answering("").fails_saying("pass --yes");
    answering("n\n").fails_saying("nothing was changed");
    witcell(&lab, "install src --grant storage.blob").fails_saying("cannot work without storage.kv; pass --yes");
    assert_eq!(witcell(&lab, "list --json").json(), json!([]));

    let asked = answering("Y\r\nyes\nn\n\n");
    asked.ok();
    assert_says(&asked.stderr, "asks for host:a.example");
    assert_says(&asked.stderr, "takes the secret key, which is sent to https://a.example only");
    assert_eq!(listed(&lab, "grants"), json!(["host:a.example", "net.fetch", "storage.kv"]));
}

#[test]
fn the_shell_takes_its_files_from_flags() {
    let lab = Lab::new();
    let folder = lab.door_plugin("a", "[permissions]\noptional = ['files.dialog', 'ui.open_external']");
    let ask = |method: &str, params: Value, flags: &[&str]| {
        let input = json!({ "method": method, "params": params }).to_string();
        run(lab.witcell().arg("call").arg(&folder).args(["relay.run", &input, "--grant", "all"]).args(flags))
    };
    lab.write("in/笔记.md", "text");
    let open = |flags| ask("files.open_file", json!({ "extensions": ["md"] }), flags).json();
    assert_says(open(&[])["error"]["message"].as_str().unwrap(), "--open-file");
    let export = json!({ "blob": open(&["--open-file", "in/笔记.md"])["result"]["blob_id"], "suggested_filename": "../.out.md" });
    assert_eq!(ask("files.export_blob", export.clone(), &["--save-dir", "in"]).json()["result"]["saved"], true);
    assert_eq!(fs::read_to_string(lab.path("in/out.md")).unwrap(), "text");
    assert_says(ask("files.export_blob", export, &["--save-dir", "in"]).ok(), "is already in the folder");

    let link = |flags| ask("ui.open_external", json!({ "url": "https://example.com" }), flags);
    assert_eq!(link(&[]).json()["error"]["code"], "PLUGIN_EXTERNAL_OPEN_FAILED");
    assert_says(&link(&["--user-activated"]).stderr, "asks you to open https://example.com/");
}

#[tokio::test(flavor = "multi_thread")]
async fn fetching_from_loopback_takes_a_flag() {
    let (lab, server) = (Lab::new(), crate::support::server::Server::start().await);
    let folder = lab.door_plugin("a", "[permissions]\noptional = ['net.fetch']\nhosts = ['127.0.0.1']");
    let params =
        json!({ "service_id": "host.net_fetch", "method": "fetch", "params": { "url": server.url("bytes/1") } });
    let input = json!({ "method": "host.service.invoke", "params": params }).to_string();
    let fetch = |flags: &[&str]| run(lab.witcell().arg("call").arg(&folder).args(["relay.run", &input]).args(flags));
    assert_says(fetch(&[]).ok(), "`--grant net.fetch`");
    assert_says(fetch(&["--grant", "net.fetch"]).ok(), "`--allow-address ADDRESS`");
    assert_eq!(fetch(&["--grant", "net.fetch", "--allow-address", "127.0.0.0/8"]).json()["result"]["body"], "eA==");
}
