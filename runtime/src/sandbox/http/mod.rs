//! `wasi:http`. The host gets whole requests, and the guest gets each response as it arrives.

mod async_handler;
mod body;
mod exchange;
mod handler;
mod objects;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::HeaderResult;
use wasmtime_wasi_http::p2::bindings::http::types::{
    self, ErrorCode, Fields, HeaderError, HostFields, HostOutgoingRequest, Method, OutgoingRequest,
};
use wasmtime_wasi_http::{
    Error as HttpError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

pub(crate) use self::async_handler::ask_async_handler;
use self::body::{Kept, Unread};
use self::exchange::{Done, Exchanges};
pub(crate) use self::handler::HandlerParams;
use self::handler::Reply;
use self::objects::{MAX_OBJECTS, Objects};
use super::Sandbox;
use super::overrides::replace;
use crate::{Error, Result, Scope};

pub(crate) const MAX_FIELDS: usize = 32 << 10;
pub(super) const MAX_METHOD: usize = 64;
pub(super) const MAX_AUTHORITY: usize = 512;

/// A response whose body is still arriving.
pub type StreamedResponse = http::Response<BoxStream<'static, Result<Bytes>>>;

/// An extension of a request: how long the guest lets connecting take. Fail with [`ErrorCode::Timeout`] after that.
///
/// [`ErrorCode::Timeout`]: crate::ErrorCode::Timeout
#[derive(Clone, Copy, Debug)]
pub struct ConnectTimeout(pub Duration);

type Handler = dyn Fn(Arc<Scope>, http::Request<Bytes>) -> BoxFuture<'static, Result<StreamedResponse>> + Send + Sync;

/// How the host sends a guest's request.
pub(crate) struct Sender {
    pub send: Box<Handler>,
    pub max_body: Box<dyn Fn(&Scope) -> usize + Send + Sync>,
}

/// For a host without a network. A guest's handler needs the rest of `wasi:http` there too.
impl Default for Sender {
    fn default() -> Self {
        let refuse = || Error::new(crate::ErrorCode::PermissionDenied, "this host lets no worker send requests");
        Self {
            send: Box::new(move |_, _| Box::pin(std::future::ready(Err(refuse())))),
            max_body: Box::new(|_| 1 << 20),
        }
    }
}

pub(super) struct Http {
    ctx: WasiHttpCtx,
    hooks: Hooks,
    objects: Objects,
    unread: Unread,
    kept: Kept,
    /// While the guest's handler serves a request.
    reply: Option<Reply>,
}

/// Has the requests of the call being served.
struct Hooks(Option<Arc<Exchanges>>);

pub(crate) fn link_http(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    // The stock versions keep text of any length, outside the memory cap.
    replace(linker, "http/types", "[method]outgoing-request.set-authority", |types, name| {
        types.func_wrap(name, |mut store, (request, authority): (Resource<OutgoingRequest>, Option<String>)| {
            match authority {
                Some(text) if text.len() > MAX_AUTHORITY => Ok((Err(()),)),
                _ => Ok((store.data_mut().http().set_authority(request, authority)?,)),
            }
        })
    })?;
    replace(linker, "http/types", "[method]outgoing-request.set-method", |types, name| {
        types.func_wrap(name, |mut store, (request, method): (Resource<OutgoingRequest>, Method)| match method {
            Method::Other(name) if name.len() > MAX_METHOD => Ok((Err(()),)),
            _ => Ok((store.data_mut().http().set_method(request, method)?,)),
        })
    })?;
    replace(linker, "http/types", "[method]fields.delete", |types, name| {
        types.func_wrap(name, |mut store, (fields, name): (Resource<Fields>, String)| {
            store.data_mut().change_fields(&fields, |http, fields| HostFields::delete(http, fields, name))
        })
    })?;
    replace(linker, "http/types", "[method]fields.set", |types, name| {
        types.func_wrap(name, |mut store, (fields, name, values): (Resource<Fields>, String, Vec<Vec<u8>>)| {
            store.data_mut().change_fields(&fields, |http, fields| HostFields::set(http, fields, name, values))
        })
    })?;
    // The stock version finds no code in the errors of a body.
    replace(linker, "http/types", "http-error-code", |types, name| {
        types.func_wrap(name, |mut store, (error,): (Resource<wasmtime::Error>,)| {
            let error = store.data_mut().enter_wasi().table.get(&error)?;
            Ok((match error.downcast_ref() {
                Some(HttpError::ConnectionReadTimeout) => Some(ErrorCode::ConnectionReadTimeout),
                Some(HttpError::ConnectionTerminated) => Some(ErrorCode::ConnectionTerminated),
                Some(HttpError::InternalError(message)) => Some(ErrorCode::InternalError(message.clone())),
                _ => error.downcast_ref().cloned(),
            },))
        })
    })?;
    handler::link(linker)?;
    super::timing::link_http(linker)
}

impl WasiHttpView for Sandbox {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let mut http = self.http.take().unwrap_or_else(|| {
            self.enter_wasi().table.set_max_capacity(MAX_OBJECTS);
            let (mut ctx, account) = (WasiHttpCtx::new(), self.memory.account());
            ctx.set_field_size_limit(MAX_FIELDS);
            Box::new(Http {
                ctx,
                hooks: Hooks(None),
                objects: Objects::new(account),
                unread: Unread::new(account),
                kept: Kept::default(),
                reply: None,
            })
        });
        http.hooks.0.get_or_insert_with(|| Exchanges::new(self, &http.unread));
        http.objects.note_call();
        self.enter_wasi();
        let Http { ctx, hooks, .. } = &mut **self.http.insert(http);
        WasiHttpCtxView { ctx, hooks, table: &mut self.wasi.as_mut().expect("just entered").table }
    }
}

