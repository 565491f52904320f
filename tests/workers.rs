//! Modes, the queue, call states and the pool.

use std::pin::{Pin, pin};

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{CallState, ErrorCode, Executor, Lifecycle, Outcome, Plugin, Session, StopReason};

use crate::support::{Lab, call, failed, ok, wat};

type Pending<'a> = Pin<Box<dyn Future<Output = Outcome<Value>> + 'a>>;

/// Starts a call that is known by `id`, and checks the state that it stays in.
#[track_caller]
fn hold<'a>(session: &'a Session, operation: &'a str, id: &'a str, state: CallState) -> Pending<'a> {
    let mut pending: Pending<'a> = Box::pin(session.call(operation).request_id(id).value(&Value::Null));
    assert!(pending.as_mut().now_or_never().is_none());
    assert_eq!(session.status(id), state);
    pending
}

async fn count(session: &Session) -> Value {
    ok(session, "count", Value::Null).await
}

fn changes(lifecycle: &mut tokio::sync::broadcast::Receiver<witcell::LifecycleEvent>) -> Vec<Lifecycle> {
    std::iter::from_fn(|| lifecycle.try_recv().ok()).map(|event| event.change).collect()
}

#[tokio::test]
async fn a_resident_worker_keeps_its_memory_and_the_order_of_calls() {
    for executor in [Executor::Inline, Executor::Dedicated(2.try_into().unwrap())] {
        let lab = Lab::new();
        let plugin = lab.builder().executor(executor).build().await.unwrap().load(wat("hostile")).await.unwrap();
        let session = plugin.connect();
        let (slow, counts) = tokio::join!(
            biased;
            call(&session, "burn", json!({ "rounds": 1_000_000 })),
            join_all((0..300).map(|_| count(&session))),
        );
        slow.result.unwrap();
        assert_eq!(counts, (1..=300).map(Value::from).collect::<Vec<_>>());
        assert_eq!(count(&plugin.connect()).await, 301);
    }
}

#[tokio::test]
async fn a_pooled_worker_runs_up_to_its_instances_and_reuses_them() {
    let lab = Lab::new();
    let session = lab.load(&wat("hostile"), "mode = 'pooled'\ninstances = 2").await.connect();
    let first = hold(&session, "wait_in_host", "first", CallState::Running);
    assert_eq!([count(&session).await, count(&session).await], [1, 2]);
    let _second = hold(&session, "wait_in_host", "second", CallState::Running);
    let third = hold(&session, "count", "third", CallState::Queued);
    drop(first);
    let third = third.await;
    assert_eq!((third.result.unwrap(), third.receipt.cold), (json!(1), true));
    assert!((1..=third.receipt.wall_us).contains(&third.receipt.queue_us));
}

#[tokio::test]
async fn a_fresh_worker_starts_an_instance_for_every_call() {
    let lab = Lab::new();
    let plugin = lab.load(&wat("counter"), "mode = 'fresh'").await;
    let (session, mut lifecycle) = (plugin.connect(), plugin.lifecycle());
    assert_eq!([count(&session).await, count(&session).await], [1, 1]);
    let event = serde_json::to_value(lifecycle.try_recv().unwrap()).unwrap();
    assert_eq!(event, json!({ "worker_id": "main", "state": "started" }));
    let finished = Lifecycle::Stopped { reason: StopReason::Finished };
    assert_eq!(changes(&mut lifecycle), [finished, Lifecycle::Started, finished]);
}

#[tokio::test]
async fn plugins_and_tenants_share_no_instance() {
    let lab = Lab::new();
    let host = lab.host().await;
    for host in [host.clone(), host.tenant("other").unwrap()] {
        assert_eq!(count(&host.load(wat("counter")).await.unwrap().connect()).await, 1);
    }
}

#[tokio::test]
async fn the_queue_of_a_worker_is_bounded() {
    let lab = Lab::new();
    let session = lab.session(&wat("hostile")).await;
    let running = hold(&session, "wait_in_host", "running", CallState::Running);
    let ids: Vec<_> = (0..1024).map(|id| id.to_string()).collect();
    let mut queued: Vec<_> = ids.iter().map(|id| hold(&session, "count", id, CallState::Queued)).collect();
    assert!(failed(call(&session, "count", Value::Null).await.result, ErrorCode::Busy).is_retryable());
    queued.pop();
    let last = hold(&session, "count", "last", CallState::Queued);
    drop(running);
    assert_eq!(tokio::join!(join_all(queued), last).1.result.unwrap(), 1024);
}

#[tokio::test]
async fn waiting_inputs_are_bounded_for_each_tenant() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.waiting_bytes = 1000).build().await.unwrap();
    let mut sessions = Vec::new();
    for tenant in ["a", "a", "b"] {
        sessions.push(host.tenant(tenant).unwrap().load(wat("hostile")).await.unwrap().connect());
    }
    let _running: Vec<_> =
        sessions.iter().map(|session| hold(session, "wait_in_host", "r", CallState::Running)).collect();
    let input = [b' '; 600];
    let mut waiting = pin!(sessions[0].call("count").json(&input));
    assert!(waiting.as_mut().now_or_never().is_none());
    failed(sessions[1].call("count").json(&input).await.result, ErrorCode::Busy);
    assert!(sessions[2].call("count").json(&input).now_or_never().is_none());
}

