//! HTTP on a plugin's behalf. Every hop is checked like the first.

mod address;
mod client;
mod lookup;
mod shapes;

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
pub(crate) use client::Network;
#[cfg(feature = "postgres")]
pub(crate) use client::{crypto, system_roots, tls};
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
pub(crate) use lookup::{LookupPermits, on_behalf_of};
use serde_json::json;
use url::{Host, Url};

use self::client::Refused;
use crate::manifest::covers;
use crate::permission::{HOST, NET_FETCH};
use crate::session::Ctx;
use crate::{Error, ErrorCode, Reservation, Result, invalid_request};

/// Any other header may be a credential, whatever it is called.
const FOR_ANY_ORIGIN: [HeaderName; 4] =
    [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, header::USER_AGENT];

/// The bytes from which a secret is masked in responses.
const MASKED: usize = 8;

pub(crate) struct Net(Ctx);

pub(crate) struct Request {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
}

pub(crate) struct Response {
    pub status: StatusCode,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Headers that describe the connection or the encoding of the body. The client sets those.
pub(crate) fn is_transport_header(name: &HeaderName) -> bool {
    let own = [
        "host",
        "connection",
        "keep-alive",
        "upgrade",
        "content-length",
        "transfer-encoding",
        "te",
        "trailer",
        "expect",
    ];
    own.contains(&name.as_str()) || name == header::ACCEPT_ENCODING || name.as_str().starts_with("proxy-")
}

/// Whether it is an http or https URL with no user name.
pub(crate) fn is_web_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
}

impl Net {
    pub fn open(ctx: &Ctx) -> Result<Self> {
        ctx.require(NET_FETCH)?;
        Ok(Self(ctx.clone()))
    }

    pub async fn fetch(&self, request: Request, timeout_ms: Option<u64>) -> Result<Response> {
        let quotas = &self.0.plugin.host().settings.quotas;
        if request.body.len() > quotas.fetch_body {
            return Err(invalid_request(format!("a request's body has at most {} bytes", quotas.fetch_body)));
        }
        let patience = timeout_ms.map_or(Duration::MAX, Duration::from_millis).min(quotas.fetch_timeout);
        let timed_out = |_| failure("timeout", format!("the request did not finish within {patience:?}")).retryable();
        tokio::time::timeout(patience, self.follow(request)).await.map_err(timed_out)?
    }

    async fn follow(&self, mut request: Request) -> Result<Response> {
        let host = self.0.plugin.host();
        let quotas = &host.settings.quotas;
        let _turn = self.0.plugin.fetches.acquire().await;
        for _ in 0..=quotas.fetch_redirects {
            self.check(&request.url)?;
            let response = self.send(&request).await?;
            match (response.status().as_u16(), response.headers().get(header::LOCATION)) {
                (status @ (301..=303 | 307 | 308), Some(location)) => request.redirect(status, location)?,
                _ => {
                    let memory = self.0.plugin.tenant.reserve(0)?;
                    return Ok(self.without_secrets(collect(response, request.url, quotas.fetch_body, memory).await?));
                }
            }
        }
        Err(failure("redirects", format!("there were more than {} redirects", quotas.fetch_redirects)))
    }

    async fn send(&self, request: &Request) -> Result<reqwest::Response> {
        let (network, mut headers) = (&self.0.plugin.host().network, request.headers.clone());
        self.add_secrets(&request.url, &mut headers);
        if let Some(answer) = &network.stand_in {
            let mut sent = http::Request::new(request.body.to_vec());
            let uri = request.url.as_str().parse().map_err(|_| invalid_request("the URL is malformed"))?;
            (*sent.method_mut(), *sent.uri_mut(), *sent.headers_mut()) = (request.method.clone(), uri, headers);
            return answer(sent).await.map(Into::into);
        }
        let hop = network.client().await?.request(request.method.clone(), request.url.clone());
        on_behalf_of(&self.0.plugin, hop.headers(headers).body(request.body.clone()).send()).await.map_err(|error| {
            let is_refused = causes(&error).any(|cause| cause.is::<Refused>());
            if is_refused { self.refuse_address(request.url.host_str().unwrap_or_default()) } else { explain(error) }
        })
    }

