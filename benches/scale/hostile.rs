//! Calls and cancellations beside eight guests that never stop, on two threads.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use witcell::{CallState, ErrorCode, Executor, Host, Session};

use crate::rig::guests::repository;
use crate::{Bench, empty, rig, row};

const THREADS: NonZeroUsize = NonZeroUsize::new(2).unwrap();
const SAMPLES: usize = 200;

fn p99(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("{:.1} ms", times[times.len() * 99 / 100].as_secs_f64() * 1e3)
}

async fn guest(bench: &Bench, host: &Host, name: &str) -> Session {
    let component = repository().join(format!("tests/guests/wat/{name}.wat"));
    let plugin =
        rig::plugin(bench.folder.path(), name, &component, "limits = { fuel = 10_000_000_000_000, timeout = '1h' }");
    host.load(plugin).await.unwrap().connect()
}

fn start(
    session: &Session,
    operation: &'static str,
    id: &'static str,
) -> tokio::task::JoinHandle<(ErrorCode, Instant)> {
    let session = session.clone();
    tokio::spawn(async move {
        (session.call(operation).request_id(id).json(b"").await.result.unwrap_err().code(), Instant::now())
    })
}

async fn until(session: &Session, id: &str, state: CallState) {
    while session.status(id) != state {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// From another thread's `cancel` until the call has returned.
async fn cancelling(session: &Session, operation: &'static str, state: CallState) -> String {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let call = start(session, operation, "victim");
        until(session, "victim", state).await;
        tokio::time::sleep(Duration::from_millis(1)).await;
        let began = Instant::now();
        session.cancel("victim");
        let (code, ended) = call.await.unwrap();
        assert_eq!(code, ErrorCode::Cancelled);
        times.push(ended - began);
    }
    p99(times)
}

async fn beside(bench: &Bench, executor: Executor, operation: &'static str) {
    let builder = bench.builder().import("test:host/start", "rounds", |_, ()| async { (u64::MAX,) });
    let host = builder.executor(executor).build().await.unwrap();
    let (neighbour, victim) = (bench.session(&host, "a").await, guest(bench, &host, "hostile").await);
    let (slow, mut spinners) = (guest(bench, &host, "slow-start").await, Vec::new());
    empty(&neighbour, 1).await;
    for _ in 0..8 {
        spinners.push(guest(bench, &host, "hostile").await);
        start(&spinners[spinners.len() - 1], operation, "spin");
    }
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        tokio::time::sleep(Duration::from_millis(1)).await;
        // As a task, so that the wait for a thread counts.
        let (began, neighbour) = (Instant::now(), neighbour.clone());
        times.push(tokio::spawn(async move { (empty(&neighbour, 1).await, began.elapsed()).1 }).await.unwrap());
    }
    let setting = format!(
        "{}, {}",
        if executor == Executor::Inline { "inline" } else { "dedicated" },
        if operation == "spin" { "spinning" } else { "filling 64 MiB" }
    );
    row(&format!("A neighbour's empty call, p99: {setting}"), p99(times), "5 ms");
    let states = [
        cancelling(&spinners[0], "count", CallState::Queued).await,
        cancelling(&slow, "count", CallState::Running).await,
        cancelling(&victim, "spin", CallState::Running).await,
        cancelling(&victim, "sleep_in_wasi", CallState::Running).await,
        cancelling(&victim, "wait_in_host", CallState::Running).await,
    ];
    row(&format!("Cancel to return, p99: {setting}"), states.join(", "), "5 ms");
    spinners.iter().for_each(Session::close);
}

pub fn neighbours(bench: &Bench) {
    for operation in ["spin", "fill"] {
        for executor in [Executor::Inline, Executor::Dedicated(THREADS)] {
            let runtime =
                tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS.get()).enable_all().build().unwrap();
            runtime.block_on(beside(bench, executor, operation));
        }
    }
}