#[tokio::test]
async fn a_session_remembers_the_states_of_its_own_recent_calls() {
    let lab = Lab::new();
    let plugin =
        lab.bounded(|bounds| bounds.finished_calls = 3).build().await.unwrap().load(wat("hostile")).await.unwrap();
    let (session, stranger) = (plugin.connect(), plugin.connect());
    let run = |operation, id| session.call(operation).request_id(id).value(&Value::Null);

    let not_yet_polled = run("count", "good");
    assert_eq!(session.status("good"), CallState::Queued);
    not_yet_polled.await.result.unwrap();
    failed(run("trap", "bad").await.result, ErrorCode::Crashed);
    let running = hold(&session, "wait_in_host", "slow", CallState::Running);
    failed(run("count", "slow").await.result, ErrorCode::InvalidRequest);
    assert_eq!((stranger.status("slow"), stranger.cancel("slow")), (CallState::Unknown, CallState::Unknown));
    assert_eq!(session.status("slow"), CallState::Running);
    drop(running);

    assert_eq!(session.cancel("good"), CallState::Succeeded);
    let states = || ["good", "bad", "slow"].map(|id| session.status(id));
    assert_eq!(states(), [CallState::Succeeded, CallState::Failed, CallState::Cancelled]);
    run("count", "newer").await.result.unwrap();
    assert_eq!(states(), [CallState::Unknown, CallState::Failed, CallState::Cancelled]);
}

async fn plugins<const N: usize>(lab: &Lab, slots: u32, guest: &str) -> [Plugin; N] {
    let host = lab.bounded(|bounds| bounds.instances = slots).build().await.unwrap();
    let loaded = join_all((0..N).map(|_| host.load(wat(guest)).into_future())).await;
    std::array::from_fn(|index| loaded[index].clone().unwrap())
}

#[tokio::test]
async fn a_full_pool_evicts_the_instance_that_has_been_idle_longest() {
    let lab = Lab::new();
    let plugins = plugins::<3>(&lab, 2, "counter").await;
    let mut lifecycle = plugins[1].lifecycle();
    let [a, b, c] = plugins.each_ref().map(Plugin::connect);
    let counts = [count(&a).await, count(&b).await, count(&a).await, count(&c).await, count(&a).await];
    assert_eq!(counts, [1, 1, 2, 1, 3]);
    assert_eq!(changes(&mut lifecycle), [Lifecycle::Started, Lifecycle::Stopped { reason: StopReason::Evicted }]);
    assert_eq!(count(&b).await, 1);
}

#[tokio::test]
async fn a_pool_full_of_running_calls_makes_others_wait() {
    let lab = Lab::new();
    // This guest has two memories, so one instance fills the pool.
    let [a, b] = plugins(&lab, 3, "hostile").await.map(|plugin| plugin.connect());
    let running = hold(&a, "wait_in_host", "running", CallState::Running);
    drop(hold(&b, "count", "abandoned", CallState::Queued));
    let waiting = hold(&b, "count", "waiting", CallState::Queued);
    drop(running);
    assert_eq!(waiting.await.result.unwrap(), 1);

    let (slow, behind) = tokio::join!(biased; call(&a, "burn", json!({ "rounds": 1_000_000 })), count(&b));
    assert_eq!((slow.result.unwrap(), behind), (Value::Null, json!(1)));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn many_workers_get_through_a_small_pool() {
    let lab = Lab::new();
    let tasks = plugins::<20>(&lab, 5, "hostile").await.map(|plugin| {
        tokio::spawn(async move {
            let session = plugin.connect();
            for round in 0..100 {
                assert_eq!(ok(&session, "burn", json!({ "rounds": 1 + round % 3 * 50_000 })).await, Value::Null);
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_turn_is_lost_or_gained_when_waiting_calls_are_abandoned() {
    let lab = Lab::new();
    let session = lab.load(&wat("hostile"), "mode = 'pooled'\ninstances = 2").await.connect();
    let tasks = (0..8).map(|task| {
        let session = session.clone();
        tokio::spawn(async move {
            for round in 0..1500 {
                let burn = session.call("burn").typed::<_, ()>((1 + round % 4 * 20_000_u32,));
                tokio::select! {
                    biased;
                    outcome = burn => outcome.result.unwrap(),
                    () = tokio::task::yield_now(), if (task + round) % 3 == 0 => {}
                }
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(Result::unwrap);
    let _running = ["a", "b"].map(|id| hold(&session, "wait_in_host", id, CallState::Running));
    drop(hold(&session, "count", "c", CallState::Queued));
}

#[tokio::test]
async fn an_instance_is_recycled_between_calls() {
    let lab = Lab::new();
    let session = lab.load(&wat("hostile"), "recycle = { calls = 3, memory = '8MiB' }").await.connect();
    let mut counts = Vec::new();
    for _ in 0..4 {
        counts.push(ok(&session, "count", Value::Null).await);
    }
    ok(&session, "grow_first", json!({ "by": 128 })).await;
    counts.push(ok(&session, "count", Value::Null).await);
    assert_eq!(counts, [1, 2, 3, 1, 1]);
}
