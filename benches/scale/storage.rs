//! Values against the bare database, and blob reads against the file.

#[path = "../../tests/support/stores.rs"]
#[expect(dead_code)]
mod stores;

use std::io::Read;

use futures_util::future::join_all;
use witcell::{Host, Session};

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

fn bare_sqlite(bench: &Bench) -> rusqlite::Connection {
    let db = rusqlite::Connection::open(bench.folder.path().join("bare.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE kv (key TEXT PRIMARY KEY, value TEXT)",
    )
    .unwrap();
    db
}

async fn writers(bench: &Bench, host: &Host) -> Vec<Session> {
    let mut sessions = Vec::new();
    for number in 0..64 {
        sessions.push(bench.session(host, &format!("writer{number}")).await);
    }
    sessions
}

fn rates(writes: usize, ours: f64, bare: f64) -> String {
    format!("{:.2}x ({:.0} a second, against {:.0})", bare / ours, writes as f64 / ours, writes as f64 / bare)
}

pub async fn values(bench: &Bench) {
    let (db, sessions) = (bare_sqlite(bench), writers(bench, &bench.builder().build().await.unwrap()).await);
    let mut put = db.prepare("INSERT INTO kv VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2").unwrap();
    for (writers, each, target) in [(1, 256, "0.8x"), (64, 16, "5x")] {
        let bare = async || {
            for number in 0..writers * each {
                put.execute([format!("key {}", number % 50), format!("{VALUE}{}", stamp())]).unwrap();
            }
        };
        let ours = async || drop(join_all(sessions[..writers].iter().map(|session| write(session, each))).await);
        let [bare, ours] = best_of(15, bare, ours).await;
        let measured = rates(writers * each, ours, bare);
        row(&format!("Durable writes from {writers}, against bare SQLite"), measured, target);
    }
}

pub async fn reads(bench: &Bench) {
    const COUNT: usize = 2000;
    let (db, keys) = (bare_sqlite(bench), Vec::from_iter((0..50).map(|number| format!("key {number}"))));
    let session = bench.session(&bench.builder().build().await.unwrap(), "reader").await;
    for key in &keys {
        db.execute("INSERT INTO kv VALUES (?, ?)", [key, VALUE]).unwrap();
        session.call("store").typed::<_, ()>((key.clone(), VALUE)).await.result.unwrap();
    }
    let mut get = db.prepare("SELECT value FROM kv WHERE key = ?").unwrap();
    let bare = async || {
        for key in keys.iter().cycle().take(COUNT) {
            assert_eq!(get.query_row([key], |row| row.get::<_, String>(0)).unwrap().len(), VALUE.len());
        }
    };
    let ours = async || {
        for key in keys.iter().cycle().take(COUNT) {
            let (length,): (u32,) = session.call("load").typed((key.clone(),)).await.result.unwrap();
            assert_eq!(length as usize, VALUE.len());
        }
    };
    let [bare, ours] = best_of(100, bare, ours).await.map(|time| time * 1e6 / COUNT as f64);
    let measured = format!("{:.2}x its time ({ours:.2} µs, against {bare:.2})", ours / bare);
    row("A call with one `storage.get`, against a prepared read by bare SQLite", measured, "2x");
}

/// It runs under `tests/cluster/with-services`.
pub async fn postgres(bench: &Bench) {
    const EACH: usize = 16;
    const PUT: &str = "INSERT INTO bare VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2";
    let stores = stores::Stores::new();
    stores.sql("CREATE TABLE bare (key text PRIMARY KEY, value text)");
    let host = bench.builder().store(&stores.store).blobs(&stores.blobs).build().await.unwrap();
    let (sessions, mut clients) = (writers(bench, &host).await, Vec::new());
    for _ in &sessions {
        let (client, connection) = tokio_postgres::connect(&stores.store, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        clients.push((client.prepare(PUT).await.unwrap(), client));
    }
    for (connections, peer, target) in [(1, "one commit for each write", "5x"), (64, "64 bare connections", "")] {
        let put = async |(writer, (put, client)): (usize, &(_, tokio_postgres::Client))| {
            for number in 0..64 * EACH / connections {
                let (key, value) = (format!("key {writer} {}", number % 50), format!("{VALUE}{}", stamp()));
                client.execute(put, &[&key, &value]).await.unwrap();
            }
        };
        let bare = async || drop(join_all(clients[..connections].iter().enumerate().map(&put)).await);
        let ours = async || drop(join_all(sessions.iter().map(|session| write(session, EACH))).await);
        let [bare, ours] = best_of(15, bare, ours).await;
        row(&format!("Durable writes from 64 on PostgreSQL, against {peer}"), rates(64 * EACH, ours, bare), target);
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
