//! Asks the handler of `wasi:http` 0.3, and reads its whole response.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use wasmtime::component::{Resource, TypedFunc};
use wasmtime::{AsContextMut, Store};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p3::bindings::http::types::ErrorCode as HandlerError;
use wasmtime_wasi_http::p3::{Request, Response};
use witcell_error::text::clip;

use crate::fault::Fault;
use crate::sandbox::{Meter, Sandbox};
use crate::tenancy::out_of_memory;
use crate::{Error, ErrorCode, Reservation};

type Handler = TypedFunc<(Resource<Request>,), (Result<Resource<Response>, HandlerError>,)>;

pub(crate) async fn ask_async_handler(
    store: &mut Store<Sandbox>,
    handler: Handler,
    request: http::Request<Vec<u8>>,
) -> Result<(http::Response<Vec<u8>>, Reservation), Fault> {
    let request = with_origin(request)
        .map(|body| Full::new(Bytes::from(body)).map_err(|never| -> wasmtime_wasi_http::Error { match never {} }));
    let http = store.data_mut().http();
    let (request, _) = Request::from_http(http.hooks, request);
    let request = http.table.push(request).map_err(wasmtime::Error::from)?;
    let (response,) = handler.call_async(&mut *store, (request,)).await?;
    let response = store.data_mut().http().table.delete(response.map_err(failed)?).map_err(wasmtime::Error::from)?;
    let (head, mut body) = response.into_http(&mut *store, async { Ok(()) })?.into_parts();
    let (limit, mut memory) = (store.data().bounds.output, Reservation::empty(store.data().memory.account().clone()));
    let read = store.run_concurrent(async |accessor| {
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let data = frame.map_err(failed)?.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limit {
                return Err(Fault::output_too_large(limit));
            }
            memory.grow(data.len()).map_err(|refusal| Fault::Clean(out_of_memory(refusal)))?;
            accessor.with(|mut store| Meter::pay(&mut store.as_context_mut(), data.len()))?;
            bytes.extend_from_slice(&data);
        }
        Ok(bytes)
    });
    let bytes = read.await??;
    Ok((http::Response::from_parts(head, bytes), memory))
}

/// This version takes the scheme and the authority from the URL alone.
fn with_origin(mut request: http::Request<Vec<u8>>) -> http::Request<Vec<u8>> {
    let mut parts = request.uri().clone().into_parts();
    let host = request.headers().get(http::header::HOST).and_then(|host| host.as_bytes().try_into().ok());
    parts.authority = parts.authority.or(host).or_else(|| Some(http::uri::Authority::from_static("localhost")));
    parts.scheme.get_or_insert(http::uri::Scheme::HTTP);
    *request.uri_mut() = http::Uri::from_parts(parts).expect("it has all parts");
    request
}

fn failed(cause: impl std::fmt::Debug) -> Fault {
    let message = format!("the handler answered with an error: {}", clip(&format!("{cause:?}"), 1000));
    Fault::Clean(Error::new(ErrorCode::WorkerRequestFailed, message))
}
