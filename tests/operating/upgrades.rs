//! Upgrades that let calls finish, and rollbacks.

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use witcell::{Consent, ErrorCode, Format, Host, Package, Session, SigningKey};

use super::{Gate, ID, call, edit, gated, settings, sleepy};
use crate::support::{Lab, assert_says, details, eventually, failed, run, wat};

const KV: &str = "[permissions]\nrequired = ['storage.kv']";

fn all() -> Consent {
    Consent::default().all()
}

fn wait(session: &Session) -> JoinHandle<witcell::Result<Value>> {
    let session = session.clone();
    tokio::spawn(async move { session.call("wait").value(&Value::Null).await.result })
}

async fn version(host: &Host) -> Value {
    call(host, "version", Value::Null).await.result.unwrap()
}

#[tokio::test]
async fn running_and_queued_calls_finish_on_the_old_version_here_and_in_another_process() {
    let (lab, gate) = (Lab::new(), Gate::new());
    let (host, other) = (gate.host(lab.builder()).await, gate.host(lab.builder()).await);
    host.install(&gated(&lab, 1, KV), all()).await.unwrap();
    let plugins = [host.plugin(ID).await.unwrap(), other.plugin(ID).await.unwrap()];
    let (sessions, idle) = (plugins.each_ref().map(witcell::Plugin::connect), plugins[0].connect());
    let calls = [0, 0, 1, 1].map(|at| wait(&sessions[at]));
    eventually(async || plugins.iter().all(|plugin| plugin.workers()[0].load() == (1, 1))).await;

    host.upgrade(&gated(&lab, 2, KV), all()).await.unwrap();
    assert_eq!((version(&host).await, idle.is_closed(), sessions[0].is_closed()), (json!(2), true, false));
    eventually(async || plugins[1].has_expired()).await;
    assert_eq!(version(&other).await, 2);
    let refusal = failed(sessions[0].call("version").json(b"").await.result, ErrorCode::SessionExpired);
    assert_eq!((details(&refusal), refusal.is_retryable()), (json!({ "reason": "upgraded" }), true));
    let late = plugins[0].session().outlast_upgrades().open().unwrap();
    let late = wait(&late);

    gate.passes.add_permits(5);
    for call in calls.into_iter().chain([late]) {
        assert_eq!(call.await.unwrap().unwrap(), 1);
    }
    assert_eq!(details(&sessions[1].closed().await), json!({ "reason": "upgraded" }));
}

