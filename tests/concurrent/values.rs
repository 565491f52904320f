//! What goes in and comes out, by name and typed.

use std::time::Duration;

use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use witcell::wasmtime::component::{ComponentType, Lift, Lower};
use witcell::{ErrorCode, Executor, Follow, Items, Later, Payload, Update};

use super::{flow, followed, row};
use crate::support::{Lab, assert_says, base64, call, details, failed, guests, ok, run, unbase64, wat};

#[derive(Debug, PartialEq, ComponentType, Lift, Lower)]
#[component(record)]
struct Row {
    n: u32,
    text: String,
}

impl Payload for Row {
    fn size(&self) -> usize {
        4 + self.text.size()
    }
}

#[tokio::test]
async fn by_name_a_stream_is_a_list_and_a_future_its_value() {
    for executor in [Executor::Inline, Executor::Dedicated(1.try_into().unwrap())] {
        let lab = Lab::new();
        let host = lab.builder().executor(executor).build().await.unwrap();
        let session = host.load(guests::rust("flow")).await.unwrap().connect();
        let many = Value::from_iter((0..3000).map(row));
        assert_eq!(ok(&session, "count", Value::Null).await, 1);
        for (name, input, output) in [
            ("plain", json!({ "row": row(2) }), row(2)),
            ("wide", json!({ "row": row(1), "more": [-5, 0.5, 1.25] }), json!([row(1), -5, 0.5, 1.25])),
            ("rows", json!({ "count": 3, "pause_ms": 1 }), json!([row(0), row(1), row(2)])),
            ("rows", json!({ "count": 0, "pause_ms": 0 }), json!([])),
            ("bytes", json!({ "kib": 700 }), json!(base64("x".repeat(700 << 10)))),
            ("blocks", json!({ "count": 2, "size": 1 }), json!(["AA==", "AQ=="])),
            ("ending", json!({ "how": "ok" }), json!([1, u64::MAX.to_string()])),
            ("shout", json!({ "text": "tea 茶" }), json!("TEA 茶")),
            ("sum", json!({ "rows": many, "bytes": base64([1; 300_000]) }), json!(4_498_500 + 9000 + 300_000)),
            ("sum", json!({ "rows": [] }), json!(0)),
            ("same", json!({ "rows": many }), many.clone()),
        ] {
            assert!(ok(&session, name, input.clone()).await == output, "{name}");
            let native = session.call(name).native(session.call(name).input(&input).unwrap()).await;
            assert!(json!(native.result.unwrap()) == output, "{name}");
        }
        assert_eq!(
            details(&failed(
                call(&session, "ending", json!({ "how": "no" })).await.result,
                ErrorCode::WorkerRequestFailed
            )),
            "no"
        );
        failed(call(&session, "blocks", json!({ "count": 1, "size": 0 })).await.result, ErrorCode::WorkerRequestFailed);
        assert_says(
            failed(call(&session, "sum", json!({ "rows": [1] })).await.result, ErrorCode::InputInvalid).message(),
            "`rows[0]`",
        );
        // None of those has cost it its instance.
        assert_eq!(ok(&session, "count", Value::Null).await, 2);
    }
}

#[tokio::test]
async fn typed_calls_take_and_return_streams_and_futures() {
    let lab = Lab::new();
    let session = flow(&lab).await;
    let rows = || vec![Row { n: 1, text: "茶".into() }, Row { n: 2, text: "茶茶".into() }];
    assert_eq!(session.call("count").typed::<_, (u32,)>(()).await.result.unwrap(), (1,));
    let given = (Items::new(stream::iter([rows(), Vec::new(), rows()])), Some(Items::new(stream::iter([vec![7_u8]]))));
    assert_eq!(session.call("sum").typed::<_, (u64,)>(given).await.result.unwrap(), (31,));
    let shouted = session.call("shout").typed_future::<_, String>((Later::new(async { String::from("tea") }),)).await;
    assert_eq!(shouted.result.unwrap(), "TEA");

    let (sender, mut batches) = mpsc::channel::<Vec<Row>>(4);
    session.call("rows").typed_stream((3_u32, 0_u32), sender).await.result.unwrap();
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| batches.try_recv().ok()).flatten().skip(1)), rows());
    let (sender, mut batches) = mpsc::channel::<Vec<Row>>(1);
    let leave = async move { batches.recv().await.unwrap()[0].n };
    let (left, first) = tokio::join!(session.call("rows").typed_stream((2_u32, 600_000_u32), sender), leave);
    assert_eq!((left.result.unwrap_err().code(), first), (ErrorCode::Cancelled, 0));
}

