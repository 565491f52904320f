//! The settings file, and tenants on its plans.

use std::time::Duration;

use serde_json::{Value, json};
use witcell::{Bounds, Consent, ErrorCode, Limits, Package, Quotas, Settings};

use super::{ID, call, hostile, settings};
use crate::support::client::{Client, Door};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, details, eventually, failed, guests, run, wat};

const STORES: &str = "[permissions]\nrequired = ['storage.kv', 'storage.blob']";

#[test]
fn every_field_can_be_set_and_the_manuals_file_is_valid() {
    for (table, fields) in [
        ("limits", format!("{:#?}", Limits::default())),
        ("ceilings", format!("{:#?}", Limits::default())),
        ("bounds", format!("{:#?}", Bounds::default())),
        ("quotas", format!("{:#?}", Quotas::default())),
    ] {
        let names = fields.lines().filter_map(|line| Some(line.trim().split_once(':')?.0));
        let lines = Vec::from_iter(
            names.map(|name| format!("{name} = {}", if name.ends_with("timeout") { "'7s'" } else { "7" })),
        );
        assert!(lines.len() >= 3);
        settings(&format!("\u{feff}[{table}]\r\n{}", lines.join("\r\n")));
    }
    let page = std::fs::read_to_string(guests::repository().join("docs/settings.md")).unwrap();
    settings(page.split("```").nth(1).unwrap().trim_start_matches("toml"));
}

#[test]
fn a_wrong_file_is_refused_with_its_line() {
    for (text, words) in [
        ("[quotas]\nkv_totl = 1", "unknown field `kv_totl`"),
        ("[quotas]\nkv_total = -1", "a whole number"),
        ("[quotas]\nframe_rate = 0", "from 1 on"),
        ("[bounds]\ntenant_calls = 5_000_000_000", "cannot be as large"),
        ("[limits]\ntimeout = 5", "a string with a unit"),
        ("[plans.a]\nbounds = { instances = 5 }", "the whole host's"),
        ("[plans.a]\nplans = { b = {} }", "a plan has no `plans`"),
        ("[plans.a]\nbudget = { fuel = 1, per = 'week' }", "`day` or `month`"),
        ("[call_log]\nshare = 2", "from 0 to 1"),
        ("[[installations]]\nallow_addresses = ['example.com']\ntenant = 'a'\nid = 'b'", "an address"),
        ("[limits]\nfuel = ", "line 2"),
    ] {
        let error = failed(Settings::parse(text).map(drop), ErrorCode::InvalidRequest);
        assert_eq!(details(&error), json!({ "line": 2 }), "{error}");
        assert_says(error.message(), words);
    }
}

#[tokio::test]
async fn a_plan_wins_over_the_builder_and_that_over_the_settings_for_all() {
    let text = "[bounds]\ninput = 1\noutput = 2\nlogs = 3\ninstances = 9\n[plans.a.bounds]\nlogs = 4";
    let builder = Lab::local().bounded(|bounds| (bounds.output, bounds.logs) = (20, 30));
    let host = builder
        .stores(witcell::Stores::in_memory())
        .cache(guests::scratch("code").join("cache"))
        .settings(settings(text))
        .build()
        .await
        .unwrap();
    let read = |bounds: Bounds| (bounds.instances, bounds.input, bounds.output, bounds.logs);
    assert_eq!(read(host.bounds()), (64, 1, 20, 30));
    host.set_plan(Some("a")).await.unwrap();
    assert_eq!((read(host.bounds()), host.tenant("other").unwrap().bounds().logs), ((64, 1, 20, 4), 30));
}

#[tokio::test]
async fn a_plan_refuses_a_greedy_manifest_and_cuts_down_one_that_is_installed() {
    let lab = Lab::new();
    let (text, greedy) =
        ("[plans.free.ceilings]\nfuel = 5000\ntimeout = '2s'", "limits = { fuel = 9_000_000, timeout = '1h' }");
    let host = hostile(&lab, text, greedy).await;
    let (plugin, other) =
        (host.plugin(ID).await.unwrap(), lab.builder().settings(settings(text)).build().await.unwrap());
    let session = plugin.connect();
    host.set_plan(Some("free")).await.unwrap();
    assert_eq!(plugin.workers()[0].limits(), Limits::new(5000, Duration::from_secs(2), 256 << 20));
    assert_eq!(session.call("spin").json(b"").await.receipt.fuel, 5000);
    eventually(async || other.account().plan.is_some()).await;
    assert_eq!(call(&other, "spin", Value::Null).await.receipt.fuel, 5000);

    let package = Package::read(lab.plugin(&wat("hostile"), greedy)).unwrap();
    let refusal = failed(host.upgrade(&package, Consent::default()).await, ErrorCode::PackageInvalid);
    assert_says(refusal.message(), "asks for 9000000 units of fuel, and this host allows at most 5000");
    assert_says(failed(host.set_plan(Some("gold")).await, ErrorCode::InvalidRequest).message(), "they have \"free\"");
    host.set_plan(None).await.unwrap();
    assert_eq!(session.call("spin").json(b"").await.receipt.fuel, 9_000_000);
}

