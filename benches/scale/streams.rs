//! An async empty call and a stream of 64 KiB items, beside bare wasmtime with fuel.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::{mpsc, oneshot};
use wasmtime::component::{Component, Linker, Source, StreamConsumer, StreamReader, StreamResult};
use wasmtime::{Config, Engine, Store, StoreContextMut, WasmFeatures};
use witcell::Follow;

use crate::rig::guests::repository;
use crate::{Bench, best_of, empty, row};

const CALLS: u32 = 5000;
const ITEMS: u32 = 2000;

/// Takes each item as a `Vec`. It is dropped at the stream's end.
struct Reader(#[expect(dead_code, reason = "it is only held")] oneshot::Sender<()>);

impl StreamConsumer<()> for Reader {
    type Item = Vec<u8>;

    fn poll_consume(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        store: StoreContextMut<'_, ()>,
        mut source: Source<'_, Vec<u8>>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let mut item = None;
        source.read(store, &mut item)?;
        std::hint::black_box(item);
        Poll::Ready(Ok(StreamResult::Completed))
    }
}

pub async fn streams(bench: &Bench) {
    let guest = repository().join("tests/guests/wat/tasks.wat");
    let session = bench.builder().build().await.unwrap().load(&guest).await.unwrap().connect();
    let features = WasmFeatures::CM_ASYNC | WasmFeatures::CM_MORE_ASYNC_BUILTINS | WasmFeatures::CM_THREADING;
    let engine = Engine::new(Config::new().consume_fuel(true).wasm_features(features, true)).unwrap();
    let (component, mut store) =
        (Component::new(&engine, wat::parse_file(guest).unwrap()).unwrap(), Store::new(&engine, ()));
    store.set_fuel(u64::MAX).unwrap();
    let instance = Linker::new(&engine).instantiate_async(&mut store, &component).await.unwrap();
    let bare_empty = instance.get_typed_func::<(), ()>(&mut store, "empty").unwrap();
    let bare_blocks = instance.get_typed_func::<(u32,), (StreamReader<Vec<u8>>,)>(&mut store, "blocks").unwrap();
    let report = |what, [ours, bare]: [f64; 2], count: u32| {
        let each = |time: f64| time / f64::from(count) * 1e6;
        row(what, format!("{:.2} µs, {:.2}x bare wasmtime's {:.2} µs", each(ours), ours / bare, each(bare)), "1.5x");
    };

    let bare = async || {
        for _ in 0..CALLS {
            bare_empty.call_async(&mut store, ()).await.unwrap();
        }
    };
    report("An async empty call, typed", best_of(50, async || empty(&session, CALLS).await, bare).await, CALLS);

    let mut bare = async || {
        let ((stream,), (alive, ended)) =
            (bare_blocks.call_async(&mut store, (ITEMS,)).await.unwrap(), oneshot::channel());
        stream.pipe(&mut store, Reader(alive)).unwrap();
        store.run_concurrent(async |_| ended.await.unwrap_err()).await.unwrap();
    };
    let typed = async || {
        let (sender, mut batches) = mpsc::channel::<Vec<Vec<u8>>>(4);
        let read = async { while std::hint::black_box(batches.recv().await).is_some() {} };
        tokio::join!(session.call("blocks").typed_stream((ITEMS,), sender), read).0.result.unwrap();
    };
    report("An item of 64 KiB, typed", best_of(50, typed, &mut bare).await, ITEMS);
    let by_name = async || {
        let (feed, updates) = Follow::ITEMS.channel();
        let call = session.call("blocks").feed(feed).value(&serde_json::json!({ "count": ITEMS }));
        updates.during(call, |item| drop(std::hint::black_box(item))).await.result.unwrap();
    };
    report("An item of 64 KiB, by name", best_of(50, by_name, &mut bare).await, ITEMS);
}
