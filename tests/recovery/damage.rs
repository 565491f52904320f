//! Lost and damaged data: `doctor`, and what `export`, `import` and `install --upgrade` make of it.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use witcell::{ErrorCode, Quotas};

use super::{client, install};
use crate::support::{Lab, Ran, assert_says, failed, run};

/// The shared database, if there is one, and always a folder for blobs, so that their files can be damaged.
fn lab() -> Lab {
    let mut lab = Lab::new();
    let folder = lab.path("objects").display().to_string();
    lab.shared.iter_mut().for_each(|shared| std::sync::Arc::get_mut(shared).unwrap().blobs = folder.clone());
    lab
}

fn sql(lab: &Lab, statement: &str) {
    match &lab.shared {
        Some(shared) => drop(shared.sql(&format!("SET search_path = witcell; {statement}"))),
        None => rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap().execute_batch(statement).unwrap(),
    }
}

fn file(lab: &Lab, id: &str) -> PathBuf {
    match &lab.shared {
        Some(shared) => {
            lab.path("objects").join(shared.sql("SELECT value FROM witcell.settings WHERE name = 'vault'")).join(id)
        }
        None => lab.home().join("blobs").join(id),
    }
}

fn flip_a_bit_of_the_package(lab: &Lab) {
    let flipped = |mut bytes: Vec<u8>| {
        let name = bytes.windows(12).position(|window| window == b"payload/data").unwrap();
        bytes[name + 15] ^= 1;
        bytes
    };
    if let Some(shared) = &lab.shared {
        let path = file(lab, &shared.sql("SELECT id FROM witcell.packages"));
        return fs::write(&path, flipped(fs::read(&path).unwrap())).unwrap();
    }
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    let bytes = db.query_row("SELECT bytes FROM packages", [], |row| row.get(0)).unwrap();
    db.execute("UPDATE packages SET bytes = ?", [flipped(bytes)]).unwrap();
}

fn witcell(lab: &Lab, line: &str) -> Ran {
    run(lab.witcell().args(line.split(' ')))
}

#[track_caller]
fn doctor(lab: &Lab, flags: &str, status: i32) -> Vec<String> {
    let ran = witcell(lab, &format!("doctor{flags}"));
    assert_eq!(ran.status, status, "{}{}", ran.stdout, ran.stderr);
    ran.stdout.lines().filter(|line| !line.contains("of the database")).map(String::from).collect()
}

#[tokio::test]
async fn a_damaged_package_is_named_at_every_door_and_an_upgrade_mends_it() {
    let (lab, next) = (lab(), lab());
    let folder = install(&lab, &lab.host().await).await;
    assert_eq!(doctor(&lab, "", 0), ["No faults"]);
    flip_a_bit_of_the_package(&lab);
    let fault = |tenant| {
        format!("notes in the tenant {tenant}: its stored package is damaged; an upgrade to the same package mends it")
    };
    let lines = ["ann", "bob"].map(|tenant| format!("fault: {}", fault(tenant)));
    assert_eq!(doctor(&lab, " --repair", 1), [&lines[0], &lines[1], "Faults: 2, repaired: 0"]);

    for ran in [witcell(&lab, "export out.zip"), run(next.witcell().arg("import").arg(lab.path("out.zip")))] {
        assert_eq!(ran.status, 1);
        assert_says(&ran.stdout, "faults 2, installations 2");
        assert_says(&ran.stderr, &fault("bob"));
    }
    for lab in [&lab, &next] {
        let bob = lab.host().await.tenant("bob").unwrap();
        failed(bob.plugin("notes").await.map(drop), ErrorCode::PackageInvalid);
        run(lab.witcell().args(["install", "--upgrade", "--tenant", "ann"]).arg(&folder)).ok();
        assert_eq!(doctor(lab, "", 0), ["No faults"]);
        bob.plugin("notes").await.unwrap();
    }
}

#[tokio::test]
async fn a_lost_blob_is_named_and_blocks_nobodys_backup() {
    let (lab, next) = (lab(), Lab::new());
    let host = lab.host().await;
    install(&lab, &host).await;
    let (ann, bob) = (client(&host, "ann").await, client(&host, "bob").await);
    let [lost, short, whole] = [ann.put("lost").await, ann.put("short").await, bob.put("whole").await];
    let [lost, short, whole] = [&lost, &short, &whole].map(|blob| blob["blob_id"].as_str().unwrap());
    fs::remove_file(file(&lab, lost)).unwrap();
    fs::write(file(&lab, short), "sho").unwrap();

    let exported = witcell(&lab, "export out.zip");
    assert_eq!(exported.status, 1);
    assert_says(&exported.stdout, "blobs 1, faults 2");
    assert_says(
        &exported.stderr,
        &format!("notes in the tenant ann: its blob {lost} has lost its bytes, and is left out"),
    );
    assert_says(&exported.stderr, &format!("notes in the tenant ann: its blob {short} has 3 bytes, not 5"));
    run(next.witcell().arg("import").arg(lab.path("out.zip"))).ok();
    let moved = client(&next.host().await, "bob").await;
    assert_eq!(moved.ok("storage.blob_list", json!({})).await[0]["blob_id"], whole);

    let mut report = witcell(&lab, "doctor --repair --json").json();
    let faults = report["faults"].as_array_mut().unwrap();
    faults.sort_by_key(|fault| fault["repaired"] == false);
    let problem = format!("the bytes of its blob {lost} are missing");
    assert_eq!(faults[0], json!({ "tenant": "ann", "plugin_id": "notes", "problem": problem, "repaired": true }));
    assert_eq!((faults.len(), ann.blob_bytes().await), (2, json!(5)));
    fs::write(file(&lab, short), "short").unwrap();
    assert_eq!(doctor(&lab, "", 0), ["No faults"]);
}

