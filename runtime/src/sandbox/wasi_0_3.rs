//! WASI 0.3, under the policy of 0.2: the same context and the same sender of requests. It has no files and no sockets.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::random::random::Host as Random;
use wasmtime_wasi::p3::{cli, clocks, random};
use wasmtime_wasi_http::p3::Request;
use wasmtime_wasi_http::p3::bindings::http::types::{self, HeaderError, HostFields, HostRequest, Method};
use wasmtime_wasi_http::{FieldMap, WasiHttpCtxView, WasiHttpView};

use super::http::{MAX_AUTHORITY, MAX_METHOD, compact};
use super::overrides::replace;
use super::{Sandbox, WASI_0_3_VERSION};

pub(crate) fn link_wasi_0_3(linker: &mut Linker<Sandbox>) -> wasmtime::Result<()> {
    cli::add_to_linker(linker)?;
    clocks::add_to_linker(linker)?;
    random::add_to_linker(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    let interface = |name: &str| format!("{name}@{WASI_0_3_VERSION}");
    replace(linker, &interface("cli/environment"), "get-environment", |at, name| {
        at.func_wrap(name, |mut store, ()| Ok((store.data_mut().variables()?,)))
    })?;
    for (own, function) in [("random/random", "get-random-bytes"), ("random/insecure", "get-insecure-random-bytes")] {
        replace(linker, &interface(own), function, |at, name| {
            // This version may give fewer than were asked for.
            at.func_wrap(name, |mut store, (most,): (u64,)| {
                Ok((store.data_mut().get_random_bytes(most.min(super::wasi::MAX_RANDOM))?,))
            })
        })?;
    }
    link_http_limits(linker, &interface("http/types"))
}

/// The same overrides as in `http/mod.rs`, for the same reasons.
fn link_http_limits(linker: &mut Linker<Sandbox>, types: &str) -> wasmtime::Result<()> {
    replace(linker, types, "[method]request.set-authority", |at, name| {
        at.func_wrap(name, |mut store, (request, authority): (Resource<Request>, Option<String>)| match authority {
            Some(text) if text.len() > MAX_AUTHORITY => Ok((Err(()),)),
            _ => Ok((store.data_mut().http().set_authority(request, authority)?,)),
        })
    })?;
    replace(linker, types, "[method]request.set-method", |at, name| {
        at.func_wrap(name, |mut store, (request, method): (Resource<Request>, Method)| match method {
            Method::Other(name) if name.len() > MAX_METHOD => Ok((Err(()),)),
            _ => Ok((store.data_mut().http().set_method(request, method)?,)),
        })
    })?;
    replace(linker, types, "[method]fields.delete", |at, name| {
        at.func_wrap(name, |mut store, (fields, name): (Resource<FieldMap>, String)| {
            change_fields(store.data_mut(), &fields, |http, fields| HostFields::delete(http, fields, name))
        })
    })?;
    replace(linker, types, "[method]fields.get-and-delete", |at, name| {
        at.func_wrap(name, |mut store, (fields, name): (Resource<FieldMap>, String)| {
            change_fields(store.data_mut(), &fields, |http, fields| http.get_and_delete(fields, name))
        })
    })?;
    replace(linker, types, "[method]fields.set", |at, name| {
        at.func_wrap(name, |mut store, (fields, name, values): (Resource<FieldMap>, String, Vec<Vec<u8>>)| {
            change_fields(store.data_mut(), &fields, |http, fields| HostFields::set(http, fields, name, values))
        })
    })
}

fn change_fields<T>(
    sandbox: &mut Sandbox,
    fields: &Resource<FieldMap>,
    change: impl FnOnce(
        &mut WasiHttpCtxView<'_>,
        Resource<FieldMap>,
    ) -> Result<T, wasmtime_wasi::TrappableError<HeaderError>>,
) -> wasmtime::Result<(Result<T, HeaderError>,)> {
    let mut http = sandbox.http();
    match change(&mut http, Resource::new_borrow(fields.rep())) {
        Ok(result) => compact(http.table.get_mut(fields)?).map(|()| (Ok(result),)),
        Err(refusal) => Ok((Err(types::Host::convert_header_error(&mut http, refusal)?),)),
    }
}
