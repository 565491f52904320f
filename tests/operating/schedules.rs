//! Schedules.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use witcell::{Consent, ErrorCode, Host, Package};

use super::{Gate, ID, gated, logged, settings, sleepy, total};
use crate::support::{Lab, assert_says, eventually, failed};

const BOTH: &str = "mode = 'pooled'\n[schedules.slow]\noperation = 'wait'\nevery = '1s'\n[schedules.quick]\noperation = 'version'\nevery = '1s'";

/// Returns what stops it.
fn schedule(host: &Host) -> impl AsyncFnOnce() + use<> {
    let ((stop, stopped), host) = (tokio::sync::oneshot::channel::<()>(), host.clone());
    let running = tokio::spawn(async move { host.run_schedules(async { drop(stopped.await) }).await });
    async move || {
        drop(stop);
        running.await.unwrap().unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_time_is_run_by_one_host_and_never_beside_its_last_run() {
    let (lab, gate) = (Lab::new(), Gate::new());
    let builder = || lab.builder().settings(settings("call_log = { share = 1 }"));
    let hosts = [gate.host(builder()).await, gate.host(builder()).await];
    let stops = hosts.each_ref().map(schedule);
    let ungranted = hosts[0].tenant("other").unwrap();
    ungranted.install(&gated(&lab, 1, BOTH), Consent::default().required()).await.unwrap();
    hosts[0].install(&gated(&lab, 1, BOTH), Consent::default().all()).await.unwrap();
    gate.until_arrived(1).await;
    let before = total(&hosts[0]).await.calls;
    eventually(async || total(&hosts[0]).await.calls >= before + 3).await;
    assert_eq!(gate.arrived.load(SeqCst), 1);
    gate.passes.add_permits(1);
    gate.until_arrived(2).await;
    gate.passes.add_permits(100);
    for (stop, host) in stops.into_iter().zip(&hosts) {
        stop().await;
        host.flush().await;
    }
    let calls = logged(&hosts[0], |_| {}).await;
    assert_eq!(BTreeSet::from_iter(calls.iter().map(|call| &call.request_id)).len(), calls.len());
    assert!(calls.iter().all(|call| call.error.is_none() && call.request_id.ends_with('Z')), "{calls:?}");
    assert_eq!((total(&hosts[1]).await.calls, total(&ungranted).await.calls), (calls.len() as u64, 0));
}

#[tokio::test]
async fn a_schedule_is_a_grant_that_other_times_need_again() {
    let lab = Lab::new();
    let host = lab.host().await;
    let package = |number, times| {
        Package::read(sleepy(&lab, number, &format!("[schedules.tidy]\noperation = 'version'\n{times}"))).unwrap()
    };
    let asks = host.asks(&package(1, "cron = '30 6 * * MON-FRI'")).await.unwrap();
    assert_eq!(
        json!([&asks[0].grant, &asks[0].meaning, asks[0].required]),
        json!(["schedule:tidy", "have \"version\" called at \"30 6 * * MON-FRI\" in UTC", false])
    );
    host.install(&package(1, "every = '1h'"), Consent::default().all()).await.unwrap();
    assert_eq!(host.upgrade(&package(2, "every = '60m'"), Consent::default()).await.unwrap().grants, ["schedule:tidy"]);
    assert_eq!(
        host.upgrade(&package(3, "every = '1s'"), Consent::default()).await.unwrap().not_granted,
        ["schedule:tidy"]
    );
    assert_eq!(host.rollback(ID, None, Consent::default()).await.unwrap().grants, ["schedule:tidy"]);
}

#[tokio::test]
async fn a_rollback_grants_a_schedule_only_at_times_that_were_granted() {
    let lab = Lab::new();
    let host = lab.host().await;
    let package = |number, every| {
        let schedule = format!("[schedules.tidy]\noperation = 'version'\nevery = '{every}'");
        Package::read(sleepy(&lab, number, &schedule)).unwrap()
    };
    let grants_of = async |version| host.rollback(ID, Some(version), Consent::default()).await.unwrap().grants;
    host.install(&package(1, "1s"), Consent::default()).await.unwrap();
    host.upgrade(&package(2, "1h"), Consent::default().all()).await.unwrap();
    host.upgrade(&package(3, "2h"), Consent::default().all()).await.unwrap();
    assert_eq!(grants_of("2.0.0").await, ["schedule:tidy"]);
    assert_eq!(grants_of("1.0.0").await, [""; 0]);
    assert_eq!(grants_of("3.0.0").await, ["schedule:tidy"]);
    host.revoke(ID, &["schedule:tidy"]).await.unwrap();
    assert_eq!(grants_of("2.0.0").await, [""; 0]);
}

#[tokio::test]
async fn a_rollback_does_not_undo_a_revoke_that_lands_while_it_runs() {
    let lab = Lab::new();
    let host = lab.host().await;
    for (number, every) in [(1, "1h"), (2, "2h")] {
        let schedule = format!("[schedules.tidy]\noperation = 'version'\nevery = '{every}'");
        let (package, consent) = (Package::read(sleepy(&lab, number, &schedule)).unwrap(), Consent::default().all());
        match number {
            1 => host.install(&package, consent).await.unwrap(),
            _ => host.upgrade(&package, consent).await.unwrap(),
        };
    }
    // Its first poll reads the record, and the revoke comes before its next.
    let mut rollback = Box::pin(host.rollback(ID, None, Consent::default()));
    assert!(futures_util::FutureExt::now_or_never(&mut rollback).is_none());
    host.installation(ID).await.unwrap();
    host.revoke(ID, &["schedule:tidy"]).await.unwrap();
    assert_eq!(rollback.await.unwrap().grants, [""; 0]);
}

#[tokio::test]
async fn a_schedule_that_could_never_run_is_refused() {
    let lab = Lab::new();
    let host = lab.host().await;
    for (table, words) in [
        ("operation = 'version'", "needs `every` or `cron`"),
        ("operation = 'version'\nevery = '10ms'", "line 9: an interval is whole seconds"),
        ("operation = 'version'\ncron = '* * * * * *'", "five fields"),
        ("operation = 'version'\ncron = '0 0 30 2 *'", "never comes"),
        ("operation = 'absent'\nevery = '1h'", "no operation of the worker `main`"),
        ("operation = 'version'\nevery = '1h'\ninput = { pages = 3 }", "cannot be called"),
    ] {
        let checked =
            async { host.check(&Package::read(sleepy(&lab, 1, &format!("\n\n[schedules.a]\n{table}")))?).await };
        assert_says(failed(checked.await, ErrorCode::PackageInvalid).message(), words);
    }
}
