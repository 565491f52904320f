//! HTTP on a plugin's behalf. Every hop is checked like the first.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, StatusCode};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::{Host, Url};
use witcell_core::web::is_web_url;
use witcell_core::{Context, Error, ErrorCode, Grant, Reservation, Result, invalid_request, pattern_covers};

use crate::address::Refused;
use crate::body::{Body, Deadline};
use crate::client::{HostExt, MAX_FETCHES, NetQuotas};
use crate::connect::{self, TimedOut};
use crate::failure::{causes, explain, failure};
use crate::lookup::within_ranges;
use crate::mask::Mask;

/// Any other header may be a credential, whatever it is called.
const FOR_ANY_ORIGIN: [HeaderName; 4] =
    [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, header::USER_AGENT];

pub(crate) const NET_FETCH: &str = "net.fetch";

/// The grant for the hosts that a pattern covers.
pub(crate) fn host_grant(pattern: &str) -> Grant {
    Grant::scoped("host", pattern)
}

/// The pattern in such a grant.
pub(crate) fn granted_host(grant: &str) -> Option<&str> {
    grant.strip_prefix("host:")
}

/// A permit for each fetch that one plugin may have running. Others wait.
struct Fetches(Arc<Semaphore>);

impl Default for Fetches {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_FETCHES as usize)))
    }
}

/// A request's body. A server can answer without taking it, and the client then goes on sending after the fetch has
/// ended. So the bytes themselves count against the tenant and the plugin.
struct Upload {
    bytes: Bytes,
    _memory: Reservation,
    _turn: Arc<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Upload {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub(crate) struct Net(Context);

pub(crate) struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Whether a redirect is its response.
    pub sees_redirects: bool,
    pub connect_timeout: Option<Duration>,
}

pub(crate) struct Response<B = Vec<u8>> {
    pub status: StatusCode,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: B,
}

impl Net {
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.require(NET_FETCH)?;
        Ok(Self(ctx.clone()))
    }

    /// Returns the whole response. Its body counts against the tenant while it comes in, and after that the door that
    /// passes it on counts it.
    pub async fn fetch(&self, request: Request, timeout_ms: Option<u64>) -> Result<Response> {
        let Response { status, url, headers, body: mut incoming } = self.begin(request, timeout_ms).await?;
        let (mut memory, mut body) = (self.0.plugin.tenant.reserve(0)?, Vec::new());
        while let Some(chunk) = incoming.next().await? {
            memory.resize(body.len() + chunk.len())?;
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status, url, headers, body })
    }

    /// Returns once the response's head has come.
    pub async fn begin(&self, mut request: Request, timeout_ms: Option<u64>) -> Result<Response<Body>> {
        let quotas = NetQuotas::of(&self.0.plugin.tenant);
        if request.body.len() > quotas.fetch_body {
            return Err(invalid_request(format!("a request's body has at most {} bytes", quotas.fetch_body)));
        }
        let deadline =
            Deadline::after(timeout_ms.map_or(Duration::MAX, Duration::from_millis).min(quotas.fetch_timeout));
        let turn = deadline.limit(self.0.plugin.state::<Fetches>().0.clone().acquire_owned()).await?;
        let turn = Arc::new(turn.expect("never closed"));
        if !request.body.is_empty() {
            let _memory = self.0.plugin.tenant.reserve(request.body.len())?;
            request.body = Bytes::from_owner(Upload { bytes: request.body, _memory, _turn: turn.clone() });
        }
        let (url, mut response) = deadline.limit(self.follow(request)).await??;
        let mask = Mask::of(&self.0.plugin);
        let (status, url, headers) = (response.status(), mask.url(url), mask.headers(response.headers_mut()));
        let body = Body::new(response, quotas.fetch_body, deadline, mask, turn)?;
        Ok(Response { status, url, headers, body })
    }

    /// Also returns where the redirects have led.
    async fn follow(&self, mut request: Request) -> Result<(Url, reqwest::Response)> {
        let most = NetQuotas::of(&self.0.plugin.tenant).fetch_redirects;
        let follows = !request.sees_redirects && !self.0.plugin.manifest.sees_redirects;
        for _ in 0..=most {
            self.check(&request.url)?;
            let response = self.send(&request).await?;
            match (response.status().as_u16(), response.headers().get(header::LOCATION)) {
                (status @ (301..=303 | 307 | 308), Some(location)) if follows => request.redirect(status, location)?,
                _ => return Ok((request.url, response)),
            }
        }
        Err(failure("redirects", format!("there were more than {most} redirects")))
    }

    async fn send(&self, request: &Request) -> Result<reqwest::Response> {
        let (network, mut headers) = (self.0.plugin.host().network(), request.headers.clone());
        self.add_secrets(&request.url, &mut headers);
        // The client leaves it out, and many servers then answer 411.
        if request.body.is_empty() && matches!(request.method, Method::POST | Method::PUT | Method::PATCH) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        if let Some(answer) = &network.stand_in {
            let mut sent = http::Request::new(request.body.to_vec());
            let uri = request.url.as_str().parse().map_err(|_| invalid_request("the URL is malformed"))?;
            (*sent.method_mut(), *sent.uri_mut(), *sent.headers_mut()) = (request.method.clone(), uri, headers);
            return answer(sent).await.map(Into::into);
        }
        let send_with = |client: &reqwest::Client| {
            let hop = client.request(request.method.clone(), request.url.clone());
            let sending = hop.headers(headers.clone()).body(request.body.clone()).send();
            let sending = connect::within(request.connect_timeout, sending);
            // Boxed, since every future around it would copy its kilobytes.
            Box::pin(within_ranges(&self.0.plugin, network.ranges_of(&self.0.plugin), sending))
        };
        let pooled = match network.pooled_client(&self.0.plugin, &request.url).await? {
            Some(client) => Some(send_with(&client).await),
            None => None,
        };
        let sent = match pooled {
            // A server may close a kept connection just as a request goes out on it.
            Some((sent, has_dialled)) if sent.is_ok() || has_dialled || !request.method.is_idempotent() => sent,
            _ => send_with(network.unpooled_client().await?).await.0,
        };
        sent.map_err(|error| {
            if causes(&error).any(|cause| cause.is::<TimedOut>()) {
                return Error::new(ErrorCode::Timeout, TimedOut.to_string());
            }
            let is_refused = causes(&error).any(|cause| cause.is::<Refused>());
            if is_refused { self.refuse_address(request.url.host_str().unwrap_or_default()) } else { explain(error) }
        })
    }

    fn check(&self, url: &Url) -> Result<()> {
        let plugin = &self.0.plugin;
        let name = url.host_str().unwrap_or_default();
        if !plugin.has_grant_like(|grant| granted_host(grant).is_some_and(|pattern| pattern_covers(pattern, url))) {
            let declared = plugin.manifest.permissions.hosts.iter().find(|pattern| pattern_covers(pattern, url));
            return Err(
                plugin.denial(&host_grant(declared.map_or(url.authority(), |it| it)), ErrorCode::PermissionDenied)
            );
        }
        // A name is checked as it is resolved. An address never is resolved.
        let literal = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        let network = plugin.host().network();
        if literal.is_some_and(|address| !network.policy.allows(address, &network.ranges_of(plugin))) {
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
        let origin = url.origin().ascii_serialization();
        for (name, spec) in self.0.plugin.manifest.secrets.iter().filter(|(_, spec)| spec.origin == origin) {
            if let Some((value, _)) = self.0.plugin.secret(name)
                && let Ok(header) = HeaderName::try_from(&spec.header)
                && let Ok(mut value) = HeaderValue::try_from(value)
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
