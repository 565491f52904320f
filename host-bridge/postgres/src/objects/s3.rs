//! The client for a bucket, from its URL and the `AWS_` variables.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::client::{HttpClient, HttpConnector, SpawnService};
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey as Client, ClientOptions, ObjectStore, RetryConfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;
use witcell_core::{Error, Result, Threads, causes, invalid_request};
use witcell_net::tls::client_config;

use super::transfer::Transfers;

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// How long a request may make no progress.
const STALL_TIME: Duration = Duration::from_secs(60);
/// The options of the HTTP client that take effect.
const OPTIONS: [Client; 8] = [
    Client::AllowHttp,
    Client::ConnectTimeout,
    Client::ProxyCaCertificate,
    Client::ProxyExcludes,
    Client::ProxyUrl,
    Client::ReadTimeout,
    Client::Timeout,
    Client::UserAgent,
];

struct Settings(HashMap<Setting, String>);

pub(crate) fn bucket(
    url: &Url,
    roots: Vec<CertificateDer<'static>>,
    threads: &Threads,
) -> Result<Arc<dyn ObjectStore>> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let settings = Settings::read(url, variables)?;
    settings.check_credentials()?;
    let (stall, allows_http) = (settings.time(Client::ReadTimeout)?.unwrap_or(STALL_TIME), settings.allows_http()?);
    let connector =
        Connector(Transfers { client: settings.client(roots)?, stall, allows_http }, threads.handle().clone());
    // The count bounds the attempts. The library's time runs from the first, so it would end a slow request's at once.
    let retry = RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(24 * 3600), ..RetryConfig::default() };
    let s3 = settings.0.iter().fold(AmazonS3Builder::new(), |s3, (key, value)| s3.with_config(*key, value));
    let s3 = s3.with_bucket_name(url.host_str().unwrap_or_default()).with_allow_http(allows_http);
    let s3 = s3.with_http_connector(connector).with_retry(retry).with_disable_bulk_delete(true);
    let prefix = Key::from_url_path(url.path()).map_err(wrong)?;
    Ok(Arc::new(PrefixStore::new(s3.build().map_err(wrong)?, prefix)))
}

impl Settings {
    /// The URL's query wins over the variables. An empty value counts as none.
    fn read(url: &Url, variables: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let variables = variables.filter(|(name, _)| name.starts_with("AWS_"));
        let mut settings: HashMap<Setting, String> =
            variables.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value))).collect();
        for (key, value) in url.query_pairs() {
            settings.insert(key.parse().map_err(wrong)?, value.into());
        }
        settings.retain(|_, value| !value.is_empty());
        for key in settings.keys().filter(|key| matches!(key, Setting::Client(key) if !OPTIONS.contains(key))) {
            tracing::warn!("the option `{}` for the bucket has no effect", key.as_ref());
        }
        Ok(Self(settings))
    }

    /// The library takes the first source of these that is whole, and else asks a cloud's metadata service.
    fn check_credentials(&self) -> Result<()> {
        let sources: [&[Setting]; 5] = [
            &[Setting::AccessKeyId, Setting::SecretAccessKey],
            &[Setting::WebIdentityTokenFile, Setting::RoleArn],
            &[Setting::ContainerCredentialsRelativeUri],
            &[Setting::ContainerCredentialsFullUri, Setting::ContainerAuthorizationTokenFile],
            &[Setting::MetadataEndpoint],
        ];
        let is_set = |key: &Setting| self.0.contains_key(key);
        if sources.iter().any(|keys| keys.iter().all(is_set)) {
            return Ok(());
        }
        let begun = sources.iter().find(|keys| keys.iter().any(is_set)).unwrap_or(&sources[0]);
        let missing = Vec::from_iter(begun.iter().filter(|key| !is_set(key)).map(|key| key.as_ref().to_uppercase()));
        Err(invalid_request(format!("the bucket needs credentials; set {}", missing.join(" and "))))
    }

    fn option(&self, key: Client) -> Option<&str> {
        self.0.get(&Setting::Client(key)).map(String::as_str)
    }

    fn time(&self, key: Client) -> Result<Option<Duration>> {
        let time = self.option(key).map(humantime::parse_duration).transpose();
        time.map_err(|cause| wrong(cause).about(format_args!("`{}`", key.as_ref())))
    }

    /// Unless it is forbidden, since only an endpoint that was given can be without TLS.
    fn allows_http(&self) -> Result<bool> {
        let allows = match self.option(Client::AllowHttp).map(str::to_ascii_lowercase).as_deref() {
            None | Some("true" | "1" | "on" | "yes" | "y") => true,
            Some("false" | "0" | "off" | "no" | "n") => false,
            Some(_) => return Err(invalid_request("`allow_http` is `true` or `false`")),
        };
        let endpoint = self.0.get(&Setting::S3Endpoint).or(self.0.get(&Setting::Endpoint));
        if !allows && endpoint.is_some_and(|endpoint| endpoint.to_ascii_lowercase().starts_with("http:")) {
            return Err(invalid_request("the bucket's endpoint has no TLS, and `allow_http` is false"));
        }
        Ok(allows)
    }

    fn client(&self, mut roots: Vec<CertificateDer<'static>>) -> Result<reqwest::Client> {
        for root in
            CertificateDer::pem_slice_iter(self.option(Client::ProxyCaCertificate).unwrap_or_default().as_bytes())
        {
            roots.push(root.map_err(wrong)?);
        }
        let mut client = reqwest::Client::builder().tls_backend_preconfigured(client_config(roots).map_err(wrong)?);
        // Ranges count the bytes as they are stored.
        client = client.no_gzip().no_brotli().no_deflate();
        client = client.connect_timeout(self.time(Client::ConnectTimeout)?.unwrap_or(CONNECT_TIME));
        client = self.time(Client::Timeout)?.into_iter().fold(client, reqwest::ClientBuilder::timeout);
        client = self.option(Client::UserAgent).into_iter().fold(client, reqwest::ClientBuilder::user_agent);
        if let Some(url) = self.option(Client::ProxyUrl) {
            // Without the library's message, which would quote a password.
            let proxy = reqwest::Proxy::all(url).map_err(|_| invalid_request("`proxy_url` is not a proxy's URL"))?;
            client = client
                .proxy(proxy.no_proxy(self.option(Client::ProxyExcludes).and_then(reqwest::NoProxy::from_string)));
        }
        client.build().map_err(wrong)
    }
}

