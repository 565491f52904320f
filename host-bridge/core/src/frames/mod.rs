//! The door for clients in any language: Bridge frames in JSON or CBOR.
//! `docs/bridge.md` is the protocol.

mod methods;
mod outgoing;
mod updates;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
pub(crate) use methods::register;
pub use outgoing::Outgoing;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use witcell_runtime::{Error, ErrorCode, Format, Result};

use crate::error::invalid_request;
use crate::session::{Session, SessionBuilder};
use crate::state::backlog::Backlog;
use crate::state::client::Client;
use crate::state::session::Context;
use crate::wire;
use crate::wire::Fields;

/// Bytes of the requests that are unanswered. Each counts as at least [`LEAST`].
const PENDING: usize = 256 << 20;
const LEAST: usize = 64 << 10;
/// About what the host holds for an unanswered request that has small params.
const REQUEST: usize = 8 << 10;

/// The receiving half of a session that is served as frames.
///
/// Dropping it is the end of input: what is pending is answered, and then [`Outgoing`] ends.
pub struct Bridge(Arc<Connection>);

struct Connection {
    session: Session,
    format: Format,
    client: Arc<Client>,
    ready: AtomicBool,
    /// Ordered requests hold this, and get it in the order that they came.
    order: Arc<tokio::sync::Mutex<()>>,
    room: Arc<Semaphore>,
    pending: Backlog,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an integer or a string")]
enum Id {
    Unsigned(u64),
    Signed(i64),
    Text(String),
}

/// An encoded result or an error, and further encoded fields for the frame.
struct Answer(Result<Vec<u8>>, Vec<(&'static str, Vec<u8>)>);

impl From<Result<Vec<u8>>> for Answer {
    fn from(result: Result<Vec<u8>>) -> Self {
        Self(result, Vec::new())
    }
}

type Work = BoxFuture<'static, Answer>;

impl SessionBuilder {
    /// Opens the session for a client that speaks for the plugin, and is not trusted.
    pub fn bridge(self, format: Format) -> Result<(Bridge, Outgoing)> {
        self.serve(format, false, None)
    }

    /// Opens it for a client that is also the host's own side, and may use the `control.*` frames. A capability's
    /// control frames may **name files on this machine**.
    pub fn trusted_bridge(self, format: Format) -> Result<(Bridge, Outgoing)> {
        self.serve(format, true, None)
    }

    /// Opens it for the page around a workspace's frame, in JSON. That is trusted, but can name no file on this machine.
    /// You serve the session's files under `address`, which ends with `/` and cannot be guessed.
    pub fn web_bridge(self, address: impl Into<String>) -> Result<(Bridge, Outgoing)> {
        let address = address.into();
        let files = format!("{address}files/");
        let (bridge, outgoing) = self.serve(Format::Json, true, Some(address))?;
        bridge.0.client.control_event("control.opened", &opening(&bridge.session().ctx, &files));
        Ok((bridge, outgoing))
    }

    fn serve(mut self, format: Format, is_trusted: bool, address: Option<String>) -> Result<(Bridge, Outgoing)> {
        let (client, frames) = Client::new(format, &self.plugin.state.tenant, is_trusted, address);
        let pending = Backlog::new(self.plugin.state.tenant.clone());
        self.setup.client = Some(client.clone());
        let session = self.open()?;
        let outgoing = Outgoing::new(frames, client.clone(), session.clone());
        let room = Arc::new(Semaphore::new(PENDING));
        let connection =
            Connection { session, format, client, ready: false.into(), order: Arc::default(), room, pending };
        Ok((Bridge(Arc::new(connection)), outgoing))
    }
}

impl Bridge {
    /// The most bytes in one frame.
    pub const MAX_FRAME: usize = 96 << 20;

    /// The session that it serves.
    pub fn session(&self) -> &Session {
        &self.0.session
    }

    /// Takes one frame, whatever it holds. Exactly one answer will follow.
    pub fn receive(&self, frame: &[u8]) {
        let connection = &self.0;
        let (id, fields) = match connection.open(frame) {
            Ok(opened) => opened,
            Err(refusal) => return connection.answer(None, Err(refusal).into()),
        };
        let room = connection.room.clone().try_acquire_many_owned(frame.len().max(LEAST) as u32);
        // Its params are copied out of it.
        let memory = connection.pending.add(frame.len().max(REQUEST));
        let (room, (mut work, awaited)) = match connection.accept(fields, room.is_ok(), memory.as_ref().err()) {
            Ok(work) => ((room, memory), work),
            Err(refusal) => return connection.answer(Some(id), Err(refusal).into()),
        };
        // This first poll takes the request's place in any queue, before the next frame can.
        if let Some(answer) = tokio::task::coop::unconstrained(&mut work).now_or_never() {
            drop(room);
            return connection.answer(Some(id), answer);
        }
        let connection = connection.clone();
        tokio::spawn(async move {
            let answer = work.await;
            drop(room);
            connection.answer(Some(id), answer);
            drop(awaited);
        });
    }
}

impl Connection {
    fn open<'a>(&self, frame: &'a [u8]) -> Result<(Id, Fields<'a>)> {
        if frame.len() > Bridge::MAX_FRAME {
            return Err(invalid_request(format!("a frame has at most {} bytes", Bridge::MAX_FRAME)));
        }
        let mut fields = Fields::parse(self.format, frame)
            .map_err(|problem| invalid_request(format!("this is no frame: {problem}")))?;
        Ok((fields.take("id")?, fields))
    }

    /// For a call, it also returns what keeps an upgrade from ending the session before the answer.
    fn accept(
        &self,
        mut frame: Fields<'_>,
        has_room: bool,
        no_memory: Option<&Error>,
    ) -> Result<(Work, Option<Arc<()>>)> {
        let (ctx, method) = (&self.session.ctx, frame.take::<String>("method")?);
        let params = Fields::params(self.format, frame.raw("params"));
        frame.finish()?;
        let always_answers = || params.as_ref().is_ok_and(|params| self.always_answers(&method, params));
        if let Err(expired) = ctx.check_open()
            && !(ctx.plugin.sessions.is_disabled() && always_answers())
        {
            return Err(expired);
        }
        // These are the ways to lower the load.
        let is_relief = matches!(method.as_str(), "worker.cancel" | "control.close");
        if let Some(refusal) = no_memory.filter(|_| !is_relief) {
            return Err(refusal.clone());
        }
        if self.client.is_trusted() && method.starts_with("control.") {
            return Ok((self.dispatch_control(&method, params?)?, None));
        }
        let admitted = match method.as_str() {
            // Cancelling is the way to lower the load, so it is never turned away.
            "worker.cancel" => Ok(()),
            // The host's own side sets its own pace. A browser passes on what a plugin's page sends.
            _ if has_room && self.client.is_trusted() && self.client.address().is_none() => Ok(()),
            _ if has_room => ctx.pace(),
            _ => Err(Error::new(ErrorCode::RateLimited, "too many of the session's requests are still unanswered")),
        };
        if method != "bridge.ready" && !self.ready.load(Ordering::Relaxed) {
            return Err(invalid_request("`bridge.ready` must come first"));
        }
        let awaited = (method == "worker.invoke").then(|| self.client.awaited_calls.clone());
        let work = self.dispatch(&method, params?, admitted.err())?;
        self.ready.store(true, Ordering::Relaxed);
        Ok((work, awaited))
    }

    fn answer(&self, id: Option<Id>, Answer(result, extra): Answer) {
        if let Err(refusal) = self.client.try_send(self.frame(&id, Answer(result, extra.clone()))) {
            self.client.send(self.frame(&id, Answer(Err(answer_too_large(&refusal)), extra)));
        }
        if self.ready.load(Ordering::Relaxed) {
            self.client.release_events();
        }
    }

    fn frame(&self, id: &Option<Id>, Answer(result, extra): Answer) -> Vec<u8> {
        let (id, ok) = (encode_plain(self.format, id), encode_plain(self.format, &result.is_ok()));
        let (name, body) = match result {
            Ok(bytes) => ("result", bytes),
            // Details that CBOR cannot hold give way to that complaint.
            Err(error) => {
                ("error", wire::encode(self.format, &error).unwrap_or_else(|cause| encode_plain(self.format, &cause)))
            }
        };
        wire::object(self.format, [("id", id), ("ok", ok), (name, body)].into_iter().chain(extra).collect())
    }
}

/// The request has run, so this is not `Busy`.
fn answer_too_large(refusal: &Error) -> Error {
    Error::new(ErrorCode::MemoryExceeded, refusal.message()).about("the answer was dropped").retryable()
}

/// For values with no text of a plugin's to be parsed, which is all that can fail.
fn encode_plain(format: Format, value: &impl Serialize) -> Vec<u8> {
    wire::encode(format, value).expect("it is plain data")
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.0.client.end_input();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.client.end();
    }
}

/// The payload of `control.opened`.
fn opening(ctx: &Context, files: &str) -> Value {
    let entry = ctx.workspace().and_then(|workspace| workspace.entry.as_ref());
    let workspace = ctx.workspace().map(|workspace| {
        let providers: Vec<_> = workspace.capture_providers.iter().map(|provider| &provider.id.0).collect();
        json!({
            "id": workspace.id, "has_page": entry.is_some(),
            "allowed_placements": workspace.allowed_placements, "capture_providers": providers,
        })
    });
    json!({ "workspace": workspace, "files": files, "entry": entry.map(|entry| &entry.0) })
}
