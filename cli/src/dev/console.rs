//! The console's page, and the socket that keeps it up to date. Its source is in `cli/console`.

use std::sync::Arc;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::header;
use axum::response::Html;
use axum::routing::get;
use axum::{Extension, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc, watch};
use witcell::{EndedCall, JsonText, Plugin};
use witcell_server::{BaseUrl, ConnectionHold, Member, Server};

/// Calls kept for a console that falls behind.
const BACKLOG: usize = 256;

pub struct Console {
    pub plugin: watch::Sender<Option<Plugin>>,
    /// `State` in `console/src/model.ts`.
    pub(super) state: watch::Sender<Value>,
    calls: broadcast::Sender<String>,
    wishes: mpsc::Sender<Wish>,
}

/// A change of grants that a console asks for.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Wish {
    /// It applies to what is held by then, so that quick switches do not undo each other.
    Switch {
        grant: String,
        on: bool,
    },
    Only {
        grants: Vec<String>,
    },
}

impl Wish {
    pub(super) fn applied_to(self, held: &[String]) -> Vec<String> {
        match self {
            Self::Switch { grant, on } => {
                held.iter().filter(|other| **other != grant).chain(on.then_some(&grant)).cloned().collect()
            }
            Self::Only { grants } => grants,
        }
    }
}

impl Console {
    /// Also returns the grants that are asked for in it.
    pub fn new() -> (Arc<Self>, mpsc::Receiver<Wish>) {
        let state = json!({ "generation": 0, "wishes": 0, "warnings": [], "plugin": null, "grants": [] });
        let (wishes, wished) = mpsc::channel(16);
        let (plugin, state, calls) =
            (watch::Sender::new(None), watch::Sender::new(state), broadcast::Sender::new(BACKLOG));
        (Arc::new(Self { plugin, state, calls, wishes }), wished)
    }

    pub fn report(&self, call: &EndedCall<'_>) {
        let EndedCall { worker_id, operation, error, receipt, .. } = call;
        let error = error.map(|error| {
            // As text, so that its numbers stay as they are.
            let details = error.details().map(JsonText::as_str).filter(|details| details.len() <= 64 << 10);
            json!({ "code": error.code(), "message": error.message(), "details": details })
        });
        let call = json!({ "worker": worker_id, "operation": format!("{operation:.200}"), "error": error, "receipt": receipt });
        // No console may be open.
        let _ = self.calls.send(json!({ "call": call }).to_string());
    }

    async fn inform(&self, mut socket: WebSocket, server: &Server) -> Option<()> {
        let (mut state, mut calls) = (self.state.subscribe(), self.calls.subscribe());
        state.mark_changed();
        loop {
            let message = tokio::select! {
                _ = state.changed() => json!({ "state": *state.borrow_and_update() }).to_string(),
                call = calls.recv() => match call {
                    Err(RecvError::Lagged(count)) => json!({ "missed": count }).to_string(),
                    call => call.ok()?,
                },
                message = socket.recv() => {
                    if let Message::Text(text) = message?.ok()? {
                        self.wishes.send(serde_json::from_str(&text).ok()?).await.ok()?;
                    }
                    continue;
                }
                () = server.draining() => return None,
            };
            socket.send(message.into()).await.ok()?;
        }
    }
}

pub fn routes(console: Arc<Console>, server: Server) -> Router {
    let page = async |Extension(base): Extension<BaseUrl>| {
        // `frame-src` is what keeps a workspace from navigating to the network.
        let policy = format!(
            "default-src 'self'; img-src 'self' data:; frame-src {base}/frames/; object-src 'none'; base-uri 'none'; \
             form-action 'none'; frame-ancestors 'none'"
        );
        ([(header::CONTENT_SECURITY_POLICY, policy)], Html(include_str!("../../console/index.html")))
    };
    let events = move |_: Member, place: Extension<ConnectionHold>, upgrade: WebSocketUpgrade| async move {
        upgrade
            .protocols(["witcell"])
            .on_upgrade(async move |socket| drop((console.inform(socket, &server).await, place)))
    };
    let file =
        |media_type: &'static str, text: &'static str| get(async move || ([(header::CONTENT_TYPE, media_type)], text));
    Router::new()
        .route("/", get(page))
        .route("/console/events", get(events))
        .route("/console/console.js", file("text/javascript", include_str!("../../console/dist/console.js")))
        .route("/console/base.css", file("text/css", include_str!("../../console/base.css")))
        .route("/console/console.css", file("text/css", include_str!("../../console/console.css")))
        .route("/console/icon.svg", file("image/svg+xml", include_str!("../../console/icon.svg")))
}
