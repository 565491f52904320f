//! Reads one response into memory, within a limit and with progress.

use std::fmt;
use std::time::Duration;

use anyhow::ensure;
use reqwest::{Client, RequestBuilder, StatusCode};
use url::Url;

use crate::terminal;

/// For connecting, and between two pieces of a body.
pub const PATIENCE: Duration = Duration::from_secs(30);
const MAX_TIME: Duration = Duration::from_secs(3600);
pub const USER_AGENT: &str = concat!("witcell/", env!("CARGO_PKG_VERSION"));

/// A response that is no success.
#[derive(Debug)]
pub struct Refused(pub StatusCode);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the server answered {}", self.0)
    }
}

impl std::error::Error for Refused {}

/// From HTTPS it follows no redirect to HTTP. It decompresses nothing, since digests are of the bytes as they are stored.
pub fn client(first: &Url) -> anyhow::Result<Client> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider adds minutes to a build")]
    let provider = rustls::crypto::ring::default_provider();
    // `oci-client` takes no TLS settings. It is no failure if the process has a provider already.
    let _ = provider.install_default();
    let client = Client::builder().user_agent(USER_AGENT).https_only(first.scheme() == "https").referer(false);
    Ok(client
        .no_gzip()
        .no_brotli()
        .no_deflate()
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .timeout(MAX_TIME)
        .build()?)
}

/// With a `name`, it shows progress.
pub async fn read(request: RequestBuilder, limit: u64, name: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), Refused(response.status()));
    let (size, mut bytes) = (response.content_length(), Vec::new());
    ensure!(size.is_none_or(|size| size <= limit), "it has {} bytes, and the limit is {limit}", size.unwrap_or(0));
    let progress = name.map(|name| terminal::transfer(&format!("Downloading {name:.100}"), size));
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        ensure!((bytes.len() + chunk.len()) as u64 <= limit, "it has more than the limit of {limit} bytes");
        bytes.extend_from_slice(&chunk);
        progress.iter().for_each(|bar| bar.inc(chunk.len() as u64));
    }
    Ok(bytes)
}
