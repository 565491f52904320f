//! The log of failed calls.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Package, Role, Stores};

use super::{ID, call, hostile, logged, settings, sleepy};
use crate::support::{Lab, assert_says, eventually, failed, guests, run};

#[tokio::test]
async fn a_failure_is_kept_with_its_backtrace_and_logs_and_without_its_input() {
    let lab = Lab::new();
    let host = lab.host().await;
    host.install(&Package::read(lab.plugin(&guests::rust("probe"), "")).unwrap(), Consent::default()).await.unwrap();
    let session = host.plugin(ID).await.unwrap().connect();
    session.call("sdk.log").value(&json!({ "message": "fine", "times": 1 })).await.result.unwrap();
    let outcome = session.call("sdk.panic").request_id("r'1").value(&json!({ "message": "boom" })).await;
    let misfit = session.call("sdk.nap").value(&json!({ "milliseconds": 1, "card": 4111 })).await;
    failed(misfit.result, ErrorCode::InputInvalid);

    let [_, entry] = &logged(&host, |_| {}).await[..] else { panic!("there are two failures") };
    assert_eq!(
        (&*entry.request_id, &*entry.version, &*entry.operation, entry.has_recording),
        ("r'1", "1.0.0", "sdk.panic", false)
    );
    assert_eq!((&entry.error, &entry.receipt), (&Some(json!(outcome.result.unwrap_err())), &json!(outcome.receipt)));
    assert_eq!(logged(&host.tenant("other").unwrap(), |_| {}).await, []);
    assert_eq!(
        logged(&host.for_member(Role::Viewer.permissions()), |it| it.request_id = Some("r'1".into())).await,
        std::slice::from_ref(entry)
    );
    failed(host.recording("r'1").await, ErrorCode::InvalidRequest);

    let calls = |flags: &[&str]| run(lab.witcell().arg("calls").args(flags));
    assert_eq!(calls(&[ID, "--failed", "--since", "2d", "--json"]).json()[1], json!(entry));
    assert_says(calls(&["--request-id", "r'1"]).ok(), "  error: PLUGIN_WORKER_CRASHED: ");
    assert_says(calls(&["--request-id", "r'1"]).ok(), "\n    at ");
    assert!(!calls(&["--json"]).ok().contains("\"card\":"));
    assert_eq!(calls(&["another", "--json"]).json(), json!([]));
    host.purge(ID).await.unwrap();
    assert_eq!(logged(&host, |_| {}).await, []);
}

#[tokio::test]
async fn the_log_keeps_to_its_share_size_and_time() {
    let lab = Lab::new();
    for builder in [lab.builder(), lab.builder().stores(Stores::in_memory())] {
        let host = builder.settings(settings("call_log = { share = 0.25 }")).build().await.unwrap();
        host.install(&Package::read(sleepy(&lab, 1, "")).unwrap(), Consent::default()).await.unwrap();
        let session = host.plugin(ID).await.unwrap().connect();
        let fail =
            async |number: usize| drop(session.call("absent").request_id(&format!("{number:04}")).json(b"").await);
        for number in 0..400 {
            session.call("version").json(b"").await.result.unwrap();
            fail(number).await;
        }
        let all = logged(&host, |it| it.limit = Some(1000)).await;
        let failures = all.iter().filter(|call| call.error.is_some()).count();
        assert!(failures == 400 && (96..=104).contains(&(all.len() - failures)), "{failures} of {}", all.len());
        let next = logged(&host, |it| (it.before, it.limit) = (Some(all[1].time.clone()), Some(2))).await;
        assert_eq!(next, all[2..4]);

        // Room for three, whatever digits their times have.
        let size = json!(all.iter().find(|call| call.error.is_some())).to_string().len() * 7 / 2;
        host.reload(&settings(&format!("call_log = {{ size = {size} }}"))).await.unwrap();
        fail(400).await;
        let ids = Vec::from_iter(logged(&host, |it| it.failed = true).await.into_iter().map(|call| call.request_id));
        assert_eq!(ids, ["0400", "0399", "0398"]);
        host.reload(&settings("call_log = { keep = '50ms' }")).await.unwrap();
        fail(401).await;
        eventually(async || logged(&host, |it| it.failed = true).await[0].request_id == "0400").await;
    }
}

#[tokio::test]
async fn a_recorded_failure_replays_after_an_upgrade_however_long_its_instance_has_lived() {
    let lab = Lab::new();
    let host = hostile(&lab, "[plans.debug]\ncall_log = { record = '16KiB' }", "").await;
    assert_eq!(call(&host, "count", Value::Null).await.result.unwrap(), 1);
    host.set_plan(Some("debug")).await.unwrap();
    for _ in 0..500 {
        call(&host, "burn", json!({ "rounds": 1 })).await.result.unwrap();
    }
    let session = host.plugin(ID).await.unwrap().connect();
    let outcome = session.call("grow_then_trap").request_id("r").value(&json!({ "by": 3 })).await;
    host.upgrade(&Package::read(sleepy(&lab, 2, "")).unwrap(), Consent::default()).await.unwrap();
    failed(host.for_member(Role::Developer.permissions()).recording("r").await, ErrorCode::PermissionDenied);
    assert!(logged(&host, |_| {}).await[0].has_recording);

    run(lab.witcell().args(["calls", "--request-id", "r", "--recording", "r.recording"])).ok();
    for source in [&["--request-id", "r"][..], &["r.recording"]] {
        let replay = run(lab.witcell().args(["replay", "--json"]).args(source)).json();
        assert_eq!((&replay["error"]["code"], &replay["divergence"]), (&json!(ErrorCode::Crashed), &Value::Null));
        assert_eq!(replay["recorded_fuel"], outcome.receipt.fuel);
    }
}