#[tokio::test]
async fn a_reload_reaches_open_sessions_and_one_that_is_refused_changes_nothing() {
    let lab = Lab::new();
    let host = lab.builder().settings(settings("[plans.a]\nquotas = { kv_total = 10 }")).build().await.unwrap();
    host.set_plan(Some("a")).await.unwrap();
    let plugin = host.load(lab.door_plugin("a", STORES)).grant_all().await.unwrap();
    let (client, entry) =
        (Client::open(plugin.session(), Door::Imports).await, json!({ "key": "k", "value": "x".repeat(100) }));
    client.fails("storage.set", entry.clone(), ErrorCode::KvTotalQuotaExceeded).await;

    let refusal = failed(host.reload(&settings("[plans.b]")).await, ErrorCode::InvalidRequest);
    assert_eq!(refusal.message(), "the plan \"a\" is missing, and the tenant \"default\" is on it");
    client.fails("storage.set", entry.clone(), ErrorCode::KvTotalQuotaExceeded).await;
    host.reload(&settings("[plans.a]\nquotas = { kv_total = '1KiB' }")).await.unwrap();
    client.ok("storage.set", entry.clone()).await;
    host.reload(&settings("[plans.a]\nbounds = { input = 50 }")).await.unwrap();
    client.fails("storage.set", entry.clone(), ErrorCode::PayloadTooLarge).await;
    host.reload(&settings("[plans.a]\nbounds = { output = 2 }")).await.unwrap();
    client.fails("storage.get", json!({ "key": "k" }), ErrorCode::PayloadTooLarge).await;
    host.reload(&settings("[plans.a]")).await.unwrap();
    assert_eq!(client.ok("storage.get", json!({ "key": "k" })).await, entry["value"]);
}

#[tokio::test]
async fn a_tenant_that_is_disabled_or_whose_plan_is_unknown_runs_nothing() {
    let lab = Lab::new();
    let host = hostile(&lab, "[plans.a]", "").await;
    host.set_plan(Some("a")).await.unwrap();
    let refusal = failed(call(&lab.host().await, "count", Value::Null).await.result, ErrorCode::PermissionDenied);
    assert_eq!(details(&refusal), json!({ "reason": "plan_unknown" }));
    run(lab.witcell().args(["call", ID, "count"])).fails_saying("--settings FILE");
    host.set_tenant_enabled(false).await.unwrap();
    let refusal = failed(call(&host, "count", Value::Null).await.result, ErrorCode::PermissionDenied);
    assert_eq!(details(&refusal), json!({ "reason": "tenant_disabled" }));
    assert_eq!(host.set_tenant_enabled(true).await.unwrap().plan.unwrap(), "a");
    assert_eq!(call(&host, "count", Value::Null).await.result.unwrap(), 1);
    failed(host.for_member(witcell::Role::Developer.permissions()).set_plan(None).await, ErrorCode::PermissionDenied);
}