    /// A server may quote a secret, in an error above all. A short one would be found in anything.
    fn without_secrets(&self, mut response: Response) -> Response {
        let (access, specs) = (self.0.plugin.access.read(), &self.0.plugin.manifest.secrets);
        for secret in specs.iter().filter_map(|(name, spec)| access.secret(name, spec)).filter(|it| it.len() >= MASKED)
        {
            let finder = memchr::memmem::Finder::new(secret.as_bytes());
            let mask = |bytes: &mut [u8]| {
                Vec::from_iter(finder.find_iter(bytes))
                    .into_iter()
                    .for_each(|at| bytes[at..][..secret.len()].fill(b'*'))
            };
            mask(&mut response.body);
            for value in response.headers.values_mut() {
                let mut bytes = value.as_bytes().to_vec();
                mask(&mut bytes);
                *value = HeaderValue::from_bytes(&bytes).expect("it was a header's value");
            }
            if let Ok(url) = response.url.as_str().replace(secret, "***").parse() {
                response.url = url;
            }
        }
        response
    }

    fn check(&self, url: &Url) -> Result<()> {
        let plugin = &self.0.plugin;
        let name = url.host_str().unwrap_or_default();
        let mut grants = plugin
            .manifest
            .permissions
            .hosts
            .iter()
            .filter(|pattern| covers(pattern, url))
            .map(|pattern| format!("{HOST}{pattern}"));
        if !grants.clone().any(|grant| plugin.access.read().grants.contains(&grant)) {
            return Err(plugin.denial(
                &grants.next().unwrap_or_else(|| format!("{HOST}{}", url.authority())),
                ErrorCode::PermissionDenied,
            ));
        }
        // A name is checked as it is resolved. An address never is resolved.
        let literal = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        if literal.is_some_and(|address| !plugin.host().network.policy.allows(address)) {
            return Err(self.refuse_address(name));
        }
        Ok(())
    }

    /// It names no address, which would tell a plugin about the host's network.
    fn refuse_address(&self, host: &str) -> Error {
        let message = format!("{host} is a private, loopback or link-local address, which this host does not allow");
        let denial = Error::new(ErrorCode::PermissionDenied, message).with_details(json!({ "reason": "address" }));
        self.0.plugin.advise(denial, "address")
    }

    fn add_secrets(&self, url: &Url, headers: &mut HeaderMap) {
        let (origin, access) = (url.origin().ascii_serialization(), self.0.plugin.access.read());
        for (name, spec) in self.0.plugin.manifest.secrets.iter().filter(|(_, spec)| spec.origin == origin) {
            if let Some(secret) = access.secret(name, spec)
                && let Ok(header) = HeaderName::try_from(&spec.header)
                && let Ok(mut value) = HeaderValue::try_from(format!("{}{secret}", spec.prefix))
            {
                value.set_sensitive(true);
                headers.insert(header, value);
            }
        }
    }
}

impl Request {
    fn redirect(&mut self, status: u16, location: &HeaderValue) -> Result<()> {
        let next = str::from_utf8(location.as_bytes())
            .ok()
            .and_then(|location| self.url.join(location).ok())
            .filter(is_web_url);
        let next =
            next.ok_or_else(|| failure("redirects", "the server redirected to a URL that cannot be fetched".into()))?;
        if next.origin() != self.url.origin() {
            let harmless = self.headers.iter().filter(|(name, _)| FOR_ANY_ORIGIN.contains(name));
            self.headers = harmless.map(|(name, value)| (name.clone(), value.clone())).collect();
        }
        if (status == 303 && self.method != Method::HEAD) || (status < 303 && self.method == Method::POST) {
            (self.method, self.body) = (Method::GET, Bytes::new());
            self.headers.remove(header::CONTENT_TYPE);
        }
        self.url = next;
        Ok(())
    }
}

/// `memory` counts the body while it comes in. After that, the door that passes it on does.
async fn collect(mut response: reqwest::Response, url: Url, limit: usize, mut memory: Reservation) -> Result<Response> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if body.len() + chunk.len() > limit {
            return Err(failure("body_too_large", format!("the response's body has more than {limit} bytes")));
        }
        memory.resize(body.len() + chunk.len())?;
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status: response.status(), url, headers: std::mem::take(response.headers_mut()), body })
}

fn failure(reason: &str, message: String) -> Error {
    Error::new(ErrorCode::RequestFailed, message).with_details(json!({ "reason": reason }))
}

/// An error and what lies behind it, from the outside in.
fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |cause| {
        // An I/O error's `source` skips the error that it wraps.
        let wrapped = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref).map(|inner| inner as _);
        wrapped.or_else(|| cause.source())
    })
}

fn explain(error: reqwest::Error) -> Error {
    if let Some(cause) = causes(&error).find(|cause| cause.is::<rustls::Error>()) {
        return failure("tls", format!("TLS failed: {cause}"));
    }
    let root = causes(&error).last().unwrap_or(&error);
    let mut kinds = causes(&error).filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    if kinds.any(|kind| matches!(kind, io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput)) {
        return failure("malformed", format!("the response is malformed: {root}"));
    }
    failure("network", format!("the request failed: {root}")).retryable()
}
