//! Encrypted secrets.

use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Host, HostBuilder, Keys, LangBot, Package};

use crate::support::client::{Client, Door};
use crate::support::{Lab, assert_says, failed, run, unbase64};

const SECRET: &str = "the-plugins-secret";
const CREDENTIAL: &str = "langbots-api-key";

fn key(digit: char) -> String {
    digit.to_string().repeat(64)
}

/// Its fetches are answered with the header that the secret goes in.
fn builder(lab: &Lab, keys: &[char]) -> HostBuilder {
    let builder = lab
        .builder()
        .answer_fetches(async |request| Ok(http::Response::new(vec![u8::from(request.headers()["x-key"] == SECRET)])));
    let text = Vec::from_iter(keys.iter().map(|digit| key(*digit))).join("\r\n");
    if keys.is_empty() { builder } else { builder.keys(Keys::parse(&format!("\u{feff}{text}\n")).unwrap()) }
}

async fn install(lab: &Lab, host: &Host, id: &str) -> witcell::Result<witcell::Installation> {
    let rest = "[permissions]\nrequired = ['net.fetch']\nhosts = ['api.example']\n[secrets]\nkey = { host = 'api.example', header = 'x-key' }";
    host.install(&Package::read(lab.door_plugin(id, rest)).unwrap(), Consent::default().all().secret("key", SECRET))
        .await
}

async fn assert_works(host: &Host) {
    let client = Client::open(host.plugin("a").await.unwrap().session(), Door::Imports).await;
    let request =
        json!({ "service_id": "host.net_fetch", "method": "fetch", "params": { "url": "https://api.example/" } });
    assert_eq!(unbase64(&client.ok("services.invoke", request).await["body"]), [1]);
    assert!(host.workspace_operations().await.unwrap().iter().any(|operation| operation.backend == "langbot"));
}

/// Whether an export, or SQLite's files, have either secret in the clear.
async fn shows_secrets(lab: &Lab, host: &Host, export: &Path) -> bool {
    host.export(export).await.unwrap();
    let (mut zip, mut bytes) = (zip::ZipArchive::new(std::fs::File::open(export).unwrap()).unwrap(), Vec::new());
    (0..zip.len()).for_each(|at| drop(zip.by_index(at).unwrap().read_to_end(&mut bytes)));
    bytes.extend(["witcell.db", "witcell.db-wal"].iter().flat_map(|file| run_cat(lab, file)));
    let text = String::from_utf8_lossy(&bytes);
    text.contains(SECRET) || text.contains(CREDENTIAL)
}

/// In another process, since closing the file here would drop SQLite's locks.
fn run_cat(lab: &Lab, file: &str) -> Vec<u8> {
    lab.command("cat").arg(lab.home().join(file)).output().unwrap().stdout
}

#[tokio::test]
async fn a_key_converts_a_store_and_can_be_replaced_and_a_wrong_one_loses_nothing() {
    let lab = Lab::new();
    let plain = builder(&lab, &[]).build().await.unwrap();
    install(&lab, &plain, "a").await.unwrap();
    plain.set_langbot(Some(LangBot::new("http://langbot.invalid").api_key(CREDENTIAL))).await.unwrap();
    assert!(shows_secrets(&lab, &plain, &lab.path("plain.zip")).await);

    let host = builder(&lab, &['1']).build().await.unwrap();
    install(&lab, &host, "b").await.unwrap();
    assert!(!shows_secrets(&lab, &host, &lab.path("first.zip")).await);
    assert_works(&host).await;
    for refusal in
        [plain.plugin("a").await.map(drop), install(&lab, &plain, "c").await.map(drop), plain.check_keys().await]
    {
        assert_says(failed(refusal, ErrorCode::RequestFailed).message(), "and no key was given");
    }
    assert_says(
        failed(builder(&lab, &['2']).build().await.map(drop), ErrorCode::RequestFailed).message(),
        "and the given one is",
    );
    failed(host.set_keys(Keys::parse(&key('2')).unwrap()).await, ErrorCode::RequestFailed);
    assert_works(&host).await;

    let session = host.plugin("a").await.unwrap().connect();
    host.set_keys(Keys::parse(&format!("{},{}", key('2'), key('1'))).unwrap()).await.unwrap();
    assert!(!session.is_closed());
    assert_works(&builder(&lab, &['2']).build().await.unwrap()).await;
    failed(builder(&lab, &['1']).build().await.map(drop), ErrorCode::RequestFailed);

    // An import encrypts what is plain, and what it cannot read waits for its key.
    for (file, given, right) in [("plain.zip", &['3'][..], '3'), ("first.zip", &['3'], '1'), ("first.zip", &[], '1')] {
        let restored = Lab::new();
        builder(&restored, given).build().await.unwrap().import(lab.path(file)).await.unwrap();
        failed(builder(&restored, &['4']).build().await.map(drop), ErrorCode::RequestFailed);
        let host = builder(&restored, &[right]).build().await.unwrap();
        assert_works(&host).await;
        assert!(!shows_secrets(&restored, &host, &restored.path("out.zip")).await, "{file}");
    }
}

#[tokio::test]
async fn an_encrypted_secret_cannot_be_moved_to_another_installation() {
    let lab = Lab::local();
    let host = builder(&lab, &['1']).build().await.unwrap();
    for id in ["a", "b"] {
        install(&lab, &host, id).await.unwrap();
    }
    let copy = "UPDATE installations SET record = json_set(record, '$.access.secrets',
                    json((SELECT record -> '$.access.secrets' FROM installations WHERE id = 'b'))) WHERE id = 'a'";
    rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap().execute(copy, []).unwrap();
    assert_says(
        failed(host.plugin("a").await.map(drop), ErrorCode::RequestFailed).message(),
        "was stored for something else",
    );
}

#[tokio::test]
async fn commands_take_the_key_from_a_file_or_a_variable_and_a_lost_one_can_be_replaced() {
    let lab = Lab::new();
    install(&lab, &builder(&lab, &['1']).build().await.unwrap(), "a").await.unwrap();
    let count = ["call", "a", "count"];
    assert_eq!(run(lab.witcell().args(count).env("WITCELL_KEY", key('1'))).ok(), "1");
    assert_eq!(run(lab.witcell().args(count).arg("--key-file").arg(lab.write("key", key('1')))).ok(), "1");
    run(lab.witcell().args(count)).fails_saying("no key was given");
    run(lab.witcell().args(["serve", "--port", "0"])).fails_saying("give the key with --key-file");
    let malformed = run(lab.witcell().arg("list").env("WITCELL_KEY", "hunter2"));
    malformed.fails_saying("key 1 does not have 64 hexadecimal digits");
    assert!(!malformed.stderr.contains("hunter2"));

    run(lab.witcell().args(["uninstall", "a"])).ok();
    assert_eq!(
        run(lab.witcell().args(["list", "--json"]).env("WITCELL_KEY", key('2'))).json(),
        Value::Array(Vec::new())
    );
}
