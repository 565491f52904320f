//! The URLs and headers that a plugin may name.

use http::header::{self, HeaderName};
use url::Url;

/// Whether a header describes the connection or the encoding of the body. The HTTP client sets those.
pub fn is_transport_header(name: &HeaderName) -> bool {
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
pub fn is_web_url(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
}
