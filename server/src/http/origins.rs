//! Which names the server answers to, and which web pages may ask.

use std::fmt;
use std::str::FromStr;

use axum::http::StatusCode;
use url::{Host, Url};
use witcell::{Error, ErrorCode};

use super::reply::{Refusal, Reply};

/// A web origin, such as `https://app.example.com`. It is parsed from a URL that has no path.
#[derive(Clone, Debug)]
pub struct Origin(pub(super) String);

impl FromStr for Origin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.map(|url| (url.origin().ascii_serialization(), url));
        // It goes into content security policies.
        let is_plain =
            |origin: &str| origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/[]".contains(&byte));
        let origin = origin.filter(|(origin, url)| url.as_str() == format!("{origin}/") && is_plain(origin));
        let problem = "it is http:// or https://, a host, perhaps a port, and no path";
        origin.map(|(origin, _)| Self(origin)).ok_or_else(|| Error::new(ErrorCode::InvalidRequest, problem))
    }
}

/// The address of the routes as a request's client knows it, with no `/` at its end. It is an extension of each
/// guarded request.
#[derive(Clone)]
pub struct BaseUrl {
    pub(super) origin: String,
    /// The path that the routes are nested under.
    pub(super) prefix: String,
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin, self.prefix)
    }
}

#[derive(Default)]
pub struct Origins {
    pub public: Option<String>,
    pub allowed: Vec<String>,
    pub has_tls: bool,
    pub name_hint: Option<&'static str>,
    pub origin_hint: Option<&'static str>,
}

fn forbidden(problem: String, hint: Option<&str>) -> Refusal {
    Refusal(StatusCode::FORBIDDEN, hint.iter().fold(Error::new(ErrorCode::PermissionDenied, problem), Error::advise))
}

impl Origins {
    /// The server's origin for a request's `Host`. Anyone can point a name at this machine, so only `localhost`,
    /// addresses and the public name are answered.
    pub fn own(&self, host: &str) -> Reply<String> {
        let is_named =
            |public: &String| public.split_once("://").is_some_and(|(_, name)| name.eq_ignore_ascii_case(host));
        let direct = || {
            let Origin(direct) = format!("{}://{host}", if self.has_tls { "https" } else { "http" }).parse().ok()?;
            let is_direct = !matches!(Url::parse(&direct).ok()?.host()?, Host::Domain(name) if name != "localhost");
            is_direct.then_some(direct)
        };
        let unknown = || forbidden(format!("the server is not called \"{host:.256}\""), self.name_hint);
        self.public.clone().filter(is_named).or_else(direct).ok_or_else(unknown)
    }

    /// Fails unless a page from `origin` may ask.
    pub fn check(&self, origin: &str, base: &BaseUrl) -> Reply<()> {
        if origin == base.origin || self.allowed.iter().any(|allowed| allowed == origin) {
            return Ok(());
        }
        Err(forbidden(format!("pages from \"{origin:.256}\" may not ask"), self.origin_hint).because("origin"))
    }

    /// The sources of `frame-ancestors`.
    pub fn ancestors(&self, base: &BaseUrl) -> String {
        format!("{} {}", base.origin, self.allowed.join(" "))
    }
}
