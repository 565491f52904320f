//! One tenant's call of 20 ms beside eight hostile calls of another, on two threads.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use witcell::{CallState, ErrorCode, Executor, Host, Session};

use crate::rig::guests::repository;
use crate::{Bench, rig, row, timed};

const THREADS: NonZeroUsize = NonZeroUsize::new(2).unwrap();
const CALLS: usize = 41;
const CANCELLATIONS: usize = 300;

/// What it does, its guest, its operation and its input. Spinning comes first, as the measure of the others.
fn attacks() -> [(&'static str, &'static str, &'static str, String); 8] {
    [
        ("spinning", "hostile", "spin", String::new()),
        ("filling 200 MiB", "heavy", "fill", String::new()),
        ("copying 200 MiB", "heavy", "copy", String::new()),
        ("touching 200 MiB of new pages", "heavy", "touch", String::new()),
        ("returning 30 million numbers", "heavy", "zeros", r#"{"count": 30000000}"#.into()),
        ("returning 60 MB of text", "heavy", "text", r#"{"size": 60000000}"#.into()),
        ("taking 10 million numbers", "heavy", "echo", format!(r#"{{"numbers": [{}0]}}"#, "0,".repeat(10_000_000))),
        ("calling the host", "hostile", "pester_host", String::new()),
    ]
}

async fn guest(bench: &Bench, host: &Host, name: &str, mode: &str) -> Session {
    let component = repository().join(format!("tests/guests/wat/{name}.wat"));
    let rest = format!("{mode}\nlimits = {{ fuel = 10_000_000_000_000, timeout = '1h' }}");
    host.load(rig::plugin(bench.folder.path(), name, &component, &rest)).await.unwrap().connect()
}

/// The median. Each is a task, so that the wait for a thread counts.
async fn burn(session: &Session, rounds: u32) -> Duration {
    let mut times = Vec::new();
    for _ in 0..CALLS {
        tokio::time::sleep(Duration::from_millis(5)).await;
        let session = session.clone();
        let call = async move { session.call("burn").typed::<_, ()>((rounds,)).await.result.unwrap() };
        times.push(timed(async { tokio::spawn(call).await.unwrap() }).await);
    }
    times.sort();
    times[CALLS / 2]
}

/// The p99 from `cancel` until the call has returned. The calls are taken in turn, at all ages up to 200 ms.
async fn cancelling(session: &Session, asked: &Mutex<Instant>, ended: &mut mpsc::Receiver<Duration>) -> Duration {
    let mut times = Vec::new();
    for sample in 0.. {
        let id = (sample % 8).to_string();
        tokio::time::sleep(Duration::from_millis(sample / 8 * 7 % 25)).await;
        *asked.lock() = Instant::now();
        // A call counts as queued while its input is decoded.
        let is_live = matches!(session.status(&id), CallState::Queued | CallState::Running);
        if is_live && session.cancel(&id) == CallState::Cancelled {
            times.push(ended.recv().await.unwrap());
        }
        if times.len() == CANCELLATIONS {
            break;
        }
    }
    times.sort();
    times[CANCELLATIONS * 99 / 100]
}

async fn beside(bench: &Bench, executor: Executor) {
    let host = bench.builder().executor(executor).build().await.unwrap();
    let (modest, hostile) = (guest(bench, &host, "hostile", "").await, host.tenant("hostile").unwrap());
    burn(&modest, 10_000_000).await; // The processor takes a moment to reach its speed.
    let rounds = (1e7 * 0.02 / burn(&modest, 10_000_000).await.as_secs_f64()) as u32;
    let (name, mut beside_spins) = (if executor == Executor::Inline { "inline" } else { "dedicated" }, None);
    for (attack, component, operation, input) in attacks() {
        let session = guest(bench, &hostile, component, "mode = 'fresh'\ninstances = 8").await;
        let (input, asked, (report, mut ended)) =
            (Arc::new(input), Arc::new(Mutex::new(Instant::now())), mpsc::channel(8));
        let mut attackers = tokio::task::JoinSet::new();
        for id in 0..8 {
            let (session, input, asked, report) = (session.clone(), input.clone(), asked.clone(), report.clone());
            attackers.spawn(async move {
                loop {
                    let outcome = session.call(operation).request_id(&id.to_string()).json(input.as_bytes()).await;
                    if let Err(error) = outcome.result {
                        assert_eq!(error.code(), ErrorCode::Cancelled, "{error}");
                        let took = asked.lock().elapsed();
                        report.send(took).await.unwrap();
                    }
                }
            });
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
        let call = burn(&modest, rounds).await.as_secs_f64();
        let cancel = cancelling(&session, &asked, &mut ended).await.as_secs_f64();
        let ratio = call / *beside_spins.get_or_insert(call);
        let measured = format!("{ratio:.1}x ({:.0} ms), {:.1} ms", call * 1e3, cancel * 1e3);
        row(&format!("Beside a tenant that is {attack}: {name}"), measured, "3x, 5 ms");
        attackers.shutdown().await;
    }
}

pub fn tenants(bench: &Bench) {
    for executor in [Executor::Dedicated(THREADS), Executor::Inline] {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(THREADS.get()).enable_all().build();
        runtime.unwrap().block_on(beside(bench, executor));
    }
}