#[tokio::test]
async fn a_repair_keeps_the_records_of_blobs_whose_disk_is_not_mounted() {
    let lab = Lab::local();
    let host = lab.host().await;
    install(&lab, &host).await;
    let ann = client(&host, "ann").await;
    ann.put("kept").await;
    fs::rename(lab.home().join("blobs"), lab.path("away")).unwrap();
    assert_says(&doctor(&lab, " --repair", 1)[0], "its folder `blobs` is missing or empty");
    assert_eq!(ann.blob_bytes().await, 4);
    fs::create_dir_all(lab.home().join("blobs/leases")).unwrap();
    assert_eq!(doctor(&lab, " --repair", 0)[1], "Faults: 1, repaired: 1");
}

#[tokio::test]
async fn wrong_counts_and_bytes_without_a_record_are_repaired() {
    let lab = lab();
    let host = lab.host().await;
    install(&lab, &host).await;
    let ann = client(&host, "ann").await;
    ann.ok("storage.set", json!({ "key": "k", "value": 123 })).await;
    ann.put("kept").await;
    sql(&lab, "UPDATE spaces SET kv_bytes = 999 WHERE tenant = 'ann'");
    let stray = "0123456789abcdef0123456789abcdef";
    fs::write(file(&lab, stray), "stray").unwrap();
    let faults = [
        "notes in the tenant ann: its values take 4 bytes, and are counted as 999".to_owned(),
        format!("the store: {stray} among the blobs has 5 bytes and no record"),
    ];
    let lines = |word, last: &str| Vec::from_iter(faults.iter().map(|it| format!("{word}: {it}")).chain([last.into()]));
    assert_eq!(doctor(&lab, "", 1), lines("fault", "Faults: 2"));
    assert_eq!(doctor(&lab, " --repair", 0), lines("repaired", "Faults: 2, repaired: 2"));
    assert_eq!((doctor(&lab, "", 0), file(&lab, stray).exists()), (vec!["No faults".into()], false));
    assert_eq!(ann.ok("storage.usage", Value::Null).await["kv"]["used"], 4);
    witcell(&lab, "doctor --role developer").fails_saying("needs a member who has");

    let mut quotas = Quotas::default();
    quotas.blob_total = 3;
    let faults = lab.builder().quotas(quotas).build().await.unwrap().check_store().await.unwrap().faults;
    let over = "notes in the tenant ann: it uses 4 of a `blob_total` of 3, so it can store nothing more";
    assert_eq!(Vec::from_iter(faults.iter().map(ToString::to_string)), [over]);
}

#[tokio::test]
async fn space_is_given_back_also_by_a_database_of_the_first_release() {
    let (new, old) = (Lab::local(), Lab::local());
    let archive = crate::support::guests::repository().join("tests/compatibility/0.1/home.tar.gz");
    run(old.command("tar").arg("-xzf").arg(archive).args(["--no-same-owner", "-C", "home"])).ok();
    for lab in [new, old] {
        let mut noise = vec![0; 8 << 20];
        getrandom::fill(&mut noise).unwrap();
        lab.write("big/payload/noise", noise);
        lab.write("big/plugin.toml", "id = 'big'\nversion = '1.0.0'");
        let mebibytes = || fs::metadata(lab.home().join("witcell.db")).unwrap().len() >> 20;
        witcell(&lab, "install big").ok();
        assert_eq!(mebibytes(), 8);
        witcell(&lab, "uninstall --purge big").ok();
        assert_eq!(doctor(&lab, " --repair", 0), ["No faults"]);
        assert_eq!(mebibytes(), 0);
    }
}

#[tokio::test]
async fn a_database_that_is_empty_missing_or_damaged_is_not_taken_for_a_new_one() {
    let lab = Lab::cold();
    let database = lab.home().join("witcell.db");
    lab.write("notes/plugin.toml", "id = 'notes'\nversion = '1.0.0'\n[permissions]\nrequired = ['storage.blob']");
    witcell(&lab, "install notes --grant all").ok();
    let mut damaged = fs::read(&database).unwrap();
    // Every host reads this table as it starts.
    let select = "SELECT rootpage FROM sqlite_schema WHERE name = 'accounts'";
    let page: u32 = rusqlite::Connection::open(&database).unwrap().query_row(select, [], |row| row.get(0)).unwrap();
    damaged[(page as usize - 1) * 4096..][..4096].fill(0xee);
    fs::write(&database, damaged).unwrap();
    assert_says(&doctor(&lab, " --repair", 1)[0], "fault: the store: the database is damaged");
    witcell(&lab, "install notes --upgrade --yes").fails_saying("the database failed");

    fs::write(&database, "").unwrap();
    for line in ["list", "doctor --repair", "export out.zip", "serve --port 0"] {
        witcell(&lab, line).fails_saying("it is empty, but `reserve` beside it shows that this folder has been used");
    }
    assert_eq!(fs::metadata(&database).unwrap().len(), 0);
    fs::remove_file(&database).unwrap();
    witcell(&lab, "list").fails_saying("it is missing, but `reserve` beside it");
    let blob = lab.write("home/blobs/0123456789abcdef0123456789abcdef", "bytes");
    witcell(&lab, "doctor --repair").fails_saying("it is missing, but `blobs` beside it");
    assert_eq!((blob.exists(), database.exists()), (true, false));
}