fn wrong(cause: impl std::error::Error) -> Error {
    invalid_request(format!("the URL for blobs is wrong: {}", causes(&cause)))
}

/// A client with our TLS, whose connections live on the host's own threads.
#[derive(Debug)]
struct Connector(Transfers, tokio::runtime::Handle);

impl HttpConnector for Connector {
    /// The library asks for one client for the bucket, and one for its credentials, each with its own rule on TLS.
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let allows_http = options.get_config_value(&Client::AllowHttp).as_deref() == Some("true");
        Ok(HttpClient::new(SpawnService::new(Transfers { allows_http, ..self.0.clone() }, self.1.clone())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On the settings alone: no client is made.
    #[test]
    fn half_set_credentials_are_refused_and_never_left_to_instance_metadata() {
        for (variables, missing) in [
            ("", Some("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")),
            ("ACCESS_KEY_ID", Some("AWS_SECRET_ACCESS_KEY")),
            ("WEB_IDENTITY_TOKEN_FILE", Some("AWS_ROLE_ARN")),
            ("ROLE_ARN", Some("AWS_WEB_IDENTITY_TOKEN_FILE")),
            ("CONTAINER_CREDENTIALS_FULL_URI", Some("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")),
            ("CONTAINER_AUTHORIZATION_TOKEN_FILE", Some("AWS_CONTAINER_CREDENTIALS_FULL_URI")),
            ("ACCESS_KEY_ID SECRET_ACCESS_KEY", None),
            ("WEB_IDENTITY_TOKEN_FILE ROLE_ARN", None),
            ("CONTAINER_CREDENTIALS_RELATIVE_URI", None),
            ("CONTAINER_CREDENTIALS_FULL_URI CONTAINER_AUTHORIZATION_TOKEN_FILE", None),
            ("METADATA_ENDPOINT", None),
        ] {
            let set = variables.split_whitespace().map(|name| (format!("AWS_{name}"), "x".to_owned()));
            let settings = Settings::read(&"s3://bucket?metadata_endpoint=".parse().unwrap(), set.clone()).unwrap();
            let settings = if missing.is_some() {
                settings
            } else {
                Settings::read(&"s3://bucket".parse().unwrap(), set).unwrap()
            };
            let refusal = settings.check_credentials().err().map(|error| error.message().to_owned());
            assert_eq!(
                refusal,
                missing.map(|names| format!("the bucket needs credentials; set {names}")),
                "{variables}"
            );
        }
    }
}
