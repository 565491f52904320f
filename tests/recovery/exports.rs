//! Exports that run beside other work, and are interrupted. A blob whose file is a named pipe keeps one waiting.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Package, Quotas};

use super::{client, install};
use crate::support::client::{Client, chunk};
use crate::support::{Lab, assert_says, run};

fn file(lab: &Lab, blob: &Value) -> PathBuf {
    lab.home().join("blobs").join(blob["blob_id"].as_str().unwrap())
}

/// Returns an export that has begun to read `blob`, and the pipe through which it gets the bytes.
fn waiting_export(lab: &Lab, blob: &Value, name: &str) -> (Child, fs::File) {
    let path = file(lab, blob);
    let bytes = fs::read(&path).unwrap();
    fs::remove_file(&path).unwrap();
    run(lab.command("mkfifo").arg(&path)).ok();
    let export = lab.witcell().args(["export", name]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pipe = fs::File::options().write(true).open(&path).unwrap();
    fs::remove_file(&path).unwrap();
    fs::write(path, bytes).unwrap();
    (export, pipe)
}

/// Returns whether its bytes have gone at once.
async fn put_and_delete(lab: &Lab, client: &Client, bytes: &str) -> bool {
    let blob = client.put(bytes).await;
    client.ok("storage.blob_delete", json!({ "blob_id": blob["blob_id"] })).await;
    !file(lab, &blob).exists()
}

#[tokio::test]
async fn an_export_that_is_interrupted_or_killed_holds_nothing() {
    let lab = Lab::local();
    let host = lab.host().await;
    install(&lab, &host).await;
    let ann = client(&host, "ann").await;
    let blob = ann.put("slow").await;
    let drafts = || {
        let names = fs::read_dir(lab.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.contains("out.zip")).count()
    };
    for (signal, drafts_left) in [("-INT", 0), ("-TERM", 0), ("-KILL", 1)] {
        let (export, _pipe) = waiting_export(&lab, &blob, "out.zip");
        assert_eq!((put_and_delete(&lab, &ann, "held").await, drafts()), (false, 1));
        run(lab.command("kill").args([signal, &export.id().to_string()])).ok();
        let ended = export.wait_with_output().unwrap();
        assert_eq!((ended.status.success(), drafts()), (false, drafts_left), "{signal}");
        assert!(put_and_delete(&lab, &ann, "free").await, "{signal}");
    }
    host.repair_store().await.unwrap();
    assert_eq!(crate::blobs::blob_files(&lab), 1);
}

#[tokio::test]
async fn each_of_two_exports_has_its_own_hold_and_what_they_hold_is_capped() {
    let (lab, mut quotas) = (Lab::local(), Quotas::default());
    quotas.blob_total = 100;
    let host = lab.builder().quotas(quotas).build().await.unwrap();
    install(&lab, &host).await;
    let (ann, bob) = (client(&host, "ann").await, client(&host, "bob").await);
    let (slow, deleted) = (ann.put("slow").await, ann.put("x".repeat(60)).await);
    let (first, mut pipe) = waiting_export(&lab, &slow, "first.zip");
    assert_says(run(lab.witcell().args(["export", "second.zip"])).ok(), "blobs 2");
    ann.ok("storage.blob_delete", json!({ "blob_id": deleted["blob_id"] })).await;
    assert!(!put_and_delete(&lab, &ann, &"y".repeat(60)).await);

    let upload = ann.ok("storage.blob_begin", json!({})).await;
    let refusal = ann.fails("storage.blob_chunk", chunk(&upload, "z"), ErrorCode::BlobTotalQuotaExceeded).await;
    assert_eq!(refusal["retryable"], true);
    // Purging is no way around that.
    bob.put("b".repeat(100)).await;
    host.tenant("bob").unwrap().purge("notes").await.unwrap();
    let package = Package::read(lab.path("notes")).unwrap();
    host.tenant("bob").unwrap().install(&package, Consent::default().required()).await.unwrap();
    let bob = client(&host, "bob").await;
    let upload = bob.ok("storage.blob_begin", json!({})).await;
    bob.fails("storage.blob_chunk", chunk(&upload, "z"), ErrorCode::BlobTotalQuotaExceeded).await;

    pipe.write_all(b"slow").unwrap();
    drop(pipe);
    let ended = first.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(0), "{}", String::from_utf8_lossy(&ended.stderr));
    assert_says(std::str::from_utf8(&ended.stdout).unwrap(), "blobs 2");
    ann.put("again").await;
    assert!(!file(&lab, &deleted).exists());
}
