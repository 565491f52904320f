//! Calls a handler of `wasi:http` as an operation that takes a request and returns a response.

use http::header::{HOST, HeaderName, HeaderValue};
use http::{Request, Uri};
use serde_json::json;

use super::answer::Copied;
use crate::fault::Fault;
use crate::instance::Instance;
use crate::sandbox::{HandlerParams, MAX_FIELDS, ask_async_handler};
use crate::value::{Destination, Image, Members, Type};
use crate::{Error, ErrorCode, Operation, Result};

const MAX_PATH: usize = 16 << 10;
const MAX_METHOD: usize = 64;
/// What a header counts for besides its text, so that their number is bounded too.
const HEADER: usize = 32;

pub(super) async fn handle(instance: &mut Instance, operation: &Operation, image: &Image<'_>) -> Result<Copied, Fault> {
    let (func, request) = (instance.func(operation)?, request(fields(&operation.params), image).map_err(Fault::Clean)?);
    let (response, reservation) = if let Ok(func) = func.typed::<HandlerParams, ()>(&instance.store) {
        let params = instance.store.data_mut().begin_request(request)?;
        func.call_async(&mut instance.store, params).await?;
        instance.store.data_mut().end_request().map_err(Fault::Clean)?
    } else if let Ok(func) = func.typed(&instance.store) {
        ask_async_handler(&mut instance.store, func, request).await?
    } else {
        let message = format!("`{}` does not have the types of `wasi:http` 0.2 or 0.3", operation.name());
        return Err(Fault::Clean(Error::new(ErrorCode::OperationUnknown, message)));
    };
    let (memory, own) = lay_out(operation.result.as_deref().expect("it returns a response"), response);
    Ok(Copied { memory, own, handles: None, _reservation: reservation })
}

fn fields(record: &Type) -> &Members<Type> {
    let Type::Record(fields) = record else { unreachable!("`operation/exports.rs` has made it one") };
    fields
}

fn request(params: &Members<Type>, image: &Image<'_>) -> Result<Request<Vec<u8>>> {
    // Each is an option of a string or a list, which the image has by its position.
    let position = |pointer: &[u8]| u64::from_le_bytes(pointer.try_into().expect("it is a pointer")) as usize;
    let [method, path, headers, body] = std::array::from_fn(|index| {
        let (_, given) = params[index].ty.tagged()?.read(params[index].within(&image.root))?;
        given.map(|(_, pointer)| position(pointer))
    });
    let mut request = Request::new(body.map(|body| image.lists[body].to_vec()).unwrap_or_default());
    if let Some(method) = method.map(|method| &image.texts[method]) {
        let parsed = (method.len() <= MAX_METHOD).then(|| method.to_ascii_uppercase().parse().ok()).flatten();
        *request.method_mut() = parsed.ok_or_else(|| invalid("method", "expected a method such as \"POST\""))?;
    }
    if let Some(path) = path.map(|path| &image.texts[path]) {
        let is_whole = |uri: &Uri| path.starts_with('/') || matches!(uri.scheme_str(), Some("http" | "https"));
        let parsed = (path.len() <= MAX_PATH).then(|| path.parse().ok()).flatten().filter(is_whole);
        let expected =
            "expected a path such as \"/items?page=2\" or a whole URL, percent-encoded and of at most 16 KiB";
        *request.uri_mut() = parsed.ok_or_else(|| invalid("path", expected))?;
    }
    let mut size = 0;
    for pair in headers.iter().flat_map(|headers| image.lists[*headers].chunks_exact(16)) {
        let [name, value] = [&pair[..8], &pair[8..]].map(|pointer| &image.texts[position(pointer)]);
        size += name.len() + value.len() + HEADER;
        if size > MAX_FIELDS {
            return Err(invalid("headers", &format!("they have more than {MAX_FIELDS} bytes together")));
        }
        let header = name.parse::<HeaderName>().ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        let (name, value) = header
            .filter(|(name, value)| name != HOST || value.to_str().is_ok())
            .ok_or_else(|| invalid("headers", &format!("the header {name:.100?} is malformed")))?;
        request.headers_mut().append(name, value);
    }
    request.headers_mut().entry(HOST).or_insert(HeaderValue::from_static("localhost"));
    Ok(request)
}

fn invalid(parameter: &str, problem: &str) -> Error {
    Error::new(ErrorCode::InputInvalid, format!("`{parameter}`: {problem}")).with_details(json!({ "path": parameter }))
}

/// The body stays where it is, and the rest follows it.
fn lay_out(ty: &Type, response: http::Response<Vec<u8>>) -> (Vec<u8>, Vec<u8>) {
    let (head, mut memory) = response.into_parts();
    let (body_size, mut pairs) = (memory.len(), Vec::new());
    for (name, value) in &head.headers {
        for text in [name.as_str(), &String::from_utf8_lossy(value.as_bytes())] {
            let Ok(pointer) = memory.text(text);
            pairs.extend(pointer.to_le_bytes());
        }
    }
    let Ok(address) = memory.allocate(4, pairs.len());
    memory.write(address, &pairs);
    let values =
        [head.status.as_u16().into(), address as u64 | (head.headers.len() as u64) << 32, (body_size as u64) << 32];
    let mut own = vec![0; ty.layout().size];
    for (field, value) in fields(ty).iter().zip(values) {
        own.write(field.offset, &value.to_le_bytes()[..field.ty.layout().size]);
    }
    (memory, own)
}
