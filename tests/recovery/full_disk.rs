//! A home on a disk of 12 MiB: `cargo test --test e2e -- --ignored full_disk`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::process::Command;

use serde_json::json;
use witcell::ErrorCode;

use super::{client, install};
use crate::serve::{OWNER, Served};
use crate::support::client::chunk;
use crate::support::{Lab, assert_says, eventually, mounts, run};

/// `None` outside the namespace in which the test has just run again.
fn small_lab() -> Option<Lab> {
    mounts::are_private().then(|| {
        let lab = Lab::cold();
        mounts::small_disk(&lab, "12m");
        lab
    })
}

fn fill(lab: &Lab, name: &str) {
    let mut file = fs::File::create(lab.home().join(name)).unwrap();
    assert_eq!(file.write_all(&vec![1; 12 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
}

#[tokio::test]
#[ignore = "needs the right to mount a file system"]
async fn an_upload_that_fills_the_disk_gives_its_room_back() {
    let Some(lab) = small_lab() else { return };
    let host = lab.host().await;
    install(&lab, &host).await;
    let (ann, bob) = (client(&host, "ann").await, client(&host, "bob").await);
    let upload = ann.ok("storage.blob_begin", json!({})).await;
    let (piece, mut taken) = (chunk(&upload, vec![7; 500_000]), 0);
    let refusal = loop {
        match ann.ask("storage.blob_chunk", piece.clone()).await {
            answer if answer["ok"] == true => taken += 1,
            answer => break answer,
        }
    };
    assert_eq!(refusal["error"]["code"], ErrorCode::RequestFailed.as_str(), "after {taken} pieces");
    assert_eq!(crate::blobs::blob_files(&lab), 0);
    bob.ok("storage.set", json!({ "key": "k", "value": 1 })).await;
    bob.put("room").await;
    eventually(async || ann.blob_bytes().await == 0).await;
    host.check_ready().await.unwrap();
}

#[tokio::test]
#[ignore = "needs the right to mount a file system"]
async fn a_full_home_is_read_exported_and_emptied_and_its_server_is_unhealthy() {
    let Some(lab) = small_lab() else { return };
    let host = lab.host().await;
    install(&lab, &host).await;
    let (ann, bob) = (client(&host, "ann").await, client(&host, "bob").await);
    bob.ok("storage.set", json!({ "key": "k", "value": "kept" })).await;
    for _ in 0..8 {
        ann.put(vec![7; 500_000]).await;
    }
    drop((ann, bob, host));
    eventually(async || !lab.home().join("witcell.db-wal").exists()).await;
    fill(&lab, "filler");

    assert_says(run(lab.witcell().args(["list", "--tenant", "bob"])).ok(), "notes");
    fill(&lab, "more");
    assert_says(run(lab.witcell().args(["export", "out.zip"])).ok(), "blobs 8, installations 2, kv 1");
    assert_says(&run(lab.witcell().arg("doctor")).stdout, "fault: the store:");
    let served = Served::start(lab, &[]);
    assert_eq!(served.raw("GET /healthz", "").await.status, 503);
    assert_eq!(served.ask(OWNER, "GET /v1/plugins", "").await.json(), json!([]));

    run(served.lab.witcell().args(["uninstall", "--purge", "notes", "--tenant", "ann"])).ok();
    assert_eq!(served.raw("GET /healthz", "").await.status, 200);
    let bob = client(&served.lab.host().await, "bob").await;
    assert_eq!(bob.ok("storage.get", json!({ "key": "k" })).await, "kept");
    bob.put("room").await;
}

#[tokio::test]
#[ignore = "needs the right to mount a file system"]
async fn a_read_only_home_is_read_and_exported_with_the_log_of_a_killed_host() {
    let Some(lab) = small_lab() else { return };
    let source = Lab::cold();
    let host = source.host().await;
    install(&source, &host).await;
    let bob = client(&host, "bob").await;
    bob.ok("storage.set", json!({ "key": "k", "value": "kept" })).await;
    bob.put("bytes").await;
    // What a host leaves that is killed now.
    run(Command::new("cp").arg("-a").arg(source.home().join(".")).arg(lab.home().join("."))).ok();
    fs::remove_file(lab.home().join("witcell.db-shm")).unwrap();
    run(Command::new("mount").args(["-o", "remount,ro"]).arg(lab.home())).ok();

    assert_says(run(lab.witcell().args(["export", "out.zip"])).ok(), "blobs 1, installations 2, kv 1");
    let bob = client(&lab.host().await, "bob").await;
    assert_eq!(bob.ok("storage.get", json!({ "key": "k" })).await, "kept");
    let refusal = bob.fails("storage.set", json!({ "key": "k", "value": 1 }), ErrorCode::RequestFailed).await;
    assert_says(refusal["message"].as_str().unwrap(), "can only be read");
}
