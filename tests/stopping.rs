//! A call stops in every state, by every means, and nothing else notices.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::task::JoinHandle;
use witcell::{CallState, ErrorCode, Executor, Lifecycle, Outcome, Session, StopReason};

use crate::support::{Lab, call, failed, guests, ok, wat};

const ENDLESS: [&str; 7] =
    ["spin", "fill", "sleep_in_wasi", "wait_in_host", "pester_host", "pester_wasi", "pester_engine"];
const ONE_THREAD: Executor = Executor::Dedicated(NonZeroUsize::MIN);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Means {
    Deadline,
    Cancel,
    Close,
    Drop,
}

const MEANS: [Means; 4] = [Means::Deadline, Means::Cancel, Means::Close, Means::Drop];

/// A call that never ends by itself.
struct Victim {
    session: Session,
    means: Means,
    task: JoinHandle<Outcome<Value>>,
}

impl Victim {
    /// Returns once the call has got past `Unknown`, and a timer has fired beside it.
    async fn start(session: Session, operation: &'static str, means: Means) -> Self {
        let timeout = if means == Means::Deadline { Duration::from_millis(100) } else { Duration::MAX };
        let caller = session.clone();
        let task = tokio::spawn(async move {
            caller.call(operation).request_id("victim").timeout(timeout).value(&Value::Null).await
        });
        while session.status("victim") == CallState::Unknown {
            tokio::task::yield_now().await;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
        Self { session, means, task }
    }

    async fn reach(&self, state: CallState) {
        while self.means != Means::Deadline && self.session.status("victim") != state {
            tokio::task::yield_now().await;
        }
    }

    async fn stop(self) {
        let (code, state) = match self.means {
            Means::Deadline => (ErrorCode::Timeout, CallState::Failed),
            _ => (ErrorCode::Cancelled, CallState::Cancelled),
        };
        match self.means {
            Means::Deadline => {}
            Means::Cancel => assert_eq!(self.session.cancel("victim"), CallState::Cancelled),
            Means::Close => self.session.close(),
            Means::Drop => self.task.abort(),
        }
        match self.task.await {
            Ok(outcome) => drop(failed(outcome.result, code)),
            Err(aborted) => assert!(aborted.is_cancelled()),
        }
        assert_eq!(self.session.status("victim"), state);
    }
}

async fn stops_in_every_state(executor: Executor) {
    let lab = Lab::new();
    let rounds = Arc::new(AtomicU64::new(1));
    let told = rounds.clone();
    let start = move |_, ()| std::future::ready((told.load(Ordering::SeqCst),));
    let host = lab
        .builder()
        .executor(executor)
        .override_limits(Some(u64::MAX), None, None)
        .import("test:host/start", "rounds", start)
        .build()
        .await
        .unwrap();
    let neighbour = host.load(wat("counter")).await.unwrap().connect();
    let hostile = host.load(wat("hostile")).await.unwrap();
    let (tasks, flow) = (host.load(wat("tasks")).await.unwrap(), host.load(guests::rust("flow")).await.unwrap());
    let endless = ENDLESS.map(|operation| (&hostile, operation));
    let endless = [&endless[..], &[(&tasks, "yield"), (&tasks, "spin"), (&tasks, "silent"), (&flow, "sleep")]].concat();
    let mut neighbour_calls = 0;

    for means in MEANS {
        for &(hostile, operation) in &endless {
            let victim = Victim::start(hostile.connect(), operation, means).await;
            victim.reach(CallState::Running).await;
            neighbour_calls += 1;
            assert_eq!(ok(&neighbour, "count", Value::Null).await, neighbour_calls);
            victim.stop().await;
            assert_eq!(ok(&hostile.connect(), "count", Value::Null).await, 1, "{operation} {means:?}");
        }

        rounds.store(u64::MAX, Ordering::SeqCst);
        let starter = host.load(wat("slow-start")).await.unwrap();
        let victim = Victim::start(starter.connect(), "count", means).await;
        victim.reach(CallState::Running).await;
        victim.stop().await;
        rounds.store(1, Ordering::SeqCst);
        assert_eq!(ok(&starter.connect(), "count", Value::Null).await, 1);

        let ahead = Victim::start(hostile.connect(), "spin", Means::Cancel).await;
        let lifecycle = hostile.lifecycle();
        ahead.reach(CallState::Running).await;
        let queued = Victim::start(hostile.connect(), "count", means).await;
        queued.reach(CallState::Queued).await;
        queued.stop().await;
        assert_eq!((ahead.session.status("victim"), lifecycle.len()), (CallState::Running, 0));
        ahead.stop().await;
    }
}

#[tokio::test(flavor = "current_thread")]
async fn on_a_current_thread_runtime() {
    stops_in_every_state(Executor::Inline).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_a_multi_thread_runtime() {
    stops_in_every_state(Executor::Inline).await;
}

#[tokio::test]
async fn on_a_dedicated_thread() {
    stops_in_every_state(ONE_THREAD).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn with_more_spinning_guests_than_threads() {
    for executor in [Executor::Inline, ONE_THREAD] {
        let lab = Lab::new();
        let host = lab.builder().executor(executor).override_limits(Some(u64::MAX), None, None).build().await.unwrap();
        let pooled = lab.plugin(&wat("hostile"), "mode = 'pooled'\ninstances = 15");
        let hostile = host.load(pooled).await.unwrap();
        let mut victims = Vec::new();
        for operation in ENDLESS.into_iter().chain(ENDLESS) {
            victims.push(Victim::start(hostile.connect(), operation, Means::Cancel).await);
        }
        let neighbour = host.load(wat("counter")).await.unwrap().connect();
        assert_eq!(tokio::spawn(async move { ok(&neighbour, "count", Value::Null).await }).await.unwrap(), 1);
        Victim::start(hostile.connect(), "spin", Means::Deadline).await.stop().await;
        for victim in victims {
            victim.reach(CallState::Running).await;
            victim.stop().await;
        }
    }
}

#[tokio::test]
async fn stopping_is_no_crash_and_keeps_the_receipt() {
    let lab = Lab::new();
    let plugin = lab.load(&wat("hostile"), "").await;
    let (session, mut lifecycle) = (plugin.connect(), plugin.lifecycle());
    for _ in 0..6 {
        let running = session.call("spin").request_id("r").value(&Value::Null);
        let (outcome, _) = tokio::join!(biased; running, async { session.cancel("r") });
        failed(outcome.result, ErrorCode::Cancelled);
        assert!(outcome.receipt.cold && outcome.receipt.fuel > 0 && outcome.receipt.peak_memory == 1 << 20);
        assert_eq!(lifecycle.try_recv().unwrap().change, Lifecycle::Started);
        assert_eq!(lifecycle.try_recv().unwrap().change, Lifecycle::Stopped { reason: StopReason::Cancelled });
    }
    session.close();
    failed(call(&session, "count", Value::Null).await.result, ErrorCode::SessionExpired);
}
