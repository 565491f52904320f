//! Durable writes against bare SQLite, and blob reads against the file.

use std::io::Read;

use futures_util::future::join_all;
use witcell::Session;

use crate::{Bench, best_of, row};

const VALUE: &str = "a value of about fifty bytes, as a plugin would keep";

async fn write(session: &Session, times: usize) {
    for number in 0..times {
        session
            .call("store")
            .typed::<_, ()>((format!("key {}", number % 50), format!("{VALUE}{}", stamp())))
            .await
            .result
            .unwrap();
    }
}

/// So that every write changes its value.
fn stamp() -> u32 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_nanos() | 1 << 30
}

pub async fn values(bench: &Bench) {
    let db = rusqlite::Connection::open(bench.folder.path().join("bare.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE kv (key TEXT PRIMARY KEY, value TEXT)",
    )
    .unwrap();
    let mut put = db.prepare("INSERT INTO kv VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2").unwrap();
    let (host, mut sessions) = (bench.builder().build().await.unwrap(), Vec::new());
    for number in 0..64 {
        sessions.push(bench.session(&host, &format!("writer{number}")).await);
    }
    for (writers, each, target) in [(1, 256, "0.8x"), (64, 16, "5x")] {
        let bare = async || {
            for number in 0..writers * each {
                put.execute([format!("key {}", number % 50), format!("{VALUE}{}", stamp())]).unwrap();
            }
        };
        let ours = async || drop(join_all(sessions[..writers].iter().map(|session| write(session, each))).await);
        let [bare, ours] = best_of(15, bare, ours).await;
        let measured = format!(
            "{:.2}x ({:.0} a second, against {:.0})",
            bare / ours,
            (writers * each) as f64 / ours,
            (writers * each) as f64 / bare
        );
        row(&format!("Durable writes from {writers}, against bare SQLite"), measured, target);
    }
}

pub async fn blobs(bench: &Bench) {
    const SIZE: u32 = 32 << 20;
    const CHUNK: u32 = 1 << 20;
    let session = bench.session(&bench.builder().build().await.unwrap(), "reader").await;
    let (id,): (String,) = session.call("put-blob").typed((SIZE,)).await.result.unwrap();
    let (path, mut buffer) = (bench.folder.path().join("home/blobs").join(&id), vec![0; CHUNK as usize]);
    let file = async || {
        let mut file = std::fs::File::open(&path).unwrap();
        while file.read(&mut buffer).unwrap() > 0 {}
    };
    let guest = async || {
        assert_eq!(
            session.call("read-blob").typed::<_, (u64,)>((id.clone(), CHUNK)).await.result.unwrap().0,
            u64::from(SIZE)
        )
    };
    let [file, guest] = best_of(30, file, guest).await;
    let measured = format!("{:.2}x ({:.1} GB/s)", file / guest, f64::from(SIZE) / guest / 1e9);
    row("A blob read into a guest, against reading its file", measured, "0.5x");
}
