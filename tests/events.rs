//! Events from the host, to frames and to a workspace's worker, and locales.

use std::sync::Arc;

use serde_json::{Value, json};
use witcell::{ErrorCode, Placement, Plugin, Theme};

use crate::support::client::{Client, Door};
use crate::support::desk::{Desk, file};
use crate::support::{Lab, assert_says, failed, ok};

const WORKSPACES: &str = r#"
mode = "fresh"

[permissions]
required = ["storage.blob"]

[[contributions.workspaces]]
id = "live"
worker = "door"
allowed_placements = ["replace_editor", "replace_both"]
drops = { extensions = ["md"], max_bytes = 5 }

[[contributions.workspaces]]
id = "plain"
"#;

async fn plugin(lab: &Lab) -> Plugin {
    lab.host().await.load(lab.door_plugin("a", WORKSPACES)).grant_all().await.unwrap()
}

#[tokio::test]
async fn the_worker_and_the_frames_get_the_same_events() {
    for door in [Door::Json, Door::Cbor] {
        let (lab, desk) = (Lab::new(), Arc::<Desk>::default());
        let client = Client::open(plugin(&lab).await.session().workspace("live").shell(desk.clone()), door).await;
        let session = &client.session;
        let mut context = client.ok("bridge.ready", Value::Null).await;
        session.settled().await;
        assert_eq!(desk.seen(), json!([{ "kind": "event", "name": "host.context", "payload": context }]));

        session.set_theme(Theme::Dark);
        session.set_theme(Theme::Dark);
        session.set_locale("de");
        session.set_focus(false);
        session.set_placement(Placement::ReplaceBoth).unwrap();
        failed(session.set_placement(Placement::ReplaceFiles), ErrorCode::PermissionDenied);
        let blobs = session.drop_files(vec![file("a.md", "12345"), file("B.MD", "")]).await.unwrap();
        session.settled().await;
        ok(session, "count", Value::Null).await;
        session.settled().await;

        (context["theme"], context["locale"], context["focused"]) = ("dark".into(), "de".into(), false.into());
        let mut moved = context.clone();
        moved["placement"] = "replace_both".into();
        let expected = [
            ("host.theme_changed", json!({ "theme": "dark" })),
            ("host.locale_changed", json!({ "locale": "de", "messages": {} })),
            ("host.context", context),
            ("host.context", moved),
            ("host.files_dropped", json!({ "files": blobs })),
            ("worker.lifecycle_changed", json!({ "worker_id": "main", "state": "started" })),
        ];
        let echoed =
            expected.iter().map(|(name, payload)| json!({ "kind": "event", "name": name, "payload": payload }));
        assert_eq!(desk.seen(), echoed.collect::<Value>());
        // Frames also hear of the handler's own instances, which the handler must not.
        let (handler, frames): (Vec<_>, Vec<_>) =
            client.events().await.into_iter().partition(|event| event["payload"]["worker_id"] == "door");
        assert_eq!(frames[..6], expected.map(|(name, payload)| json!({ "event": name, "payload": payload })));
        assert!(handler.len() >= 12, "{handler:?}");
    }
}

#[tokio::test]
async fn a_failing_handler_is_reported_and_is_no_operation() {
    let (lab, desk) = (Lab::new(), Arc::<Desk>::default());
    let plugin = plugin(&lab).await;
    let names: Vec<_> = plugin.workers()[0].operations().iter().map(|operation| operation.name()).collect();
    assert_eq!(names, ["private", "relay.run"]);
    let session = plugin.session().workspace("live").shell(desk.clone()).open().unwrap();
    session.set_locale("xx");
    session.settled().await;
    let notice = &desk.seen()[1];
    assert_eq!(
        [&notice["kind"], &notice["event"], &notice["error"]["details"]],
        ["handled", "host.locale_changed", "no such language"]
    );
}

#[tokio::test]
async fn a_drop_is_stored_whole_or_not_at_all() {
    let lab = Lab::new();
    let plugin = plugin(&lab).await;
    let client = Client::open(plugin.session().workspace("live"), Door::Json).await;
    for (second, code) in
        [(file("b.txt", "1"), ErrorCode::InvalidRequest), (file("b.md", "123456"), ErrorCode::BlobItemTooLarge)]
    {
        assert_says(failed(client.session.drop_files(vec![file("a.md", "1"), second]).await, code).message(), "b.");
    }
    assert_eq!(client.blob_bytes().await, 0);
    let undeclared = plugin.session().workspace("plain").open().unwrap();
    failed(undeclared.drop_files(vec![file("a.md", "1")]).await, ErrorCode::InvalidRequest);
    failed(plugin.session().workspace("absent").open().map(drop), ErrorCode::InvalidRequest);
}

#[tokio::test]
async fn the_closest_locale_is_chosen() {
    let lab = Lab::new();
    let locales = ["de", "en-GB", "en", "pt-BR", "pt-PT", "zh-CN", "zh-TW"];
    let specs = locales.map(|locale| format!("{{ locale = '{locale}', ui_catalog = 'payload/i18n/{locale}.json' }}"));
    let folder = lab.door_plugin("a", &format!("[i18n]\ndefault = 'en'\nlocales = [{}]", specs.join(",")));
    for locale in locales {
        let catalog = json!({ "locale": locale, "messages": { "name": locale } });
        lab.write(folder.join(format!("payload/i18n/{locale}.json")).to_str().unwrap(), format!("\u{feff}{catalog:#}"));
    }
    let client = Client::open(lab.host().await.load(folder).await.unwrap().session(), Door::Imports).await;
    for (host, plugin) in [
        ("en-GB", "en-GB"),
        ("en-AU", "en"),
        ("DE_at.UTF-8", "de"),
        ("pt", "pt-BR"),
        ("zh", "zh-CN"),
        ("zh-HK", "zh-TW"),
        ("zh-Hant-MO", "zh-TW"),
        ("ja", "en"),
        ("", "en"),
    ] {
        client.session.set_locale(host);
        assert_eq!(client.ok("t", json!({ "key": "name" })).await, plugin, "{host}");
    }
    assert_eq!(client.ok("t", json!({ "key": "absent" })).await, "fallback");
}

#[tokio::test]
async fn a_handler_cannot_keep_itself_running() {
    let (lab, desk) = (Lab::new(), Arc::<Desk>::default());
    let session = plugin(&lab).await.session().workspace("live").shell(desk.clone()).open().unwrap();
    session.set_locale("restless");
    session.settled().await;
    session.settled().await;
    let names: Vec<_> = desk.seen().as_array().unwrap().iter().map(|notice| notice["name"].clone()).collect();
    assert_eq!(names, ["host.context", "host.locale_changed"]);
}
