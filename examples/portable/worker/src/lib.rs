//! An HTTP handler that counts the visits of each path. It imports nothing of Witcell's.

use std::error::Error;
use std::io::Write;

use wasi::config::store as config;
use wasi::keyvalue::{atomics, store};
use wasip2::exports::http::incoming_handler::Guest;
use wasip2::http::types::{Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam};

wit_bindgen::generate!({ generate_all });
wasip2::http::proxy::export!(Visits);

struct Visits;

impl Guest for Visits {
    fn handle(request: IncomingRequest, outparam: ResponseOutparam) {
        let (status, text) = match visit(&request.path_with_query().unwrap_or_default()) {
            Ok(text) => (200, text),
            Err(error) => (500, format!("{error}\n")),
        };
        let headers = Fields::from_list(&[("content-type".into(), "text/plain; charset=utf-8".into())]);
        let response = OutgoingResponse::new(headers.expect("they are valid"));
        response.set_status_code(status).expect("it is valid");
        let body = response.body().expect("it is taken once");
        ResponseOutparam::set(outparam, Ok(response));
        let mut stream = body.write().expect("it is taken once");
        let written = stream.write_all(text.as_bytes()).and_then(|()| Write::flush(&mut stream));
        drop(stream);
        if written.is_ok() {
            OutgoingBody::finish(body, None).expect("no length was promised");
        }
    }
}

fn visit(path: &str) -> Result<String, Box<dyn Error>> {
    let greeting = config::get("greeting")?.unwrap_or_else(|| "Hello".into());
    let visits = atomics::increment(&store::open("")?, path, 1)?;
    Ok(format!("{greeting}! This is visit {visits} of {path}.\n"))
}
