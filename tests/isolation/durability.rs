//! A host that is killed, or runs out of disk, in the middle of every kind of write.
//! Each test starts this program again to be that host: `cargo test --test e2e -- --ignored durability`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use witcell::{Bounds, Consent, Host, Package};

use crate::support::client::{Client, Door, chunk};
use crate::support::random::Random;
use crate::support::{Lab, mounts};

const FOLDER: &str = "WITCELL_TEST_VICTIM";

async fn open(folder: &Path) -> Host {
    let mut bounds = Bounds::default();
    bounds.instances = 8;
    Host::builder(folder.join("home")).cache(folder.join("cache")).bounds(bounds).build().await.unwrap()
}

fn package(folder: &Path, id: &str, number: u64) -> Package {
    let folder = folder.join(id);
    std::fs::create_dir_all(folder.join("payload")).unwrap();
    std::fs::write(folder.join("payload/data"), content(number)).unwrap();
    std::fs::write(folder.join("plugin.toml"), format!("id = '{id}'\nversion = '1.0.{number}'")).unwrap();
    Package::read(folder).unwrap()
}

fn content(number: u64) -> Vec<u8> {
    number.to_le_bytes().repeat(2000 + number as usize % 1000)
}

async fn prepare(lab: &Lab) {
    let (host, rest) = (open(&lab.path("")).await, "[permissions]\nrequired = ['storage.kv', 'storage.blob']");
    host.install(&Package::read(lab.door_plugin("door", rest)).unwrap(), Consent::default().all()).await.unwrap();
    host.install(&package(&lab.path(""), "upgraded", 0), Consent::default()).await.unwrap();
}

/// Makes the four kinds of write at once, each until it fails, and tells of every outcome.
async fn write(host: &Host, folder: &Path, first: u64, tell: impl Fn(&str, u64)) {
    let plugin = host.plugin("door").await.unwrap();
    let (worker, frames) =
        (Client::open(plugin.session(), Door::Imports).await, Client::open(plugin.session(), Door::Cbor).await);
    let values = async {
        for number in first.. {
            let write =
                json!({ "a": number, format!("pad {}", number % 50): "x".repeat(number as usize % 9000), "z": number });
            if worker.ask("batch", json!({ "write": write })).await["ok"] == true {
                tell("value", number)
            } else {
                return tell("refusal", number);
            }
        }
    };
    let uploads = async {
        for number in first.. {
            let upload =
                frames.ask("storage.blob_begin", json!({ "filename": number.to_string() })).await["result"].take();
            let mut is_whole = !upload.is_null();
            for part in content(number).chunks(10_000) {
                is_whole = is_whole && frames.ask("storage.blob_chunk", chunk(&upload, part)).await["ok"] == true;
            }
            if is_whole && frames.ask("storage.blob_commit", upload).await["ok"] == true {
                tell("blob", number)
            } else {
                return tell("refusal", number);
            }
        }
    };
    let put = async |kind| {
        for number in first.. {
            let put = match kind {
                "install" => host.install(&package(folder, &format!("new{number}"), number), Consent::default()).await,
                _ => host.upgrade(&package(folder, "upgraded", number), Consent::default()).await,
            };
            if put.is_ok() { tell(kind, number) } else { return tell("refusal", number) }
        }
    };
    tokio::join!(values, uploads, put("install"), put("upgrade"));
}