#[tokio::test]
async fn the_first_item_arrives_before_the_second_is_made_and_a_reader_that_leaves_cancels() {
    let lab = Lab::new();
    let (session, (feed, mut updates)) = (flow(&lab).await, Follow::ALL.channel());
    let call = session.call("rows").feed(feed).value(&json!({ "count": 2, "pause_ms": 600_000 }));
    let read = async move { json!([updates.next().await, updates.next().await, updates.next().await]) };
    let (outcome, heard) = tokio::join!(call, read);
    let progress = json!({ "progress": { "done": 1, "total": 2, "message": "rows" } });
    let expected = [progress, json!({ "log": { "level": "info", "message": "row 0" } }), json!({ "item": row(0) })];
    assert!(expected.iter().all(|update| heard.as_array().unwrap().contains(update)), "{heard}");
    failed(outcome.result, ErrorCode::Cancelled);
}

#[tokio::test]
async fn a_failure_after_some_items_is_told_from_the_end() {
    let lab = Lab::new();
    let session = flow(&lab).await;
    for (how, ending) in
        [("ok", Ok(json!([]))), ("err", Err(ErrorCode::WorkerRequestFailed)), ("panic", Err(ErrorCode::Crashed))]
    {
        let (outcome, heard) = followed(session.call("ending"), Follow::ITEMS, json!({ "how": how })).await;
        assert_eq!(heard, [json!({ "item": 1 }), json!({ "item": u64::MAX.to_string() })]);
        assert_eq!(outcome.result.map_err(|error| error.code()), ending);
    }
}

#[tokio::test]
async fn a_gibibyte_passes_through_a_tenant_with_a_few_mebibytes() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.tenant_memory = 8 << 20).build().await.unwrap();
    let session = host.load(wat("tasks")).await.unwrap().connect();
    let ((feed, updates), mut size) = (Follow::ITEMS.channel(), 0);
    let call = session.call("blocks").timeout(Duration::MAX).feed(feed).value(&json!({ "count": 16384 }));
    let outcome = updates.during(call, |update| {
        let Update::Item(block) = update else { panic!("{update:?}") };
        let mut cbor = Vec::new();
        ciborium::into_writer(&block, &mut cbor).unwrap();
        size += cbor.len() - 5;
    });
    let outcome = outcome.await;
    assert_eq!((outcome.result.unwrap(), size), (json!([]), 1 << 30));
    assert!(outcome.receipt.fuel > 1 << 30);
    failed(crate::support::call(&session, "blocks", json!({ "count": 16384 })).await.result, ErrorCode::MemoryExceeded);
}

#[tokio::test]
async fn each_item_counts_against_the_output_limit_and_so_does_a_whole_list() {
    let lab = Lab::new();
    let host = lab.bounded(|bounds| bounds.output = 1000).build().await.unwrap();
    let session = host.load(guests::rust("flow")).await.unwrap().connect();
    let blocks = |size| json!({ "count": 50, "size": size });
    assert_eq!(followed(session.call("blocks"), Follow::ITEMS, blocks(900)).await.1.len(), 50);
    failed(followed(session.call("blocks"), Follow::ITEMS, blocks(1001)).await.0.result, ErrorCode::PayloadTooLarge);
    failed(call(&session, "blocks", blocks(100)).await.result, ErrorCode::PayloadTooLarge);
    failed(call(&session, "bytes", json!({ "kib": 1 })).await.result, ErrorCode::PayloadTooLarge);
    let (_, chunks) = followed(session.call("bytes"), Follow::ITEMS, json!({ "kib": 1 })).await;
    assert_eq!(Vec::from_iter(chunks.iter().map(|chunk| unbase64(&chunk["item"]).len())), [1000, 24]);
}

