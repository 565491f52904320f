//! Handles to exported resources.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Executor, Package, Session};

use super::portable;
use crate::serve::{OPERATOR, STRANGER, Served};
use crate::support::client::{Client, Door};
use crate::support::{Lab, assert_says, call, eventually, failed, guests, ok, run, unbase64};

async fn counter(session: &Session, start: u32) -> Value {
    ok(session, "things.counter.new", json!({ "start": start })).await
}

async fn add(session: &Session, handle: &Value, more: u32) -> witcell::Result<Value> {
    call(session, "things.counter.add", json!({ "self": handle, "more": more })).await.result
}

async fn live(session: &Session) -> Value {
    ok(session, "things.live", Value::Null).await
}

#[tokio::test]
async fn a_resource_is_made_used_passed_and_dropped() {
    for executor in [Executor::Inline, Executor::Dedicated(1.try_into().unwrap())] {
        let lab = Lab::new();
        let host = lab.builder().executor(executor).build().await.unwrap();
        let session = host.load(guests::rust("portable")).await.unwrap().connect();
        let (a, b) = (counter(&session, 1).await, counter(&session, 10).await);
        assert_eq!(add(&session, &a, 2).await.unwrap(), 3);
        assert_eq!(ok(&session, "things.counter.merge", json!({ "self": a, "other": b })).await, 13);
        assert_eq!(ok(&session, "things.counter.merge", json!({ "self": a, "other": a })).await, 26);
        assert_eq!(
            unbase64(&ok(&session, "things.counter.bytes", json!({ "self": b, "count": 400_000 })).await),
            [10; 400_000]
        );

        let many = ok(&session, "things.counter.many", json!({ "count": 3 })).await;
        assert_eq!((&many[3], live(&session).await), (&json!(["none", null]), json!(5)));
        assert_eq!(
            ok(&session, "things.counter.sum", json!({ "all": [many[1][1], many[2][1], b], "kept": a })).await,
            39
        );
        assert_says(
            failed(add(&session, &b, 0).await, ErrorCode::HandleInvalid).message(),
            "was dropped, or given away",
        );

        let input = session.call("things.counter.drop").input(json!({ "self": a })).unwrap();
        let dropped = session.call("things.counter.drop").native(input).await;
        assert_eq!(
            (serde_json::to_value(dropped.result.unwrap()).unwrap(), &*dropped.receipt.logs[0].message),
            (Value::Null, "counter: dropped")
        );
        assert_eq!(live(&session).await, 1);
        failed(session.call("things.counter.new").typed::<_, (u32,)>((1_u32,)).await.result, ErrorCode::InputInvalid);
    }
}

#[tokio::test]
async fn each_misuse_of_a_handle_has_its_own_error_and_harms_nothing() {
    let lab = Lab::new();
    let plugin = portable(&lab, "[workers.other]\ncomponent = 'payload/main.wasm'").await;
    let (session, stranger) = (plugin.connect(), plugin.connect());
    let on = async |session: &Session, worker, name: &str, input: Value| {
        session.call(&format!("things.{name}")).worker(worker).value(&input).await.result
    };
    let own = on(&session, "main", "counter.new", json!({ "start": 1 })).await.unwrap();
    let stubborn = on(&session, "main", "stubborn.new", Value::Null).await.unwrap();
    let text = own.as_str().unwrap();
    let forged = format!("{}{}", &text[..text.len() - 1], if text.ends_with('A') { 'B' } else { 'A' });
    for (session, worker, handle, code, words) in [
        (&session, "main", json!(forged), ErrorCode::HandleInvalid, "is no handle"),
        (&session, "main", json!("1"), ErrorCode::HandleInvalid, "is no handle"),
        (&session, "main", json!(1), ErrorCode::InputInvalid, "expected the handle of a `counter`"),
        (&session, "main", stubborn, ErrorCode::HandleInvalid, "is of a `stubborn`, and not of a `counter`"),
        (&stranger, "main", own.clone(), ErrorCode::HandleForeign, "belongs to another session"),
        (&session, "other", own.clone(), ErrorCode::HandleForeign, "belongs to another worker"),
    ] {
        assert_says(
            failed(on(session, worker, "counter.drop", json!({ "self": handle })).await, code).message(),
            words,
        );
    }
    for input in [json!({ "all": [own, own] }), json!({ "all": [own], "kept": own }), json!({ "all": [own, "x"] })] {
        failed(on(&session, "main", "counter.sum", input).await, ErrorCode::HandleInvalid);
    }
    let add = json!({ "self": own, "more": 1 });
    failed(
        session.call("things.counter.add").worker("main").memory(1).value(&add).await.result,
        ErrorCode::MemoryExceeded,
    );
    assert_eq!(on(&session, "main", "counter.add", add.clone()).await.unwrap(), 2);

    failed(on(&stranger, "main", "crash", Value::Null).await, ErrorCode::Crashed);
    // The new instance gives its first resource the same index.
    on(&session, "main", "counter.new", json!({ "start": 100 })).await.unwrap();
    assert_says(
        failed(on(&session, "main", "counter.add", add).await, ErrorCode::HandleExpired).message(),
        "ended with its instance",
    );

    let fresh = portable(&lab, "mode = 'fresh'").await.connect();
    failed(self::add(&fresh, &counter(&fresh, 1).await, 1).await, ErrorCode::HandleExpired);
}

