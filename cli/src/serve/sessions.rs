//! A session over a WebSocket.

use std::time::Duration;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{Path, Query, State};
use axum::response::Response;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::json;
use tracing::Instrument;
use witcell::{Bridge, Outgoing, Placement, SessionBuilder, Theme};

use super::reply::Reply;
use super::{Base, Member, Place, Server, Shared, random};

pub const PROTOCOL: &str = "witcell";
const PING: Duration = Duration::from_secs(20);
/// A client that sends nothing for this long, not even a pong, is gone.
const SILENCE: Duration = Duration::from_secs(90);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    workspace: Option<String>,
    theme: Option<Theme>,
    locale: Option<String>,
    placement: Option<Placement>,
    user_id: Option<String>,
    device_id: Option<String>,
}

pub async fn open(
    State(server): Shared,
    member: Member,
    (Extension(base), Extension(place)): (Extension<Base>, Extension<Place>),
    (Path(id), Query(options)): (Path<String>, Query<Options>),
    upgrade: WebSocketUpgrade,
) -> Response {
    let span = tracing::info_span!("session", plugin = ?id);
    let upgrade = upgrade.protocols([PROTOCOL]).max_message_size(Bridge::MAX_FRAME).max_frame_size(Bridge::MAX_FRAME);
    upgrade.on_upgrade(move |mut socket| {
        async move {
            let key = random();
            match start(&server, &member, &id, options, format!("{}/frames/{key}/", base.0)).await {
                Ok((bridge, outgoing)) => {
                    server.frames.0.lock().insert(key.clone(), bridge.session().clone());
                    server.metrics.sessions.inc();
                    tracing::debug!("opened");
                    relay(&server, socket, bridge, outgoing).await;
                    server.frames.0.lock().remove(&key);
                    server.metrics.sessions.dec();
                    tracing::debug!("closed");
                }
                // As a frame, because a browser tells a page nothing of a refused handshake.
                Err(refusal) => {
                    let event = json!({ "event": "control.refused", "payload": refusal.1 });
                    let _ = socket.send(event.to_string().into()).await.and(socket.close().await);
                }
            }
            drop(place);
        }
        .instrument(span)
    })
}

async fn start(
    server: &Server,
    member: &Member,
    id: &str,
    options: Options,
    address: String,
) -> Reply<(Bridge, Outgoing)> {
    let Options { workspace, theme, locale, placement, user_id, device_id } = options;
    let plugin = server.plugin(&member.host, id).await?;
    let workspace = workspace.or_else(|| plugin.manifest().workspaces.first().map(|first| first.id.clone()));
    let mut session = workspace.into_iter().fold(plugin.session(), SessionBuilder::workspace);
    session = locale.into_iter().fold(session.theme(theme.unwrap_or_default()), SessionBuilder::locale);
    session = placement.into_iter().fold(session, SessionBuilder::placement);
    if let Some(user) = user_id {
        session = session.user(user, device_id.unwrap_or_default());
    }
    Ok(session.web_bridge(address)?)
}

/// Ending drops `outgoing`, which closes the session and cancels its calls.
async fn relay(server: &Server, socket: WebSocket, bridge: Bridge, mut outgoing: Outgoing) {
    let (mut sink, mut stream) = socket.split();
    let receive = async {
        let mut bridge = Some(bridge);
        loop {
            tokio::select! {
                biased;
                // What is pending is still answered, and then `outgoing` ends.
                () = server.draining(), if bridge.is_some() => bridge = None,
                message = tokio::time::timeout(SILENCE, stream.next()) => match message {
                    Ok(Some(Ok(Message::Text(frame)))) => bridge.iter().for_each(|it| it.receive(frame.as_bytes())),
                    Ok(Some(Ok(Message::Binary(frame)))) => bridge.iter().for_each(|it| it.receive(&frame)),
                    Ok(Some(Ok(_))) => {}
                    _ => return,
                },
            }
        }
    };
    let send = async {
        let mut pings = tokio::time::interval_at(tokio::time::Instant::now() + PING, PING);
        loop {
            let message = tokio::select! {
                frame = outgoing.next() => match frame {
                    Some(frame) => Message::Text(frame.try_into().expect("JSON is text")),
                    None => break,
                },
                _ = pings.tick() => Message::Ping(Default::default()),
            };
            sink.send(message).await?;
        }
        let (code, reason) = match outgoing.has_overflowed() {
            true => (close_code::POLICY, "too many answers were left unread"),
            false => (close_code::AWAY, "the server is stopping"),
        };
        sink.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await
    };
    tokio::select! {
        () = receive => {}
        _ = send => {}
    }
}
