//! The request that a guest's handler is given, and the response that it makes.
//!
//! A response's body is emptied after each WASI call. So a guest never waits to write, also before it sets the response.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, Empty, StreamBody};
use tokio::task::coop::unconstrained;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::bindings::http::types::{ErrorCode as HttpCode, HostOutgoingResponse as _, Scheme};
use wasmtime_wasi_http::p2::types::{HostIncomingRequest, HostOutgoingResponse, HostResponseOutparam};
use wasmtime_wasi_http::{WasiBody, WasiHttpView};
use witcell_error::text::clip;

use crate::sandbox::Sandbox;
use crate::sandbox::overrides::replace;
use crate::tenancy::out_of_memory;
use crate::{Error, ErrorCode, Reservation, Result};

/// Copying one into the guest cannot be interrupted.
const PIECE: usize = 64 << 10;
/// Responses with a body that a call may have begun and not set. Older ones are dropped.
const MAX_UNSET: usize = 8;

pub(crate) type HandlerParams = (Resource<HostIncomingRequest>, Resource<HostResponseOutparam>);

/// What the handler has made of its response so far.
pub(super) struct Reply {
    outparam: u32,
    /// Each with its response's place in the table. Once one is set, it is the only one.
    bodies: Vec<(u32, Written)>,
    head: Option<Result<http::Response<()>, HttpCode>>,
    memory: Reservation,
}

struct Written {
    /// Until it ends.
    rest: Option<WasiBody>,
    bytes: Vec<u8>,
    is_broken: bool,
}

/// Bytes that count against their tenant for as long as the guest keeps them.
struct Counted {
    bytes: Vec<u8>,
    _memory: Reservation,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Reply {
    /// Returns how many bytes were new.
    pub fn take_written(&mut self, limit: usize) -> Result<usize> {
        let size = |bodies: &[(u32, Written)]| bodies.iter().map(|(_, body)| body.bytes.len()).sum::<usize>();
        let before = size(&self.bodies);
        for (_, Written { rest, bytes, is_broken }) in &mut self.bodies {
            while let Some(frame) = rest.as_mut().and_then(|body| unconstrained(body.frame()).now_or_never()) {
                match frame {
                    Some(Ok(frame)) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
                    end => (*rest, *is_broken) = (None, end.is_some()),
                }
            }
        }
        let after = size(&self.bodies);
        if after > limit {
            return Err(Error::new(
                ErrorCode::PayloadTooLarge,
                format!("the response is larger than the limit of {limit} bytes"),
            ));
        }
        self.memory.resize(after).map_err(out_of_memory)?;
        Ok(after - before)
    }
}

impl Sandbox {
    pub fn begin_request(&mut self, request: http::Request<Vec<u8>>) -> wasmtime::Result<HandlerParams> {
        let (head, bytes) = request.into_parts();
        let account = self.memory.account().clone();
        let whole = Bytes::from_owner(Counted { _memory: account.reserve(bytes.len()).map_err(out_of_memory)?, bytes });
        let piece = move |whole: &Bytes, start: usize| whole.slice(start..whole.len().min(start + PIECE));
        let pieces = (0..whole.len()).step_by(PIECE).map(move |start| Ok(Frame::data(piece(&whole, start))));
        let body = StreamBody::new(stream::iter(pieces))
            .map_err(|never: Infallible| -> wasmtime_wasi_http::Error { match never {} });
        let scheme = if head.uri.scheme_str() == Some("https") { Scheme::Https } else { Scheme::Http };
        // Entering WASI here is no call of the guest's.
        let exit = self.meter.exit;
        let mut http = self.http();
        let request = http.new_incoming_request(scheme, http::Request::from_parts(head, body))?;
        let outparam = http.new_response_outparam_from_callback(drop)?;
        let reply =
            Reply { outparam: outparam.rep(), bodies: Vec::new(), head: None, memory: Reservation::empty(account) };
        self.http.as_mut().expect("just entered").reply = Some(reply);
        self.meter.exit = exit;
        Ok((request, outparam))
    }

    /// The response of a handler that has returned, and what counts it against the tenant.
    pub fn end_request(&mut self) -> Result<(http::Response<Vec<u8>>, Reservation)> {
        let Reply { mut bodies, head, memory, .. } =
            self.reply().and_then(Option::take).expect("the request was begun");
        let failure = |problem: &str| Error::new(ErrorCode::WorkerRequestFailed, format!("the handler {problem}"));
        let head = head.ok_or_else(|| failure("returned without setting a response"))?;
        let head =
            head.map_err(|code| failure(&format!("answered with an error: {}", clip(&format!("{code:?}"), 1000))))?;
        match bodies.pop().map(|(_, body)| body) {
            Some(Written { is_broken: true, .. }) => Err(failure(
                "dropped its response's body unfinished, or wrote another length than its `content-length`",
            )),
            body => Ok((head.map(|()| body.map(|body| body.bytes).unwrap_or_default()), memory)),
        }
    }

    fn reply(&mut self) -> Option<&mut Option<Reply>> {
        self.http.as_mut().map(|http| &mut http.reply)
    }
}

pub(super) fn link(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    replace(linker, "http/types", "[method]outgoing-response.body", |types, name| {
        types.func_wrap(name, |mut store, (response,): (Resource<HostOutgoingResponse>,)| {
            let (sandbox, place) = (store.data_mut(), response.rep());
            let mut http = sandbox.http();
            let Ok(body) = http.body(Resource::new_borrow(place))? else { return Ok((Err(()),)) };
            // What stays tells that this response has a body.
            let rest = http
                .table
                .get_mut(&response)?
                .body
                .replace(Empty::new().map_err(|never| match never {}).boxed_unsync());
            if let Some(Some(Reply { bodies, head: None, .. })) = sandbox.reply() {
                bodies.retain(|(other, _)| *other != place);
                bodies.drain(..bodies.len().saturating_sub(MAX_UNSET - 1));
                bodies.push((place, Written { rest, bytes: Vec::new(), is_broken: false }));
            }
            Ok((Ok(body),))
        })
    })?;
    replace(linker, "http/types", "[static]response-outparam.set", |types, name| {
        type Params = (Resource<HostResponseOutparam>, Result<Resource<HostOutgoingResponse>, HttpCode>);
        types.func_wrap(name, |mut store, (outparam, response): Params| {
            let (sandbox, own, place) = (store.data_mut(), outparam.rep(), response.as_ref().ok().map(Resource::rep));
            let table = sandbox.http().table;
            table.delete(outparam)?;
            let response = match response {
                Ok(response) => Ok(table.delete(response)?),
                Err(code) => Err(code),
            };
            // The guest may have kept the outparam of an earlier call.
            let Some(reply) =
                sandbox.reply().and_then(Option::as_mut).filter(|it| it.outparam == own && it.head.is_none())
            else {
                return Ok(());
            };
            let has_body = response.as_ref().is_ok_and(|response| response.body.is_some());
            reply.bodies.retain(|(other, _)| has_body && Some(*other) == place);
            if has_body && reply.bodies.is_empty() {
                reply.bodies.push((0, Written { rest: None, bytes: Vec::new(), is_broken: true }));
            }
            reply.head = Some(response.map(|response| {
                let mut head = http::Response::new(());
                (*head.status_mut(), *head.headers_mut()) = (response.status, response.headers.into());
                head
            }));
            Ok(())
        })
    })
}
