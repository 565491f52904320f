//! Host patterns and origins, in the spelling that URLs are compared in.

use url::{Host, Url};

use super::fields::text;

text!(
    Pattern,
    "a host is a name or an address with no scheme or path, like \"api.example.com\", \"*.example.org\" or \"example.com:8443\"",
    |text| {
        let (wildcard, host, port) = split(text);
        let host = Host::parse(host.trim_end_matches('.')).ok().filter(|host| !host.to_string().contains('*'))?;
        let port = port.map(str::parse::<u16>).transpose().ok()?.map(|port| format!(":{port}")).unwrap_or_default();
        match host {
            Host::Domain(domain) if wildcard && domain.contains('.') => Some(format!("*.{domain}{port}")),
            _ if wildcard => None,
            _ => Some(format!("{host}{port}")),
        }
    }
);

text!(
    /// HTTPS, unless it is written with `http://`.
    Origin,
    "a secret's host is one exact name, like \"api.example.com\" or \"api.example.com:8443\"",
    |text| {
        let url = Url::parse(&if text.contains("://") { text.into() } else { format!("https://{text}") }).ok()?;
        let origin = url.origin().ascii_serialization();
        let is_bare = url.as_str() == format!("{origin}/") && !origin.contains('*');
        (matches!(url.scheme(), "http" | "https") && is_bare).then_some(origin)
    }
);

/// Checks a host pattern, and gives it the spelling that manifests' have. The error says what one looks like.
pub fn host_pattern(text: &str) -> Result<String, String> {
    let text = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(text);
    serde::Deserialize::deserialize(text).map(|Pattern(pattern)| pattern).map_err(|problem| problem.to_string())
}

/// Whether it has a wildcard, its host, and its port.
fn split(pattern: &str) -> (bool, &str, Option<&str>) {
    let (wildcard, rest) = pattern.strip_prefix("*.").map_or((false, pattern), |rest| (true, rest));
    match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
        Some((host, port)) => (wildcard, host, Some(port)),
        None => (wildcard, rest, None),
    }
}

/// A pattern without a port covers every port. A wildcard covers subdomains only.
pub fn pattern_covers(pattern: &str, url: &Url) -> bool {
    let (wildcard, wanted, port) = split(pattern);
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    let host_fits = match host.strip_suffix(wanted) {
        Some(labels) if wildcard => labels.ends_with('.'),
        labels => labels == Some(""),
    };
    host_fits && port.is_none_or(|port| port.parse().ok() == url.port_or_known_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_exactly_its_hosts() {
        for (pattern, url, expected) in [
            ("api.example.com", "https://API.example.com./a", true),
            ("api.example.com", "http://api.example.com:81", true),
            ("api.example.com", "https://x.api.example.com", false),
            ("api.example.com", "https://myapi.example.com", false),
            ("api.example.com", "https://api.example.com.example.net", false),
            ("api.example.com", "https://api.example.com@example.net", false),
            ("*.example.org", "https://a.b.example.org", true),
            ("*.example.org", "https://example.org", false),
            ("*.example.org", "https://myexample.org", false),
            ("example.com:443", "https://example.com", true),
            ("example.com:443", "http://example.com", false),
            ("Bücher.example", "https://xn--bcher-kva.example", true),
            ("[::1]", "http://[0::1]:80", true),
            ("[::1]:81", "http://[::1]:80", false),
        ] {
            let pattern: Pattern = serde_json::from_value(pattern.into()).unwrap();
            assert_eq!(pattern_covers(&pattern.0, &url.parse().unwrap()), expected, "{pattern:?} {url}");
        }
    }
}