#[tokio::test]
async fn handles_are_bounded_and_end_with_their_session() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.handles = 3).build().await.unwrap();
    let folder = lab.plugin(&guests::rust("portable"), "recycle = { calls = 2 }\nlimits = { fuel = 50_000_000 }");
    let plugin = host.load(folder).await.unwrap();
    let (watcher, closed, dropped) = (plugin.connect(), plugin.connect(), plugin.connect());
    let kept = counter(&watcher, 1).await;
    for session in [&closed, &dropped] {
        ok(session, "things.counter.many", json!({ "count": 3 })).await;
        failed(call(session, "things.counter.new", json!({ "start": 0 })).await.result, ErrorCode::TooManyHandles);
    }
    assert_eq!(live(&watcher).await, 7);
    closed.close();
    eventually(async || live(&watcher).await == 4).await;
    drop(dropped);
    eventually(async || live(&watcher).await == 1).await;
    assert_eq!(add(&watcher, &kept, 1).await.unwrap(), 2);

    // A destructor runs under the limits of a call.
    ok(&plugin.connect(), "things.stubborn.new", Value::Null).await;
    eventually(async || add(&watcher, &kept, 0).await.is_err_and(|error| error.code() == ErrorCode::HandleExpired))
        .await;
    failed(call(&watcher, "things.counter.many", json!({ "count": 4 })).await.result, ErrorCode::TooManyHandles);
    assert_eq!(live(&watcher).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn in_a_pool_each_session_keeps_to_one_instance_and_sessions_spread() {
    let lab = Lab::new();
    let plugin = portable(&lab, "mode = 'pooled'\ninstances = 3").await;
    let mut sessions = Vec::new();
    for _ in 0..5 {
        let session = plugin.connect();
        let handles = join_all((0..4).map(|_| counter(&session, 0))).await;
        sessions.push((session, handles));
    }
    let work = sessions.iter().flat_map(|(session, handles)| {
        handles.iter().map(move |handle| async move {
            let plain = live(session);
            let nap = ok(session, "things.counter.nap", json!({ "self": handle, "milliseconds": 2 }));
            let (instance, _) = tokio::join!(nap, plain);
            assert_eq!(ok(session, "things.counter.merge", json!({ "self": handle, "other": handles[0] })).await, 0);
            instance.to_string()
        })
    });
    let instances = join_all(work).await;
    assert!(instances.chunks(4).all(|own| own.iter().all(|instance| *instance == own[0])), "{instances:?}");
    assert_eq!(std::collections::BTreeSet::from_iter(instances).len(), 3);
}

#[tokio::test]
async fn a_call_that_waits_for_its_instance_can_be_stopped_and_hears_of_its_end() {
    let lab = Lab::new();
    let plugin = portable(&lab, "mode = 'pooled'\ninstances = 2").await;
    let [first, _second, third] = std::array::from_fn(|_| plugin.connect());
    let (busy, _other, waiting) = (counter(&first, 0).await, counter(&_second, 0).await, counter(&third, 0).await);
    let nap =
        first.call("things.counter.nap").request_id("nap").value(&json!({ "self": busy, "milliseconds": 600_000 }));
    let (napped, ()) = tokio::join!(nap, async {
        let input = json!({ "self": waiting, "more": 1 });
        failed(
            third.call("things.counter.add").timeout(Duration::from_millis(30)).value(&input).await.result,
            ErrorCode::Timeout,
        );
        let (added, _) = tokio::join!(biased; add(&third, &waiting, 1), async { first.cancel("nap") });
        failed(added, ErrorCode::HandleExpired);
    });
    failed(napped.result, ErrorCode::Cancelled);
}

#[tokio::test]
async fn calls_with_handles_from_several_sessions_replay() {
    let lab = Lab::new();
    let host = lab.builder().record(1 << 20).build().await.unwrap();
    let plugin = host.load(guests::rust("portable")).await.unwrap();
    let (session, other) = (plugin.connect(), plugin.connect());
    let (own, foreign) = (counter(&session, 1).await, counter(&other, 5).await);
    failed(add(&session, &foreign, 1).await, ErrorCode::HandleForeign);
    failed(add(&session, &json!("x"), 1).await, ErrorCode::HandleInvalid);
    other.close();
    eventually(async || live(&session).await == 1).await;
    let outcome = call(&session, "things.counter.add", json!({ "self": own, "more": 2 })).await;
    let replay = lab.host().await.replay(outcome.receipt.recording().unwrap().to_bytes().unwrap(), None).await.unwrap();
    assert_eq!((replay.divergence, replay.outcome.result.unwrap()), (None, b"3".to_vec()));
}

#[tokio::test]
async fn handles_work_over_frames_and_through_services_and_end_with_the_caller() {
    let lab = Lab::new();
    let host = lab.host().await;
    let provider =
        Package::read(lab.plugin(&guests::rust("portable"), "provides = { 'test.things' = 'things' }")).unwrap();
    host.install(&provider, Consent::default()).await.unwrap();
    let consumer = Package::read(lab.door_plugin("consumer", "requires = ['test.things']")).unwrap();
    host.install(&consumer, Consent::default().required()).await.unwrap();
    let watcher = host.plugin("test.plugin").await.unwrap().connect();
    let service = json!({ "service_id": "test.things" });
    for (id, target, door) in [
        ("test.plugin", json!("main"), Door::Json),
        ("consumer", service.clone(), Door::Cbor),
        ("consumer", service, Door::Imports),
    ] {
        let client = Client::open(host.plugin(id).await.unwrap().session(), door).await;
        let invoke = async |name: &str, input: Value| {
            client.ok("worker.invoke", json!({ "target": target, "operation": name, "input": input })).await["output"]
                .take()
        };
        let handle = invoke("things.counter.new", json!({ "start": 1 })).await;
        assert_eq!(invoke("things.counter.add", json!({ "self": handle, "more": 1 })).await, 2);
        failed(add(&watcher, &handle, 1).await, ErrorCode::HandleForeign);
        client.session.close();
        eventually(async || live(&watcher).await == 0).await;
    }
}

#[tokio::test]
async fn over_http_a_tenants_calls_share_handles() {
    let lab = Lab::new();
    for tenant in ["default", "other"] {
        run(lab.witcell().arg("install").arg(guests::rust("portable")).args(["--yes", "--tenant", tenant])).ok();
    }
    let served = Served::start(lab, &[]);
    let post = async |token, name: &str, input: Value| {
        served
            .ask(token, &format!("POST /v1/plugins/portable/operations/things.counter.{name}"), input.to_string())
            .await
    };
    let handle = post(OPERATOR, "new", json!({ "start": 4 })).await.json()["output"].take();
    let add = json!({ "self": handle, "more": 1 });
    assert_eq!(post(OPERATOR, "add", add.clone()).await.json()["output"], 5);
    assert_eq!(post(STRANGER, "add", add.clone()).await.refusal(), (403, "PLUGIN_WORKER_HANDLE_FOREIGN".into()));
    assert_eq!(post(OPERATOR, "drop", json!({ "self": handle })).await.status, 200);
    assert_eq!(post(OPERATOR, "add", add).await.refusal(), (400, "PLUGIN_WORKER_HANDLE_INVALID".into()));
}

#[tokio::test]
async fn a_shared_handle_is_dropped_when_nobody_uses_it() {
    let lab = Lab::local();
    let (component, host) = (guests::rust("portable"), witcell_core::Host::builder().cache(lab.home().join("cache")));
    let plugin = host.build().await.unwrap().load(component).await.unwrap();
    let shared = async |name: &str, input: Value| {
        plugin.session().shared_handles().open().unwrap().call(name).value(&input).await.result
    };
    let (used, idle) = (
        shared("things.counter.new", json!({ "start": 0 })).await.unwrap(),
        shared("things.counter.new", json!({ "start": 0 })).await.unwrap(),
    );
    tokio::time::pause();
    for minutes in [6, 12] {
        tokio::time::sleep(Duration::from_secs(6 * 60)).await;
        assert_eq!(shared("things.counter.add", json!({ "self": used, "more": 6 })).await.unwrap(), minutes);
    }
    assert_eq!(shared("things.live", Value::Null).await.unwrap(), 1);
    failed(shared("things.counter.drop", json!({ "self": idle })).await, ErrorCode::HandleInvalid);
}

#[test]
fn the_command_line_and_cases_pass_handles_on() {
    let lab = Lab::new();
    let folder = lab.plugin(&guests::rust("portable"), "");
    let mut command = lab.witcell();
    command.arg("call").arg(&folder).args(["things.counter.many", r#"{"count": 2}"#]);
    command.args([
        "--then",
        "things.counter.add",
        r#"{"self": "output:1/1/1", "more": 2}"#,
        "--then",
        "things.live",
        "",
    ]);
    assert_eq!(Vec::from_iter(run(&mut command).ok().lines().skip(1)), ["3", "2"]);
    let cases = "- calls:
  - { operation: things.counter.new, input: { start: 1 }, output: 'handle:a' }
  - { operation: things.counter.add, input: { self: 'handle:a', more: 2 }, output: 3 }";
    std::fs::write(folder.join("cases.yaml"), cases).unwrap();
    assert_says(run(lab.witcell().arg("test").arg(folder)).ok(), "1 passed, 0 failed");
}
