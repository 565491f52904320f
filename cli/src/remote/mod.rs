//! Packages and components elsewhere: in OCI registries, and at URLs. `docs/distribution.md` is the manual.

mod credentials;
mod fetch;
mod registry;

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, ensure};
use sha2::{Digest as _, Sha256};
use url::Url;

pub use self::registry::{Artifact, Registry};

/// The largest archive that a package can have.
pub const MAX_SIZE: u64 = 288 << 20;

#[derive(clap::Args)]
pub struct Transport {
    /// Speak HTTP without TLS [default: only to this machine]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    plain_http: Option<bool>,
}

impl Transport {
    fn is_plain(&self, url: &Url) -> bool {
        self.plain_http.unwrap_or_else(|| match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            other => other == Some(url::Host::Domain("localhost")),
        })
    }
}

/// `sha256:` and 64 digits.
#[derive(Clone, PartialEq)]
pub struct Digest(String);

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{:x}", Sha256::digest(bytes)))
    }
}

/// It also reads the bare digits that `sha256sum` prints.
impl FromStr for Digest {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text);
        let is_hex = digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_hex, "a digest is `sha256:` and 64 hexadecimal digits");
        Ok(Self(format!("sha256:{digits}")))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A package or a component, in memory.
pub struct Download {
    pub bytes: Vec<u8>,
    /// Its own, and those of the manifests that lead to it.
    pub digests: Vec<Digest>,
    /// Of its file, or the last part of its repository's.
    pub name: String,
    pub tag: Option<String>,
}

impl Download {
    pub fn of(bytes: Vec<u8>, name: &str) -> Self {
        Self { digests: vec![Digest::of(&bytes)], bytes, name: name.into(), tag: None }
    }
}

pub fn is_remote(place: &str) -> bool {
    place
        .split_once("://")
        .is_some_and(|(scheme, _)| ["oci", "https", "http"].iter().any(|own| scheme.eq_ignore_ascii_case(own)))
}

/// A place as messages may show it. A URL's password and its query, which may be signed, are left out.
pub fn without_secrets(place: &str) -> String {
    match Url::parse(place) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            format!("{}{}", url.origin().ascii_serialization(), url.path())
        }
        _ => place.into(),
    }
}

pub async fn download(place: &str, transport: &Transport) -> anyhow::Result<Download> {
    let download = async {
        if place[..3].eq_ignore_ascii_case("oci") {
            return Registry::new(place, transport)?.pull().await;
        }
        let url = Url::parse(place)?;
        ensure!(
            url.scheme() == "https" || transport.is_plain(&url),
            "anyone on the way could change it; use https, or pass --plain-http"
        );
        let name = url.path_segments().and_then(|mut parts| parts.next_back()).unwrap_or_default();
        let bytes = fetch::read(fetch::client(&url)?.get(url.clone()), MAX_SIZE, Some(name)).await?;
        Ok(Download::of(bytes, name))
    };
    download.await.with_context(|| format!("cannot download {}", without_secrets(place)))
}
