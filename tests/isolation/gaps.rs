//! Host time and memory that neither fuel nor the memory cap covers by itself.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use witcell::{ErrorCode, Format, Quotas, Session, Theme};

use crate::support::client::{Client, Door};
use crate::support::desk::Desk;
use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

async fn sly(lab: &Lab) -> Session {
    let host = lab.builder().import_sync("test:host/sink", "take", |_, _: (Vec<String>,)| ());
    host.build().await.unwrap().load(wat("sly")).await.unwrap().connect()
}

#[tokio::test]
async fn transcoding_reallocating_and_cleaning_up_all_end_at_the_deadline() {
    let lab = Lab::new();
    let session = sly(&lab).await;
    for (operation, input) in
        [("transcode", Value::Null), ("in_realloc", json!({ "text": "a" })), ("after_return", Value::Null)]
    {
        failed(
            session.call(operation).timeout(Duration::from_millis(50)).value(&input).await.result,
            ErrorCode::Timeout,
        );
    }
}

#[tokio::test]
async fn a_host_call_cannot_be_made_to_allocate_without_bound() {
    let lab = Lab::new();
    let session = sly(&lab).await;
    assert_eq!(ok(&session, "alias", json!({ "count": 60 })).await, Value::Null);
    failed(call(&session, "alias", json!({ "count": 100_000 })).await.result, ErrorCode::PayloadTooLarge);
    failed(call(&session, "zeroes", Value::Null).await.result, ErrorCode::Crashed);
    let probe = lab.session(&guests::rust("probe")).await;
    assert_eq!(ok(&probe, "system.poll", json!({ "entries": 10_000 })).await, 10_000);
    failed(call(&probe, "system.poll", json!({ "entries": 10_001 })).await.result, ErrorCode::PayloadTooLarge);
}

#[tokio::test]
async fn requests_that_are_never_sent_hold_little() {
    let lab = Lab::new();
    let plugin = lab.host().await.load(lab.door_plugin("a", "")).await.unwrap();
    let client = Client::open(plugin.session(), Door::Imports).await;
    assert_eq!(client.ok("http.requests", json!({ "count": 1, "size": 513 })).await, 0);
    assert_eq!(client.ok("http.requests", json!({ "count": 990, "size": 512 })).await, 990);
    client.refused("http.requests", json!({ "count": 1001, "size": 1 }), ErrorCode::MemoryExceeded).await;
}

#[tokio::test]
async fn json_that_fails_deep_inside_gives_a_short_error_in_cbor() {
    let lab = Lab::new();
    let session = lab.bounded(|bounds| bounds.output = 1000).build().await.unwrap();
    let session = session.load(guests::rust("values")).await.unwrap().connect();
    for (depth, inner, code, words) in [
        (100, "1e999".into(), ErrorCode::Crashed, "number out of range"),
        (100, r#"{"a": "\ud800"}"#.into(), ErrorCode::Crashed, "hex escape"),
        (400, "1".into(), ErrorCode::Crashed, "recursion limit"),
        (100, json!("x".repeat(1000)).to_string(), ErrorCode::PayloadTooLarge, "1000 bytes"),
    ] {
        let (text, mut input) = (format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth)), Vec::new());
        ciborium::into_writer(&json!({ "text": text }), &mut input).unwrap();
        let error = failed(session.call("plain.as_json").cbor(&input).await.result, code);
        assert_says(&format!("{:.200}", error.message()), words);
    }
}

#[tokio::test]
async fn shared_memory_collected_types_and_huge_types_are_refused() {
    let lab = Lab::new();
    let host = lab.host().await;
    for module in ["(memory 1 1 shared)", "(type $s (struct)) (func (drop (struct.new $s)))"] {
        let file = lab.write("a.wat", format!("(component (core module {module}))"));
        failed(host.load(file).await.map(drop), ErrorCode::PackageInvalid);
    }
    let doubling: String = (0..17).map(|below| format!("(type (tuple {below} {below}))")).collect();
    let huge = format!(
        r#"(component (type u8) {doubling} (core module $m (memory (export "m") 1) (func (export "f") (result i32) unreachable))
           (core instance $m (instantiate $m)) (func (export "f") (result 17) (canon lift (core func $m "f") (memory (core memory $m "m")))))"#
    );
    let session = host.load(lab.write("a.wat", huge)).await.unwrap().connect();
    let refusal = failed(session.call("f").value(&Value::Null).await.result, ErrorCode::OperationUnknown);
    assert_says(refusal.message(), "too large to describe");
}

#[tokio::test]
async fn events_and_answers_that_nobody_reads_do_not_pile_up() {
    let (lab, desk, mut quotas) = (Lab::new(), Arc::<Desk>::default(), Quotas::default());
    quotas.unread_frames = 10_000;
    let folder = lab.door_plugin("a", "[[contributions.workspaces]]\nid = 'w'\nworker = 'door'");
    let plugin = lab.builder().quotas(quotas).build().await.unwrap().load(folder).await.unwrap();
    let session = plugin.session().workspace("w").shell(desk.clone()).open().unwrap();
    (0..1000).for_each(|turn| session.set_theme([Theme::Dark, Theme::Light][turn % 2]));
    session.settled().await;
    assert_eq!(desk.seen().as_array().unwrap().iter().filter(|it| it["kind"] == "event").count(), 256);

    let ((bridge, mut outgoing), mut frames) = (plugin.session().bridge(Format::Json).unwrap(), Vec::new());
    (0..1000).for_each(|_| bridge.receive(b"?"));
    while let Some(frame) = outgoing.next().await {
        frames.push(frame);
    }
    assert_eq!((outgoing.has_overflowed(), frames.len()), (true, 10_000_usize.div_ceil(frames[0].len() + 64)));
}

#[tokio::test]
async fn a_new_instance_finds_nothing_of_the_last_one_in_its_slot() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.instances = 1).build().await.unwrap();
    let open = async |tenant, mode| {
        host.tenant(tenant).unwrap().load(lab.plugin(&wat("snoop"), mode)).await.unwrap().connect()
    };
    let sessions = [open("a", "").await, open("b", "mode = 'fresh'").await, open("c", "").await];
    // Less than the pool clears in place, and more.
    for (session, pages) in sessions.iter().cycle().zip([0, 0, 1, 40, 40, 3, 0, 100, 100, 1]) {
        assert_eq!(ok(session, "snoop", json!({ "pages": pages })).await, 1, "only its own data");
    }
    assert_eq!(ok(&sessions[0], "snoop", json!({ "pages": 0 })).await, 3 * 8192 + 2, "it does find what is there");
}
