//! One request, from the guest's body to the head of the response.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody};

use super::body::{Inbox, Incoming, Kept, Room, Unread, receive};
use super::{ConnectTimeout, Sender};
use crate::sandbox::{Logs, Sandbox};
use crate::scope::Signal;
use crate::tenancy::Account;
use crate::trace::{Exchange, Notes, Reply, digest};
use crate::{Error, ErrorCode, LogLevel, Reservation, Scope};

/// Requests of one instance whose responses have not arrived whole. Others wait.
const MAX_IN_FLIGHT: usize = 8;

/// Runs beside a response for as long as the guest keeps its body.
pub(super) type Done = Box<dyn Future<Output = Result<(), HttpError>> + Send>;
type Answer = Result<(http::Response<WasiBody>, Done), HttpError>;

/// The requests of one call.
pub(super) struct Exchanges {
    sender: Arc<Sender>,
    max_body: usize,
    scope: Arc<Scope>,
    account: Account,
    logs: Arc<Mutex<Logs>>,
    tape: Option<Arc<Mutex<Notes>>>,
    started: AtomicU64,
    in_flight: Arc<Semaphore>,
    room: Room,
    /// Each with its request's number.
    inboxes: Mutex<Vec<(u64, Weak<Inbox>)>>,
    ended: Signal,
}

impl Exchanges {
    pub fn new(sandbox: &mut Sandbox, unread: &Unread) -> Arc<Self> {
        let sender = sandbox.http_sender.clone();
        let max_body = (sender.max_body)(&sandbox.watch().scope);
        Arc::new(Self {
            room: unread.room_for(max_body.saturating_mul(MAX_IN_FLIGHT)),
            max_body,
            sender,
            scope: sandbox.watch().scope.clone(),
            account: sandbox.memory.account().clone(),
            logs: sandbox.logs().clone(),
            tape: sandbox.tape.as_ref().map(|tape| tape.notes.clone()),
            started: AtomicU64::new(0),
            in_flight: Arc::new(Semaphore::new(MAX_IN_FLIGHT)),
            inboxes: Mutex::default(),
            ended: Signal::default(),
        })
    }

    pub fn end(&self, kept: &mut Kept) {
        self.ended.fire();
        let mut inboxes = std::mem::take(&mut *self.inboxes.lock());
        inboxes.sort_by_key(|(number, _)| *number);
        for (number, inbox) in inboxes.into_iter().filter_map(|(number, inbox)| Some((number, inbox.upgrade()?))) {
            match inbox.keep_if_whole(|piece| self.tape.iter().for_each(|tape| tape.lock().write_piece(number, piece)))
            {
                true => kept.add(&inbox),
                false => inbox.discard(),
            }
        }
    }

