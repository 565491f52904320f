//! A session over a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Path, Query, Request, State};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tracing::Instrument;
use tungstenite::protocol::frame::coding::CloseCode;
use witcell::{Bridge, Outgoing, Placement, SessionBuilder, Theme};

use super::connections::linger;
use super::reply::Reply;
use super::websocket::{self, Close, Incoming, Reader, Writer};
use super::{BaseUrl, ConnectionHold, Member, ServerState, Shared, random};

const PROTOCOL: &str = "witcell";
const PING: Duration = Duration::from_secs(20);
/// A client that sends nothing for this long, not even a pong, is gone.
const SILENCE: Duration = Duration::from_secs(90);
/// For the close frame to be sent.
const CLOSE_TIME: Duration = Duration::from_secs(5);
/// For a refused client to show, by sending something, that it has seen the connection open.
const OPEN_TIME: Duration = Duration::from_secs(1);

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
    (Extension(base), Extension(place)): (Extension<BaseUrl>, Extension<ConnectionHold>),
    (Path(id), Query(options)): (Path<String>, Query<Options>),
    mut request: Request,
) -> Reply {
    let span = tracing::info_span!("session", plugin = ?id);
    let (response, upgrade) = websocket::accept(&mut request, PROTOCOL)?;
    let session = async move {
        let Ok(stream) = upgrade.await else { return };
        let (mut input, mut output) = tokio::io::split(TokioIo::new(stream));
        let (key, mut writer) = (random(), Writer(BufWriter::new(&mut output)));
        let reloaded = server.reloaded();
        let started = async {
            place.begin_session()?;
            start(&server, &member, &id, options, format!("{base}/frames/{key}/")).await
        };
        match started.await {
            Ok((bridge, outgoing)) => {
                server.frames.0.lock().insert(key.clone(), (bridge.session().clone(), member.clone()));
                server.metrics.sessions.inc();
                tracing::debug!("opened");
                let reader = Reader::new(BufReader::new(&mut input), member.host.clone());
                relay((&server, &member), (reader, writer), (bridge, outgoing), reloaded).await;
                server.frames.0.lock().remove(&key);
                server.metrics.sessions.dec();
                tracing::debug!("closed");
            }
            // As a frame, because a browser tells a page nothing of a refused handshake.
            Err(refusal) => {
                let event = json!({ "event": "control.refused", "payload": refusal.1 });
                let _ = writer.text(event.to_string().as_bytes()).await;
                // Firefox drops a connection that closes before it is reported open, and that frame with it.
                let _ = tokio::time::timeout(OPEN_TIME, input.read_u8()).await;
                let _ = writer.close(Close(CloseCode::Normal, "")).await;
            }
        }
        linger(input.unsplit(output), place.release().as_deref()).await;
    };
    tokio::spawn(session.instrument(span));
    Ok(response)
}

async fn start(
    server: &ServerState,
    member: &Member,
    id: &str,
    options: Options,
    address: String,
) -> Reply<(Bridge, Outgoing)> {
    let Options { workspace, theme, locale, placement, user_id, device_id } = options;
    let plugin = server.plugin(&member.host, id, None).await?;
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
async fn relay(
    (server, member): (&ServerState, &Member),
    (mut reader, mut writer): (Reader<impl AsyncRead + Unpin>, Writer<impl AsyncWrite + Unpin>),
    (bridge, mut outgoing): (Bridge, Outgoing),
    reloaded: impl Future<Output = ()>,
) {
    let (session, bridge) = (bridge.session().clone(), Mutex::new(Some(Arc::new(bridge))));
    let ((pinged, mut pings), (must_close, mut closing)) = (mpsc::channel(1), oneshot::channel());
    let receive = async {
        let close = loop {
            match tokio::time::timeout(SILENCE, reader.next()).await {
                Ok(Ok(Incoming::Message(message))) => {
                    let Some(bridge) = bridge.lock().clone() else { continue };
                    member.work_on(message.bytes.len(), move || receive(&bridge, message)).await;
                }
                // One pong may answer several pings.
                Ok(Ok(Incoming::Ping(payload))) => drop(pinged.try_send(payload)),
                Ok(Ok(Incoming::Pong)) => {}
                Ok(Err(close)) => break close,
                Err(_) => break Close(CloseCode::Policy, "the client has been silent for too long"),
            }
        };
        drop(reader);
        let _ = must_close.send(close);
        // A large answer may be half sent. Its calls need not wait for that.
        session.close();
        tokio::time::sleep(CLOSE_TIME).await;
    };
    let stop = async {
        // What is pending is still answered, and then `outgoing` ends.
        server.draining.cancelled().await;
        bridge.lock().take();
        server.stopping.cancelled().await;
        session.close_with_reason("server_stopping");
        std::future::pending().await
    };
    let reload = async {
        tokio::select! {
            () = reloaded => session.close_with_reason("reloaded"),
            () = member.clone().lapsed() => session.close_with_reason("token_revoked"),
        }
        std::future::pending().await
    };
    let send = async {
        let mut heartbeat = tokio::time::interval_at(tokio::time::Instant::now() + PING, PING);
        let close = loop {
            tokio::select! {
                biased;
                Ok(close) = &mut closing => break close,
                Some(payload) = pings.recv() => writer.pong(&payload).await?,
                _ = heartbeat.tick() => writer.ping().await?,
                frame = outgoing.next() => match frame {
                    Some(frame) => writer.text(&frame).await?,
                    None if outgoing.has_overflowed() => break Close(CloseCode::Policy, "too many answers were left unread"),
                    None => break Close(CloseCode::Away, "the server is stopping"),
                },
            }
        };
        writer.close(close).await
    };
    tokio::select! {
        () = receive => {}
        () = stop => {}
        () = reload => {}
        _ = send => {}
    }
}

/// Takes the whole message, so that it is counted for as long as its bytes are held.
fn receive(bridge: &Bridge, message: websocket::Message) {
    bridge.receive(&message.bytes);
}
