//! Export and import. Beside the shared stores, the store in the middle is PostgreSQL.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use witcell::{Consent, Host, Package};

use crate::support::client::{Client, Door, chunk};
use crate::support::{Lab, run, unbase64};
use crate::workspace::Office;

const KEY: &str = "键\0\u{1}\u{2}";

async fn client(host: &Host, tenant: &str) -> Client {
    Client::open(host.tenant(tenant).unwrap().plugin("a").await.unwrap().session(), Door::Imports).await
}

/// Returns the id of a knowledge base.
async fn fill(lab: &Lab) -> Value {
    let office = Office::new(lab).await;
    let package =
        Package::read(lab.door_plugin("a", "[permissions]\nrequired = ['storage.kv', 'storage.blob']")).unwrap();
    for tenant in ["default", "其他"] {
        office.host.tenant(tenant).unwrap().install(&package, Consent::default().required()).await.unwrap();
        let client = client(&office.host, tenant).await;
        client.ok("storage.set", json!({ "key": KEY, "value": tenant })).await;
        client.ok("batch", json!({ "write": (0..700).map(|key| (key.to_string(), key)).collect::<Value>() })).await;
        client.put(tenant).await;
        client.put("").await;
        client.ok("put", json!({ "size": 11 << 20 })).await;
    }
    let base = office.create("knowledge.base", json!({ "name": "help" })).await;
    let upload = office.client.ok("storage.blob_begin", json!({ "filename": "a.md" })).await;
    office.client.ok("storage.blob_chunk", chunk(&upload, "# 退款\n\nOne.\n\n## Later\n\nTwo.")).await;
    let blob = office.client.ok("storage.blob_commit", upload).await;
    office.ok("knowledge.file.store", json!({ "kb_uuid": base, "file_id": blob["blob_id"] })).await;
    office.ok("skill.create", json!({ "data": { "name": "茶", "instructions": "Steep." } })).await;
    office.host.flush().await;
    base
}

/// With the rows of each table in order.
fn entries(path: &Path) -> BTreeMap<String, Vec<Vec<u8>>> {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
    let entry = |position| {
        let (mut entry, mut bytes) = (zip.by_index(position).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        let name = entry.name().unwrap().to_string();
        let is_table = name.starts_with("tables/");
        let mut lines =
            if is_table { bytes.split_inclusive(|byte| *byte == b'\n').map(Vec::from).collect() } else { vec![bytes] };
        lines.sort();
        (name, lines)
    };
    (0..zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap().len()).map(entry).collect()
}

#[tokio::test]
async fn everything_moves_to_another_store_and_back() {
    let labs = [Lab::local(), Lab::new(), Lab::local()];
    let (base, files) = (fill(&labs[0]).await, labs.each_ref().map(|lab| lab.path("export.zip")));
    let exported = run(labs[0].witcell().args(["export", "export.zip"]));
    crate::support::assert_says(
        exported.ok(),
        "blobs 7, installations 2, kv 1402, packages 1, passages 2, records 2, skill_files 1, spaces 3",
    );
    assert_eq!(std::fs::metadata(&files[0]).unwrap().permissions().mode() & 0o777, 0o600);
    for step in 1..3 {
        let imported = run(labs[step].witcell().arg("import").arg(&files[step - 1]));
        assert_eq!(imported.ok(), exported.ok().replace("Exported", "Imported"));
        run(labs[step].witcell().args(["export", "export.zip"])).ok();
        assert!(entries(&files[step]) == entries(&files[0]));

        let office = Office::new(&labs[step]).await;
        let client = client(&office.host, "其他").await;
        assert_eq!(client.ok("storage.get", json!({ "key": KEY })).await, "其他");
        let first = client.ok("storage.blob_list", json!({})).await[0]["blob_id"].take();
        assert_eq!(
            unbase64(&client.ok("read", json!({ "blob": first, "offset": 0, "length": 9 })).await),
            "其他".as_bytes()
        );
        let found = office.ok("knowledge.base.retrieve", json!({ "kb_uuid": base, "query": "退款" })).await;
        assert_eq!(found.as_array().unwrap().len(), 2);
        assert_eq!(office.ok("skill.get", json!({ "skill_name": "茶" })).await["instructions"], "Steep.");
        // A new space gets an id of its own.
        office.client.put("new").await;
    }
    run(labs[1].witcell().arg("import").arg(&files[0])).fails_saying("the store has data already");
    run(labs[0].witcell().args(["export", "export.zip"])).fails_saying("it exists already");
    run(labs[0].witcell().args(["export", "other.zip", "--role", "developer"])).fails_saying("needs a member who has");
}

#[tokio::test]
async fn an_archive_that_is_damaged_or_newer_is_refused_and_leaves_the_store_empty() {
    let lab = Lab::new();
    let space = ("tables/spaces.jsonl", "[1, \"t\", \"o\", 0]\n");
    let contents = |counts: Value| json!({ "format": 1, "counts": counts }).to_string();
    for (contents, files, words) in [
        (r#"{"format": 3}"#.into(), vec![], "it has format 3"),
        (contents(json!({ "spaces": 2 })), vec![space], "has 1 rows, not 2"),
        (
            contents(json!({ "spaces": 1, "kv": 1 })),
            vec![space, ("tables/kv.jsonl", "[1]\n")],
            "line 1 of tables/kv.jsonl",
        ),
        (
            contents(json!({ "spaces": 1, "kv": 1 })),
            vec![space, ("tables/kv.jsonl", "[2, \"k\", \"1\"]\n")],
            "the database failed",
        ),
        (
            contents(json!({ "blobs": 1 })),
            vec![("tables/blobs.jsonl", "[\"../x\", 1, 0, \"a/b\", null]\n")],
            "a blob's id",
        ),
        (contents(json!({})), vec![("skills/../x", "")], "leaves its folder"),
    ] {
        let mut zip = zip::ZipWriter::new(std::fs::File::create(lab.path("bad.zip")).unwrap());
        for (name, text) in files.into_iter().chain([("witcell-export.json", &*contents)]) {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        run(lab.witcell().args(["import", "bad.zip"])).fails_saying(words);
    }
    run(lab.witcell().arg("import").arg(lab.write("text", "PK"))).fails_saying("not a whole export");
    assert_eq!(run(lab.witcell().args(["export", "empty.zip"])).ok(), "Exported: nothing");
}