#[tokio::test(start_paused = true)]
async fn a_plain_workers_progress_is_thinned_out_and_its_last_report_arrives() {
    let lab = Lab::local();
    let host = witcell_core::Host::builder().cache(lab.home().join("cache")).record(1 << 20).build().await.unwrap();
    let (session, (feed, updates), mut heard) =
        (host.load(wat("progress")).await.unwrap().connect(), Follow::PROGRESS.channel(), Vec::new());
    let call = session.call("work").feed(feed).value(&json!({ "steps": 20_000 }));
    let outcome = updates.during(call, |update| heard.push(json!(update))).await;
    assert_eq!(heard[1..], [json!({ "progress": { "done": 20_000, "total": 20_000, "message": "<b>\u{1b}" } })]);
    let replay = host.replay(outcome.receipt.recording().unwrap().to_bytes().unwrap(), None).await.unwrap();
    assert_eq!(replay.divergence, None);
}

#[test]
fn a_recording_of_an_async_call_is_refused_in_words() {
    let lab = Lab::new();
    let ran = run(lab.witcell().arg("call").arg(wat("tasks")).args(["empty", "--record", "a.rec"]));
    assert_eq!((ran.status, lab.path("a.rec").exists()), (1, false));
    assert_says(&ran.stderr, "the call was not recorded: its component is async");
}

#[tokio::test]
async fn a_stream_inside_a_list_or_without_values_is_unsupported_alone() {
    let lab = Lab::new();
    let text = r#"(component (core module $m (memory (export "m") 1) (func (export "f") (result i32) (i32.const 0)))
      (core instance $i (instantiate $m))
      (func (export "nested") (result (list (stream u8))) (canon lift (core func $i "f") (memory (core memory $i "m"))))
      (func (export "ticks") (result (stream)) (canon lift (core func $i "f")))
      (func (export "zero") (result u32) (canon lift (core func $i "f"))))"#;
    let plugin = lab.load(&lab.write("x.wat", text), "").await;
    assert_eq!(Vec::from_iter(plugin.workers()[0].unsupported().iter().map(|it| &*it.name)), ["nested", "ticks"]);
    assert_eq!(ok(&plugin.connect(), "zero", Value::Null).await, 0);
}

#[tokio::test]
async fn a_read_in_a_waitable_set_may_be_cancelled_only_if_its_stream_has_no_items() {
    let component = |item: &str| {
        format!(
            r#"(component (type $stream (stream {item}))
  (core module $shared (memory (export "memory") 1)) (core instance $shared (instantiate $shared))
  (alias core export $shared "memory" (core memory $memory))
  (core func $new (canon stream.new $stream)) (core func $read (canon stream.read $stream async (memory $memory)))
  (core func $cancel (canon stream.cancel-read $stream))
  (core func $set (canon waitable-set.new)) (core func $join (canon waitable.join))
  (core module $guest
    (import "" "new" (func $new (result i64))) (import "" "read" (func $read (param i32 i32 i32) (result i32)))
    (import "" "cancel" (func $cancel (param i32) (result i32)))
    (import "" "set" (func $set (result i32))) (import "" "join" (func $join (param i32 i32)))
    (func (export "run") (result i32) (local $reader i32)
      (drop (call $read (local.tee $reader (i32.wrap_i64 (call $new))) (i32.const 0) (i32.const 1)))
      (call $join (local.get $reader) (call $set))
      (call $cancel (local.get $reader))))
  (core instance $guest (instantiate $guest (with "" (instance (export "new" (func $new)) (export "read" (func $read))
    (export "cancel" (func $cancel)) (export "set" (func $set)) (export "join" (func $join))))))
  (func (export "run") async (result u32) (canon lift (core func $guest "run"))))"#
        )
    };
    let lab = Lab::new();
    let host = lab.host().await;
    let run = async |item| {
        call(&host.load_bytes("test", component(item).into_bytes()).await.unwrap().connect(), "run", Value::Null)
            .await
            .result
    };
    const CANCELLED: u32 = 2;
    assert_eq!(run("").await.unwrap(), CANCELLED);
    assert_says(failed(run("u8").await, ErrorCode::Crashed).message(), "while added to a waitable set");
}
