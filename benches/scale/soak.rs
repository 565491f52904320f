//! A million calls, a ninth of them hostile or cancelled. A wrong answer stops it.

use std::time::Duration;

use futures_util::future::join_all;
use witcell::{ErrorCode, Follow, Session};

use crate::rig::guests::repository;
use crate::size::kib;
use crate::{Bench, rig, row};

const CLIENTS: usize = 8;
const STAGES: usize = 10;
const CALLS: usize = 1_000_000 / STAGES / CLIENTS;

async fn good(session: &Session, number: usize) {
    let bytes = vec![number as u8; number % 3000];
    match number % 100 {
        1 => session.call("store").typed(((number % 700).to_string(), number.to_string())).await.result.unwrap(),
        2..40 => {
            let points = rig::points(number as u32 % 20);
            let output =
                session.call("points").json(serde_json::json!({ "points": points }).to_string().as_bytes()).await;
            assert_eq!(serde_json::from_slice::<Vec<rig::Point>>(&output.result.unwrap()).unwrap(), points);
        }
        40..50 => assert_eq!(session.call("call-host").typed::<_, (u32,)>((3_u32,)).await.result.unwrap().0, 48),
        _ => assert_eq!(session.call("echo").typed::<_, (Vec<u8>,)>((bytes.clone(),)).await.result.unwrap().0, bytes),
    }
}

async fn bad(session: &Session, number: usize) {
    let call = |operation| session.call(operation).request_id("bad");
    let (outcome, code) = match number % 8 {
        0 => (call("spin").fuel(300_000).json(b"").await, ErrorCode::FuelExhausted),
        1 => (call("pester_wasi").fuel(10_000).json(b"").await, ErrorCode::FuelExhausted),
        2 => (call("grow_then_trap").json(br#"{"by": 60000}"#).await, ErrorCode::MemoryExceeded),
        3 => (
            call(["trap", "recurse", "bad_pointer", "out_of_bounds"][number / 8 % 4]).json(b"").await,
            ErrorCode::Crashed,
        ),
        4 => (call("sleep_in_wasi").timeout(Duration::from_micros(200)).json(b"").await, ErrorCode::Timeout),
        5 => return drop(futures_util::FutureExt::now_or_never(call("spin").json(b""))),
        kind => {
            let cancel = async { (tokio::task::yield_now().await, session.cancel("bad")) };
            (tokio::join!(call(["spin", "wait_in_host"][kind % 2]).json(b""), cancel).0, ErrorCode::Cancelled)
        }
    };
    assert_eq!(outcome.result.unwrap_err().code(), code);
    // A success between keeps the worker from backing off.
    if code == ErrorCode::Crashed {
        session.call("count").json(b"").await.result.unwrap();
    }
}

/// The same for an async guest.
async fn bad_tasks(session: &Session, number: usize) {
    let (call, short) = (|operation| session.call(operation), Duration::from_micros(200));
    let (feed, _unread) = Follow::ITEMS.channel();
    let (outcome, code) = match number % 6 {
        0 => (call("yield").fuel(100).json(b"").await, ErrorCode::FuelExhausted),
        1 => (call("threads").memory(8 << 20).json(b"").await, ErrorCode::MemoryExceeded),
        2 => (call("deadlock").json(b"").await, ErrorCode::Crashed),
        3 => (call("silent").timeout(short).json(b"").await, ErrorCode::Timeout),
        4 => (call("flood").timeout(short).feed(feed).json(b"").await, ErrorCode::Timeout),
        _ => return assert_eq!(call("yield_after").json(b"").await.result.unwrap(), b"null"),
    };
    assert_eq!(outcome.result.unwrap_err().code(), code);
}

pub async fn soak(bench: &Bench) {
    let (host, mut clients) = (bench.builder().build().await.unwrap(), Vec::new());
    for client in 0..CLIENTS {
        let (tenant, mode) =
            (host.tenant(&(client % 3).to_string()).unwrap(), ["resident", "pooled", "fresh"][client % 3]);
        let plugin = rig::plugin(bench.folder.path(), &format!("p{client}"), &bench.guest, &format!("mode = '{mode}'"));
        let hostile = tenant.load(repository().join("tests/guests/wat/hostile.wat")).await.unwrap();
        let tasks = tenant.load(repository().join("tests/guests/wat/tasks.wat")).await.unwrap();
        clients.push((tenant.load(plugin).grant_all().await.unwrap(), hostile, tasks));
    }
    let (mut readings, began) = ([const { Vec::new() }; 3], std::time::Instant::now());
    for stage in 0..STAGES {
        let tasks = clients.iter().cloned().map(|(plugin, hostile, tasks)| {
            tokio::spawn(async move {
                for number in stage * CALLS..(stage + 1) * CALLS {
                    // Each has a session of its own, as over HTTP.
                    if number % 10 == 0 {
                        bad(&hostile.connect(), number / 10).await
                    } else if number % 100 == 55 {
                        bad_tasks(&tasks.connect(), number / 100).await
                    } else {
                        good(&plugin.connect(), number).await
                    }
                }
            })
        });
        join_all(tasks).await.into_iter().for_each(Result::unwrap);
        host.flush().await;
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().count();
        let tasks = tokio::runtime::Handle::current().metrics().num_alive_tasks();
        for (readings, reading) in readings.iter_mut().zip([kib("VmRSS:") as usize >> 10, descriptors, tasks]) {
            readings.push(reading.to_string());
        }
    }
    row("A million mixed calls", format!("{:.0} s, every answer right", began.elapsed().as_secs_f64()), "");
    for (what, readings) in ["Resident MiB", "Descriptors", "Tasks"].iter().zip(readings) {
        row(&format!("{what} after each 100,000"), readings.join(", "), "flat");
    }
}