#[tokio::test]
async fn a_plan_caps_installations_and_all_of_a_tenants_storage() {
    let lab = Lab::new();
    for builder in [lab.builder(), lab.builder().stores(witcell::Stores::in_memory())] {
        let host =
            builder.settings(settings("[quotas]\ninstallations = 2\nstorage_total = 100")).build().await.unwrap();
        let packages = ["a", "b", "c"].map(|id| Package::read(lab.door_plugin(id, STORES)).unwrap());
        let installs =
            futures_util::future::join_all(packages.iter().map(|it| host.install(it, Consent::default().all()))).await;
        let (installed, refused): (Vec<_>, Vec<_>) = installs.into_iter().partition(Result::is_ok);
        let [refusal] = refused.try_into().unwrap();
        assert_eq!(details(&failed(refusal, ErrorCode::StorageQuotaExceeded)), json!({ "quota": "installations" }));
        let ids = Vec::from_iter(installed.into_iter().map(|it| it.unwrap().id));
        host.upgrade(packages.iter().find(|it| it.manifest().id == ids[0]).unwrap(), Consent::default()).await.unwrap();
        host.tenant("other").unwrap().install(&packages[0], Consent::default().all()).await.unwrap();

        let open = async |id| Client::open(host.plugin(id).await.unwrap().session(), Door::Json).await;
        let (first, second) = (open(&ids[0]).await, open(&ids[1]).await);
        let entry = |bytes: usize| json!({ "key": "k", "value": "x".repeat(bytes - 3) });
        first.put([0; 60]).await;
        second.fails("storage.set", entry(41), ErrorCode::StorageQuotaExceeded).await;
        second.ok("storage.set", entry(40)).await;
        let upload = first.ok("storage.blob_begin", json!({})).await;
        first
            .fails("storage.blob_chunk", crate::support::client::chunk(&upload, [0]), ErrorCode::StorageQuotaExceeded)
            .await;
        second.ok("storage.set", entry(39)).await;
        first.put([0]).await;
    }
}

#[tokio::test]
async fn a_private_address_can_be_allowed_for_one_installation() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let text = "[[installations]]\ntenant = 'default'\nid = 'a'\nallow_addresses = ['127.0.0.0/8']";
    let host = lab.builder().settings(settings(text)).build().await.unwrap();
    let folder = |id| lab.door_plugin(id, "[installer]\nhosts = true\n[permissions]\nrequired = ['net.fetch']");
    let consent = || Consent::listing(&["host:127.0.0.1", "host:localhost"]);
    let install = async |tenant, id| {
        let host = host.tenant(tenant).unwrap();
        host.install(&Package::read(folder(id)).unwrap(), consent()).await.unwrap();
        host.plugin(id).await.unwrap()
    };
    let posing = host.load(folder("a")).consent(consent()).await.unwrap();
    let plugins = [install("default", "a").await, install("default", "b").await, install("other", "a").await, posing];
    let reaches = async |plugin: &witcell::Plugin, name: &str| {
        let params = json!({ "url": format!("http://{name}:{}/bytes/1", server.address.port()) });
        let request = json!({ "service_id": "host.net_fetch", "method": "fetch", "params": params });
        let answer = Client::open(plugin.session(), Door::Imports).await.ask("services.invoke", request).await;
        assert!(answer["ok"] == true || answer["error"]["details"]["reason"] == "address", "{answer}");
        answer["ok"] == true
    };
    for (plugin, is_allowed) in plugins.iter().zip([true, false, false, false]) {
        assert_eq!((reaches(plugin, "127.0.0.1").await, reaches(plugin, "localhost").await), (is_allowed, is_allowed));
    }
    host.reload(&settings("")).await.unwrap();
    assert!(!reaches(&plugins[0], "127.0.0.1").await);
}

#[test]
fn check_and_consent_show_the_limits_that_a_plugin_asks_for() {
    let lab = Lab::new();
    let limits =
        "mode = 'pooled'\ninstances = 64\nlimits = { fuel = 10_000_000_000_000, timeout = '1h', memory = '2GiB' }";
    let folder = lab.plugin(&wat("hostile"), limits);
    let words =
        "its worker main asks for 10,000,000,000,000 fuel, a time-out of 1h, 2.00 GiB of memory, up to 64 instances";
    assert_says(&run(lab.witcell().arg("check").arg(&folder)).stderr, words);
    assert_says(&run(lab.witcell().arg("install").arg(&folder).arg("--yes")).stderr, words);
    lab.write("home/settings.toml", "[plans.free]\nbounds = { worker_instances = 4 }");
    assert_eq!(
        run(lab.witcell().args(["tenant", "set", "茶", "--plan", "free"])).ok(),
        "tenant  plan  state\n茶       free  enabled"
    );
    run(lab.witcell().arg("install").arg(&folder).args(["--yes", "--tenant", "茶"]))
        .fails_saying("at most 4 instances");
    let expected =
        json!([{ "id": "default", "plan": null, "enabled": true }, { "id": "茶", "plan": "free", "enabled": true }]);
    assert_eq!(run(lab.witcell().args(["tenant", "list", "--json"])).json(), expected);
}
