//! An HTTP handler, which does what its path says.

use std::io::{Read, Write};

use serde_json::json;
use wasip2::exports::http::incoming_handler::Guest;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingRequest, OutgoingBody, OutgoingRequest, OutgoingResponse, ResponseOutparam, Scheme,
};

impl Guest for crate::Portable {
    fn handle(request: IncomingRequest, outparam: ResponseOutparam) {
        let path = request.path_with_query().unwrap();
        let (route, rest) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
        let (body, mut given) = (request.consume().unwrap(), Vec::new());
        body.stream().unwrap().read_to_end(&mut given).unwrap();
        // The headers of the response are a JSON body of pairs.
        let wanted: Vec<(String, String)> = serde_json::from_slice(&given).unwrap_or_default();
        let headers = Vec::from_iter(wanted.into_iter().map(|(name, value)| (name, value.into_bytes())));
        let response = OutgoingResponse::new(Fields::from_list(&headers).unwrap());
        let text = match route {
            "silent" => return,
            "error" => {
                return ResponseOutparam::set(outparam, Err(ErrorCode::InternalError(Some("on purpose".into()))));
            }
            "empty" => return ResponseOutparam::set(outparam, Ok(response)),
            "spin" => loop {
                std::hint::black_box(());
            },
            "bytes" | "early" => vec![b'x'; rest.parse().unwrap()],
            "mirror" => given,
            "fetch" => fetch(rest).into(),
            _ => {
                if route == "status" {
                    response.set_status_code(rest.parse().unwrap()).unwrap();
                }
                let headers =
                    request.headers().entries().into_iter().map(|(name, it)| (name, String::from_utf8(it).unwrap()));
                let (method, authority) = (format!("{:?}", request.method()), request.authority());
                json!({ "method": method, "path": path, "authority": authority, "headers": Vec::from_iter(headers) })
                    .to_string()
                    .into()
            }
        };
        let body = response.body().unwrap();
        let write = || body.write().unwrap().write_all(&text).unwrap();
        if route == "early" {
            write();
            ResponseOutparam::set(outparam, Ok(response));
        } else {
            ResponseOutparam::set(outparam, Ok(response));
            write();
        }
        if route != "unfinished" {
            OutgoingBody::finish(body, None).unwrap();
        }
    }
}

fn fetch(authority: &str) -> String {
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(authority)).unwrap();
    request.set_path_with_query(Some("/")).unwrap();
    let future = outgoing_handler::handle(request, None).unwrap();
    future.subscribe().block();
    future.get().unwrap().unwrap().map_or_else(|code| format!("{code:?}"), |response| response.status().to_string())
}