#[tokio::test]
async fn a_frame_client_gets_its_answer_before_its_session_ends() {
    let (lab, gate) = (Lab::new(), Gate::new());
    let host = gate.host(lab.builder()).await;
    host.install(&gated(&lab, 1, ""), all()).await.unwrap();
    let (bridge, mut outgoing) = host.plugin(ID).await.unwrap().session().trusted_bridge(Format::Json).unwrap();
    bridge.receive(br#"{"id": 1, "method": "bridge.ready"}"#);
    bridge.receive(br#"{"id": 2, "method": "worker.invoke", "params": {"target": "main", "operation": "wait"}}"#);
    gate.until_arrived(1).await;
    host.upgrade(&gated(&lab, 2, ""), all()).await.unwrap();
    gate.passes.add_permits(1);
    let mut answer = Value::Null;
    loop {
        match serde_json::from_slice::<Value>(&outgoing.next().await.unwrap()).unwrap() {
            frame if frame["event"] == "control.closed" => break,
            frame if frame["id"] == 2 => answer = frame,
            _ => {}
        }
    }
    assert_eq!((&answer["ok"], &answer["result"]["output"]), (&json!(true), &json!(1)), "{answer}");
}

#[tokio::test]
async fn a_change_that_takes_something_away_reaches_the_old_version_and_says_why() {
    for (reason, is_upgraded_first) in [
        ("revoked", true),
        ("revoked", false),
        ("disabled", true),
        ("disabled", false),
        ("uninstalled", true),
        ("upgraded", false),
    ] {
        let (lab, gate) = (Lab::new(), Gate::new());
        let host = gate.host(lab.builder()).await;
        host.install(&gated(&lab, 1, KV), all()).await.unwrap();
        let running = wait(&host.plugin(ID).await.unwrap().session().outlast_upgrades().open().unwrap());
        gate.until_arrived(1).await;
        if is_upgraded_first {
            host.upgrade(&gated(&lab, 2, KV), all()).await.unwrap();
        }
        match reason {
            "revoked" => drop(host.revoke(ID, &["storage.kv"]).await.unwrap()),
            "disabled" => drop(host.disable(ID).await.unwrap()),
            "uninstalled" => host.purge(ID).await.unwrap(),
            _ => drop(host.upgrade(&gated(&lab, 3, ""), all()).await.unwrap()),
        }
        let error = failed(running.await.unwrap(), ErrorCode::Cancelled);
        assert_eq!((details(&error), error.is_retryable()), (json!({ "reason": reason }), reason == "upgraded"));
    }
}

#[tokio::test]
async fn a_host_that_cannot_run_the_upgrade_stays_with_the_old_version() {
    let lab = Lab::new();
    let (host, other) = (lab.builder().permission("only.here").build().await.unwrap(), lab.host().await);
    let package = |number, rest| Package::read(sleepy(&lab, number, rest)).unwrap();
    host.install(&package(1, ""), all()).await.unwrap();
    assert_eq!(version(&other).await, 1);
    let mut changes = other.watch_installations().await.unwrap();
    host.upgrade(&package(2, "[permissions]\noptional = ['only.here']"), all()).await.unwrap();
    changes.changed().await.unwrap();
    assert_eq!((version(&host).await, version(&other).await), (json!(2), json!(1)));
    host.upgrade(&package(3, ""), all()).await.unwrap();
    eventually(async || version(&other).await == 3).await;
}

#[tokio::test]
async fn the_last_versions_are_kept_and_a_rollback_gives_their_grants_back() {
    let (lab, restored) = (Lab::new(), Lab::new());
    let host = lab.builder().settings(settings("upgrades = { kept_versions = 2 }")).build().await.unwrap();
    let package = |number, rest| Package::read(sleepy(&lab, number, rest)).unwrap();
    host.install(&package(1, ""), all()).await.unwrap();
    let refusal = failed(host.rollback(ID, None, Consent::default()).await, ErrorCode::InvalidRequest);
    assert_eq!(refusal.message(), "test.plugin keeps no earlier version");
    for (number, rest) in [(2, KV), (3, KV), (4, "")] {
        host.upgrade(&package(number, rest), all()).await.unwrap();
    }
    let refusal = failed(host.rollback(ID, Some("1.0.0"), Consent::default()).await, ErrorCode::InvalidRequest);
    assert_eq!(refusal.message(), "test.plugin keeps no version \"1.0.0\"; it keeps `3.0.0`, `2.0.0`");
    let back = host.rollback(ID, Some("2.0.0"), Consent::default()).await.unwrap();
    assert_eq!(
        (version(&host).await, json!(back.grants), json!(back.kept_versions)),
        (json!(2), json!(["storage.kv"]), json!(["4.0.0", "3.0.0"]))
    );

    assert_eq!(host.export(lab.path("out.zip")).await.unwrap()["packages"], 3);
    run(restored.witcell().arg("import").arg(lab.path("out.zip"))).ok();
    assert_says(run(restored.witcell().args(["rollback", ID])).ok(), "test.plugin 4.0.0, enabled");
    assert_eq!(run(restored.witcell().args(["call", ID, "version"])).ok(), "4");
    host.uninstall(ID).await.unwrap();
    assert_eq!(host.export(lab.path("empty.zip")).await.unwrap().get("packages"), None);
}

#[tokio::test]
async fn a_rollback_does_not_hand_the_id_back_to_a_replaced_key() {
    let (lab, old) = (Lab::new(), SigningKey::generate());
    let (host, new) = (lab.host().await, old.successor().unwrap());
    let signed = |number, key| {
        Package::from_archive(&Package::read(sleepy(&lab, number, "")).unwrap().to_archive(Some(key))).unwrap()
    };
    host.install(&signed(1, &old), all()).await.unwrap();
    host.upgrade(&signed(2, &new), all()).await.unwrap();
    assert_eq!(host.rollback(ID, None, all()).await.unwrap().signer, Some(new.signer()));
    failed(host.upgrade(&signed(3, &old), all()).await, ErrorCode::PackageInvalid);
}

#[test]
fn an_upgrade_that_breaks_callers_says_so_and_needs_a_flag_only_where_the_plan_wants_one() {
    let lab = Lab::new();
    lab.write("home/settings.toml", "[plans.careful]\nupgrades = { confirm_breaking = true }");
    let (first, second) = (sleepy(&lab, 1, ""), sleepy(&lab, 2, ""));
    edit(&second.join("payload/main.wasm"), r#"(export "version") (result u32)"#, r#"(export "version") (result s32)"#);
    edit(&second.join("payload/main.wasm"), r#"(export "wait") (result u32)"#, r#"(export "rest") (result u32)"#);
    let install = |tenant, folder: &std::path::Path, flags: &[&str]| {
        run(lab.witcell().arg("install").arg(folder).args(["--yes", "--tenant", tenant]).args(flags))
    };
    run(lab.witcell().args(["tenant", "set", "a", "--plan", "careful"])).ok();
    for tenant in ["a", "default"] {
        install(tenant, &first, &[]).ok();
    }
    let checked = run(lab.witcell().arg("check").arg(&second)).stderr;
    assert_says(
        &checked,
        "the upgrade from 1.0.0 changes `version() -> u32` to `version() -> s32`, in the worker `main`",
    );
    assert_says(&checked, "the upgrade from 1.0.0 removes the operation `wait`");
    install("default", &second, &["--upgrade"]).ok();
    install("a", &sleepy(&lab, 3, ""), &["--upgrade"]).ok();
    install("a", &second, &["--upgrade"]).fails_saying("pass --allow-breaking");
    install("a", &lab.plugin(&wat("hostile"), ""), &["--upgrade", "--allow-breaking"]).ok();
    run(lab.witcell().args(["rollback", ID, "--tenant", "a"])).ok();
}
