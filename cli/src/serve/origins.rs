//! Which names the server answers to, and which web pages may ask.

use url::{Host, Url};

#[derive(clap::Args, Default)]
pub struct Origins {
    /// The address at which a proxy serves this server, such as https://plugins.example.com
    #[arg(long, value_name = "URL", value_parser = origin)]
    public_url: Option<String>,
    /// Web applications that may mount workspaces and call the API, such as https://app.example.com
    #[arg(long, value_delimiter = ',', value_name = "ORIGINS", value_parser = origin)]
    allow_origin: Vec<String>,
}

/// The server's origin, as the client of a request knows it.
#[derive(Clone)]
pub struct Base(pub String);

fn origin(text: &str) -> Result<String, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let origin = url.map(|url| (url.origin().ascii_serialization(), url));
    // It goes into content security policies.
    let is_plain = |origin: &str| origin.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:/[]".contains(&byte));
    let origin = origin.filter(|(origin, url)| url.as_str() == format!("{origin}/") && is_plain(origin));
    origin.map(|(origin, _)| origin).ok_or("it is http:// or https://, a host, perhaps a port, and no path")
}

impl Origins {
    /// Anyone can point a name at this machine, so only `localhost`, addresses and the public name are answered.
    pub(super) fn base(&self, host: &str) -> Option<Base> {
        let is_named =
            |public: &&String| public.split_once("://").is_some_and(|(_, name)| name.eq_ignore_ascii_case(host));
        if let Some(public) = self.public_url.as_ref().filter(is_named) {
            return Some(Base(public.clone()));
        }
        let direct = origin(&format!("http://{host}")).ok()?;
        let is_direct = !matches!(Url::parse(&direct).ok()?.host()?, Host::Domain(name) if name != "localhost");
        is_direct.then_some(Base(direct))
    }

    pub(super) fn allows(&self, origin: &str, base: &Base) -> bool {
        origin == base.0 || self.allow_origin.iter().any(|allowed| allowed == origin)
    }

    /// The sources of `frame-ancestors`.
    pub(super) fn ancestors(&self, base: &Base) -> String {
        format!("{} {}", base.0, self.allow_origin.join(" "))
    }
}