    pub fn start(
        self: Arc<Self>,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> impl Future<Output = Answer> {
        let number = self.started.fetch_add(1, Relaxed);
        async move { self.until_ended(self.exchange(number, request, options)).await }
    }

    async fn until_ended<T>(&self, work: impl Future<Output = Result<T, HttpError>>) -> Result<T, HttpError> {
        tokio::select! {
            biased;
            () = self.ended.fired() => Err(HttpError::ConnectionTerminated),
            result = work => result,
        }
    }

    /// Sends a request, or in a replay looks it up.
    async fn exchange(
        self: &Arc<Self>,
        number: u64,
        request: http::Request<WasiBody>,
        options: RequestOptions,
    ) -> Answer {
        if number >= MAX_IN_FLIGHT as u64 && self.tape.as_ref().is_some_and(|tape| tape.lock().was_refused(number)) {
            return Err(HttpError::ConnectionLimitReached);
        }
        let (mut memory, (head, body)) = (Reservation::empty(self.account.clone()), request.into_parts());
        let request = http::Request::from_parts(head, collect(body, self.max_body, &mut memory).await?);
        self.logs.lock().unbilled += request.body().len();
        let taped = self.tape.as_ref().map(|tape| (tape, fingerprint(&request)));
        if let Some((tape, (digest, line))) = taped.as_ref().filter(|(tape, _)| tape.lock().is_replay) {
            let recorded = tape.lock().read(number, *digest, line);
            let Some(Exchange { reply, pieces, .. }) = recorded else { return std::future::pending().await };
            let body = self.incoming(number, Inbox::with(pieces));
            return Ok((self.respond(reply, body)?, Box::new(async { Ok(()) })));
        }
        // Only now, since a guest may finish its requests' bodies in any order.
        let permit = self.in_flight.clone().acquire_owned().await.expect("never closed");
        let inbox = Arc::<Inbox>::default();
        let (reply, receiving) = self.send(request, options, (inbox.clone(), permit)).await;
        if let Some((tape, (digest, request))) = taped {
            tape.lock().write(Exchange { number, digest, request, reply: reply.clone(), pieces: Vec::new() });
        }
        Ok((self.respond(reply, self.incoming(number, inbox))?, receiving))
    }

    async fn send(
        self: &Arc<Self>,
        mut request: http::Request<Bytes>,
        options: RequestOptions,
        (inbox, permit): (Arc<Inbox>, OwnedSemaphorePermit),
    ) -> (Reply, Done) {
        if let Some(limit) = options.connect_timeout {
            request.extensions_mut().insert(ConnectTimeout(limit));
        }
        let sending = (self.sender.send)(self.scope.clone(), request);
        let reply = match tokio::time::timeout(options.first_byte_timeout.unwrap_or(Duration::MAX), sending).await {
            Err(_) => Reply::Timeout,
            Ok(Err(error)) if error.code() == ErrorCode::Timeout => Reply::ConnectTimeout,
            Ok(Err(error)) => {
                Reply::Failure { is_denial: error.code() == ErrorCode::PermissionDenied, message: error.to_string() }
            }
            Ok(Ok(response)) => {
                let ((head, body), this) = (response.into_parts(), self.clone());
                let patience = options.between_bytes_timeout.unwrap_or(Duration::MAX);
                let receiving = async move {
                    let _permit = permit;
                    this.until_ended(receive(body, patience, &this.room, &inbox)).await
                };
                let headers =
                    head.headers.iter().map(|(name, value)| (name.to_string(), ByteBuf::from(value.as_bytes())));
                return (Reply::Head { status: head.status.as_u16(), headers: headers.collect() }, Box::new(receiving));
            }
        };
        (reply, Box::new(async { Ok(()) }))
    }

    fn incoming(&self, number: u64, inbox: Arc<Inbox>) -> WasiBody {
        let mut inboxes = self.inboxes.lock();
        if inboxes.len() == inboxes.capacity() {
            inboxes.retain(|(_, inbox)| inbox.strong_count() > 0);
        }
        inboxes.push((number, Arc::downgrade(&inbox)));
        if self.ended.has_fired() {
            inbox.discard();
        }
        Incoming { inbox, logs: self.logs.clone(), tape: self.tape.clone().map(|tape| (tape, number)) }.boxed_unsync()
    }

    fn respond(&self, reply: Reply, body: WasiBody) -> Result<http::Response<WasiBody>, HttpError> {
        let (status, headers, body) = match reply {
            Reply::Timeout => return Err(HttpError::HttpResponseTimeout),
            Reply::ConnectTimeout => return Err(HttpError::ConnectionTimeout),
            Reply::Failure { is_denial, message } => {
                let failure = failure(&self.logs, message);
                return Err(if is_denial { HttpError::HttpRequestDenied } else { failure });
            }
            Reply::Head { status, headers } => (status, headers, body),
            Reply::Response { status, headers, body } => {
                self.logs.lock().unbilled += body.len();
                (status, headers, Full::from(body.into_vec()).map_err(|never| match never {}).boxed_unsync())
            }
        };
        let head = http::Response::builder().status(status);
        let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value.into_vec()));
        head.body(body).map_err(|_| HttpError::HttpProtocolError)
    }
}

/// Most of WASI's codes carry no message, so the cause goes to the logs.
pub(super) fn failure(logs: &Mutex<Logs>, message: String) -> HttpError {
    logs.lock().record(LogLevel::Warn, message.split_once(": ").map_or(&message, |(_, cause)| cause));
    HttpError::InternalError(Some(message))
}

/// The digest of a whole request, and its method and URL.
fn fingerprint(request: &http::Request<Bytes>) -> (u64, String) {
    let headers =
        Vec::from_iter(request.headers().iter().map(|(name, it)| (name.as_str(), ByteBuf::from(it.as_bytes()))));
    let line = format!("{} {}", request.method(), request.uri());
    (digest(&(&line, headers, serde_bytes::Bytes::new(request.body()))), line)
}

async fn collect(mut body: WasiBody, limit: usize, memory: &mut Reservation) -> Result<Bytes, HttpError> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|_| HttpError::HttpRequestBodySize(None))?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(HttpError::HttpRequestBodySize(None));
        }
        memory.grow(data.len()).map_err(|refusal: Error| HttpError::InternalError(Some(refusal.to_string())))?;
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}