/// A map keeps the room of the fields that were taken out, where it cannot be weighed. So it is made anew.
pub(super) fn compact(fields: &mut Fields) -> wasmtime::Result<()> {
    let mut compact = Fields::new_mutable(MAX_FIELDS);
    fields.iter().try_for_each(|(name, value)| compact.append_raw(name.clone(), value.clone()).map(drop))?;
    *fields = compact;
    Ok(())
}

impl Sandbox {
    fn change_fields(
        &mut self,
        fields: &Resource<Fields>,
        change: impl FnOnce(&mut WasiHttpCtxView<'_>, Resource<Fields>) -> HeaderResult<()>,
    ) -> wasmtime::Result<(Result<(), HeaderError>,)> {
        let mut http = self.http();
        if let Err(refusal) = change(&mut http, Resource::new_borrow(fields.rep())) {
            return Ok((Err(types::Host::convert_header_error(&mut http, refusal)?),));
        }
        compact(http.table.get_mut(fields)?).map(|()| (Ok(()),))
    }

    /// Follows each WASI call.
    pub(super) fn count_http_objects(&mut self) -> Result<()> {
        let (Some(http), Some(wasi)) = (&mut self.http, &mut self.wasi) else { return Ok(()) };
        if let Some(reply) = &mut http.reply {
            self.meter.charge(reply.take_written(self.bounds.output)?);
        }
        http.objects.count(&mut wasi.table)
    }

    /// Whether earlier calls have left so many of the host's objects open that the next one could run short.
    #[inline]
    pub fn is_cluttered(&self) -> bool {
        self.http.as_ref().is_some_and(|http| http.objects.leave_too_little())
            || self.wasi.as_ref().is_some_and(|wasi| wasi.leaves_too_little())
    }
}

impl Http {
    /// Stops the requests that the call left running, and drops most of what it has not read.
    pub fn end_call(&mut self) {
        self.reply = None;
        self.hooks.0.take().inspect(|exchanges| exchanges.end(&mut self.kept));
    }
}

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Done), HttpError>> + Send> {
        Box::new(self.0.clone().expect("set on entering").start(request, options.unwrap_or_default()))
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p3_outgoing_body_chunk_size(&mut self) -> usize {
        16 << 10
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        16 << 10
    }
}
