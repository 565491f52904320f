//! A call's updates as events: `worker.progress`, `worker.log` and `worker.item`.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;
use witcell_runtime::{GuestValue, Update, Updates, blocking};

use crate::state::client::Client;
use crate::state::session::Context;

/// An item of this weight is encoded on a blocking thread.
const LARGE: usize = 256 << 10;

/// For each of a session's calls with a window, how many items its client has taken.
#[derive(Default)]
struct Windows(Mutex<HashMap<String, watch::Sender<u64>>>);

pub(super) fn acknowledge(ctx: &Context, request_id: &str, items: u64) {
    if let Some(taken) = ctx.state(Windows::default).0.lock().get(request_id) {
        taken.send_modify(|before| *before = items.max(*before));
    }
}

#[derive(Serialize)]
struct Event<'a, T> {
    request_id: &'a str,
    #[serde(flatten)]
    update: T,
}

/// Not an [`Event`], since flattening would make a tree of the item first.
#[derive(Serialize)]
struct ItemEvent {
    request_id: String,
    item: GuestValue,
}

/// Awaits `call`, and sends all its updates before it returns. With a `window`, at most so many items are unacknowledged.
pub(super) async fn forward<T>(
    ctx: &Context,
    (request_id, window): (&str, Option<u64>),
    mut updates: Updates,
    call: impl Future<Output = T>,
) -> T {
    let Some(client) = ctx.client() else { return call.await };
    let (windows, (acknowledged, mut taken)) = (ctx.state(Windows::default), watch::channel(0));
    windows.0.lock().insert(request_id.into(), acknowledged.clone());
    let (is_running, mut ended) = watch::channel(());
    let call = async {
        let outcome = call.await;
        windows.0.lock().remove(request_id);
        drop(is_running);
        outcome
    };
    let send = async {
        let mut sent = 0_u64;
        while let Some(update) = updates.next().await {
            match update {
                Update::Progress(update) => client.control_event("worker.progress", &Event { request_id, update }),
                Update::Log(update) => client.control_event("worker.log", &Event { request_id, update }),
                Update::Item(item) => {
                    let room = async {
                        // It fails only without a sender.
                        let _ = taken
                            .wait_for(|taken| window.is_none_or(|window| sent.saturating_sub(*taken) < window))
                            .await;
                        client.room().await;
                    };
                    // What is left after the call's end is little, and its answer must not wait.
                    tokio::select! {
                        biased;
                        () = room => sent += 1,
                        _ = ended.changed() => {}
                    }
                    send_item(client, ItemEvent { request_id: request_id.into(), item }).await;
                }
                _ => {}
            }
        }
    };
    tokio::join!(call, send).0
}

async fn send_item(client: &Arc<Client>, event: ItemEvent) {
    if event.item.weight() < LARGE {
        return client.control_event("worker.item", &event);
    }
    let client = client.clone();
    blocking(move || client.control_event("worker.item", &event)).await;
}