/// Checks the home folder against what was acknowledged, and then deletes the blobs and the new plugins.
async fn check(folder: &Path, acknowledged: &[(String, u64)]) {
    let host = open(folder).await;
    let client = Client::open(host.plugin("door").await.unwrap().session(), Door::Json).await;
    let get = async |key| client.ok("storage.get", json!({ "key": key })).await.as_u64();
    let version = async |id: &str| host.plugin(id).await.unwrap().manifest().version[4..].parse::<u64>().unwrap();
    let blobs = client.ok("storage.blob_list", json!({})).await.as_array().unwrap().clone();
    let number = |blob: &Value| blob["filename"].as_str().unwrap().parse::<u64>().unwrap();
    let (value, upgraded) = (get("a").await, version("upgraded").await);
    assert_eq!(value, get("z").await, "a batch is half written");
    for (kind, told) in acknowledged {
        let is_kept = match kind.as_str() {
            "refusal" => continue,
            "value" => value >= Some(*told),
            "blob" => blobs.iter().any(|blob| number(blob) == *told),
            "install" => version(&format!("new{told}")).await == *told,
            _ => upgraded >= *told,
        };
        assert!(is_kept, "the {kind} {told} is lost");
    }

    let db = rusqlite::Connection::open(folder.join("home/witcell.db")).unwrap();
    let count = |select: &str| db.query_row(select, [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let used = count("SELECT count(digest) FROM (SELECT digest FROM installations UNION SELECT digest FROM versions)");
    assert_eq!(count("SELECT count(*) FROM packages"), used);
    let (usage, kv) = (
        client.ok("storage.usage", Value::Null).await,
        count("SELECT coalesce(sum(length(key) + length(value)), 0) FROM kv"),
    );
    let bytes: usize = blobs.iter().map(|blob| content(number(blob)).len()).sum();
    assert_eq!([&usage["kv"]["used"], &usage["blob"]["used"]], [kv, bytes as i64]);
    for blob in &blobs {
        let file = folder.join("home/blobs").join(blob["blob_id"].as_str().unwrap());
        assert!(std::fs::read(file).unwrap() == content(number(blob)), "a blob is half written");
        client.ok("storage.blob_delete", json!({ "blob_id": blob["blob_id"] })).await;
    }
    let files = std::fs::read_dir(folder.join("home/blobs")).into_iter().flatten().flatten();
    assert_eq!(files.filter(|file| file.path().is_file()).count(), 0);
    for id in host.installations().await.unwrap().into_iter().map(|it| it.id).filter(|id| id.starts_with("new")) {
        assert_eq!(format!("new{}", version(&id).await), id);
        host.purge(&id).await.unwrap();
    }
}

fn again(command: &mut Command, folder: PathBuf) -> &mut Command {
    let test = std::thread::current().name().unwrap().to_owned();
    command.args(["--ignored", "--exact", "--nocapture", &test]).env(FOLDER, folder)
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn two_hundred_kills_lose_nothing_that_was_acknowledged() {
    if let Some(folder) = std::env::var_os(FOLDER).map(PathBuf::from) {
        let first = std::fs::read_to_string(folder.join("first")).unwrap().parse().unwrap();
        return write(&open(&folder).await, &folder, first, |kind, number| println!("\nacknowledged {kind} {number}"))
            .await;
    }
    let (lab, mut random, mut total) = (Lab::local(), Random(9), 0);
    prepare(&lab).await;
    for round in 1..=200 {
        lab.write("first", (round * 1001).to_string());
        let mut victim = again(&mut Command::new(std::env::current_exe().unwrap()), lab.path(""))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut told = BufReader::new(victim.stdout.take().unwrap()).lines().filter_map(|line| {
            let line = line.unwrap();
            let (kind, number) = line.strip_prefix("acknowledged ")?.split_once(' ')?;
            Some((kind.to_owned(), number.parse().unwrap()))
        });
        let mut acknowledged = Vec::from_iter(told.by_ref().take(1 + random.below(30)));
        std::thread::sleep(Duration::from_micros(random.below(5000) as u64));
        victim.kill().unwrap();
        assert_eq!(victim.wait().unwrap().code(), None, "it has ended by itself");
        acknowledged.extend(told);
        check(&lab.path(""), &acknowledged).await;
        total += acknowledged.len();
    }
    println!("{total} acknowledged writes");
}

#[tokio::test]
#[ignore = "needs the right to mount a file system"]
async fn a_full_disk_fails_writes_cleanly_and_loses_none() {
    if !mounts::are_private() {
        return;
    }
    let lab = Lab::cold();
    mounts::small_disk(&lab, "16m");
    prepare(&lab).await;
    let (mut random, mut total) = (Random(3), 0);
    for round in 1..=20 {
        let (host, acknowledged) = (open(&lab.path("")).await, std::cell::RefCell::new(Vec::new()));
        let filler = lab.home().join("filler");
        assert_eq!(std::fs::write(&filler, vec![1; 16 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
        let file = std::fs::File::options().write(true).open(&filler).unwrap();
        file.set_len(file.metadata().unwrap().len() - random.below(1 << 20) as u64).unwrap();
        let tell = |kind: &str, number| acknowledged.borrow_mut().push((kind.to_owned(), number));
        // Uploads and installs must run out of room. The others may find it in what they replace.
        let refusals = async || acknowledged.borrow().iter().filter(|(kind, _)| kind == "refusal").count() >= 2;
        let folder = lab.path("");
        tokio::select! {
            () = write(&host, &folder, round * 100_001, tell) => {}
            () = crate::support::eventually(refusals) => {}
        }
        drop(file);
        std::fs::remove_file(filler).unwrap();
        // The same host goes on once there is room, and gives back what its failed uploads have reserved.
        let client = Client::open(host.plugin("door").await.unwrap().session(), Door::Json).await;
        client.ok("storage.set", json!({ "key": "after", "value": round })).await;
        crate::support::eventually(async || {
            let blobs = client.ok("storage.blob_list", json!({})).await;
            let (sizes, files) = (
                blobs.as_array().unwrap().iter().flat_map(|blob| blob["size"].as_u64()),
                crate::blobs::blob_files(&lab),
            );
            client.blob_bytes().await == sizes.clone().sum::<u64>() && files == sizes.count()
        })
        .await;
        total += acknowledged.borrow().iter().filter(|(kind, _)| kind != "refusal").count();
        check(&lab.path(""), &acknowledged.take()).await;
    }
    println!("{total} acknowledged writes");
}
