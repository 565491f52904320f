//! An HTTP handler that uses WASI 0.3. Its path picks what it answers with.

use wasip3::clocks::{monotonic_clock, system_clock};
use wasip3::exports::http::handler::Guest;
use wasip3::http::types::{ErrorCode, Fields, Request, Response, Scheme};
use wasip3::{cli, http, random, wit_future, wit_stream};

wasip3::http::service::export!(Service);

struct Service;

impl Guest for Service {
    async fn handle(request: Request) -> Result<Response, ErrorCode> {
        let path = request.get_path_with_query().unwrap_or_default();
        let (route, rest) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
        let text = match route {
            "mirror" => {
                let (body, trailers) = Request::consume_body(request, wit_future::new(|| Ok(())).1);
                return Ok(Response::new(Fields::new(), Some(body), trailers).0);
            }
            "fetch" => {
                let (outgoing, _) = Request::new(Fields::new(), None, wit_future::new(|| Ok(None)).1, None);
                let (authority, path) = rest.split_at(rest.find('/').unwrap());
                outgoing.set_scheme(Some(&Scheme::Http)).unwrap();
                outgoing.set_authority(Some(authority)).unwrap();
                outgoing.set_path_with_query(Some(path)).unwrap();
                return http::client::send(outgoing).await;
            }
            "sleep" => {
                let began = monotonic_clock::now();
                monotonic_clock::wait_for(rest.parse().unwrap()).await;
                format!(
                    "{} {}",
                    monotonic_clock::now() - began >= rest.parse().unwrap(),
                    system_clock::now().seconds > 1 << 30
                )
            }
            "random" => random::random::get_random_bytes(u64::MAX).len().to_string(),
            "print" => {
                let (mut writer, reader) = wit_stream::new();
                let _done = cli::stdout::write_via_stream(reader);
                writer.write_all("x".repeat(rest.parse().unwrap()).into()).await;
                String::new()
            }
            _ => format!("{:?} {:?}", request.get_authority(), cli::environment::get_environment()),
        };
        let (mut writer, body) = wit_stream::new();
        wasip3::spawn_local(async move { drop(writer.write_all(text.into()).await) });
        Ok(Response::new(Fields::new(), Some(body), wit_future::new(|| Ok(None)).1).0)
    }
}
