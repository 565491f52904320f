//! The door for clients in any language: Bridge frames in JSON or CBOR.
//! `docs/bridge.md` is the protocol.

mod agent;
mod backlog;
mod control;
mod inspect;
mod methods;
mod sink;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
pub use sink::Outgoing;
pub(crate) use sink::Sink;
use tokio::sync::Semaphore;

use self::backlog::Backlog;
use self::control::Control;
use crate::session::Site;
use crate::wire::{self, Fields};
use crate::{Error, ErrorCode, Format, Result, Session, SessionBuilder, invalid_request, workspace};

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
    sink: Arc<Sink>,
    /// Only for the trusted side.
    control: Option<Arc<Control>>,
    ready: AtomicBool,
    /// Storage requests and publishes hold this, and get it in the order that they came.
    storage: Arc<tokio::sync::Mutex<()>>,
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
        self.serve(format, false)
    }

    /// Opens it for a client that is also the host's own side. It may use the `control.*`
    /// frames, which **name files on this machine**, and it is the session's shell and Agent. A
    /// [`shell`](Self::shell) that was given keeps the file dialogs, and an [`agent`](Self::agent) the triggers.
    pub fn trusted_bridge(self, format: Format) -> Result<(Bridge, Outgoing)> {
        self.serve(format, true)
    }

    /// Opens it for the page around a workspace's frame, in JSON. That is trusted like the client of a
    /// [`trusted_bridge`](Self::trusted_bridge), but can name no file on this machine. You serve
    /// [`Session::web_file`] under `address`, which ends with `/` and cannot be guessed. Refs are addresses there.
    pub fn web_bridge(mut self, address: impl Into<String>) -> Result<(Bridge, Outgoing)> {
        let address = address.into();
        let files = format!("{address}files/");
        self.setup.site = Some(Site::new(address));
        let (bridge, outgoing) = self.serve(Format::Json, true)?;
        bridge.0.sink.control_event("control.opened", &inspect::opening(&bridge.session().ctx, &files));
        Ok((bridge, outgoing))
    }

    fn serve(mut self, format: Format, trusted: bool) -> Result<(Bridge, Outgoing)> {
        let (sink, frames) = Sink::new(format, &self.plugin.state.tenant, trusted);
        let pending = Backlog::new(self.plugin.state.tenant.clone());
        let control =
            trusted.then(|| Arc::new(Control::new(sink.clone(), self.setup.shell.take(), self.setup.site.is_some())));
        if let Some(control) = &control {
            self.setup.shell = Some(control.clone());
            self.setup.agent.get_or_insert_with(|| control.clone());
        }
        self.setup.client = Some(sink.clone());
        let session = self.open()?;
        let outgoing = Outgoing::new(frames, sink.clone(), session.clone());
        let room = Arc::new(Semaphore::new(PENDING));
        let connection =
            Connection { session, format, sink, control, ready: false.into(), storage: Arc::default(), room, pending };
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
        let (room, mut work) = match connection.accept(fields, room.is_ok(), memory.as_ref().err()) {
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

    fn accept(&self, mut frame: Fields<'_>, has_room: bool, no_memory: Option<&Error>) -> Result<Work> {
        let (ctx, method) = (&self.session.ctx, frame.take::<String>("method")?);
        let params = Fields::params(self.format, frame.raw("params"));
        frame.finish()?;
        // The workspace API has an answer of its own for an installation that is disabled.
        let is_workspace_call = || {
            method == "host.service.invoke" && params.as_ref().is_ok_and(|it| it.is("service_id", workspace::SERVICE))
        };
        if let Err(expired) = ctx.check_open()
            && !(ctx.plugin.sessions.is_disabled() && is_workspace_call())
        {
            return Err(expired);
        }
        // These are the ways to lower the load.
        let is_relief = matches!(method.as_str(), "worker.cancel" | "control.close");
        if let Some(refusal) = no_memory.filter(|_| !is_relief) {
            return Err(refusal.clone());
        }
        if let (Some(control), Some(method)) = (&self.control, method.strip_prefix("control.")) {
            if method == "invoke" {
                let mut params = params?;
                let run = params.take("run")?;
                return self.invoke(params, Some(run));
            }
            return control.dispatch(&self.session, self.format, method, params?);
        }
        let admitted = match method.as_str() {
            // Cancelling is the way to lower the load, so it is never turned away.
            "worker.cancel" => Ok(()),
            _ if has_room => ctx.pace(),
            _ => Err(Error::new(ErrorCode::RateLimited, "too many of the session's requests are still unanswered")),
        };
        if method != "bridge.ready" && !self.ready.load(Ordering::Relaxed) {
            return Err(invalid_request("`bridge.ready` must come first"));
        }
        let work = self.dispatch(&method, params?, admitted)?;
        self.ready.store(true, Ordering::Relaxed);
        Ok(work)
    }

    fn answer(&self, id: Option<Id>, Answer(result, extra): Answer) {
        if let Err(refusal) = self.sink.try_send(self.frame(&id, Answer(result, extra.clone()))) {
            self.sink.send(self.frame(&id, Answer(Err(answer_too_large(&refusal)), extra)));
        }
        if self.ready.load(Ordering::Relaxed) {
            self.sink.release_events();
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
        if let Some(control) = &self.0.control {
            control.dismiss_dialogs();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.sink.end();
    }
}

/// Decodes the named params, and makes the future of `$body`'s value, encoded.
macro_rules! method {
    ($format:expr, $params:ident, || $body:expr) => {
        method!($format, $params, | | $body)
    };
    ($format:expr, $params:ident, |$($name:ident: $ty:ty),*| $body:expr) => {{
        $(let $name: $ty = $params.take(stringify!($name))?;)*
        $params.finish()?;
        let format = $format;
        futures_util::FutureExt::boxed(async move { $crate::wire::encode(format, &$body) })
    }};
}
use method;

fn unknown_method(method: &str) -> Error {
    invalid_request(format!("there is no method `{method:.100}`"))
}
