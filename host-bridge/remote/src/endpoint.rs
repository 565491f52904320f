//! Asks an HTTP endpoint that the operator has named.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use tokio::sync::OnceCell;
use url::Url;
use witcell_core::web::is_web_url;
use witcell_core::{Error, ErrorCode, Format, HostAnswer, HostRequest, Result, blocking, causes, invalid_request};

use crate::question::question;

/// Less than common servers keep an idle connection, so that none closes one just as it is used again.
const IDLE_TIME: Duration = Duration::from_secs(2);
/// A request or an answer above this size is converted off the async threads.
const LARGE: usize = 256 << 10;

/// A URL that gets each request as a POST of JSON, and answers with the result as JSON. Clones share its connections.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    authorization: Option<HeaderValue>,
    client: Arc<OnceCell<reqwest::Client>>,
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::RequestFailed, message)
}

/// Without the URL, whose query may hold a secret.
fn unreachable(cause: reqwest::Error) -> Error {
    // Once the request is sent, the function may have had its effect.
    let is_unsent = cause.is_connect();
    let error = failure(format!("its endpoint gave no answer: {}", causes(&cause.without_url())));
    if is_unsent { error.retryable() } else { error }
}

impl Endpoint {
    /// A `token` is sent as `Authorization: Bearer TOKEN`. The URL may be private, since no plugin has chosen it.
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let url = Url::parse(url).ok().filter(is_web_url);
        let url = url.ok_or_else(|| invalid_request("an endpoint is an http or https URL with no user name"))?;
        let authorization = token.map(|token| HeaderValue::from_str(&format!("Bearer {token}"))).transpose();
        let mut authorization = authorization.map_err(|_| invalid_request("a token is one line of ASCII text"))?;
        authorization.iter_mut().for_each(|value| value.set_sensitive(true));
        Ok(Self { url, authorization, client: Arc::default() })
    }

    /// A handler for `define`.
    pub async fn ask(self, request: HostRequest) -> Result<HostAnswer> {
        let (tenant, request) = (request.caller().context().plugin.tenant.clone(), Arc::new(request));
        let own = request.clone();
        let encode = move || {
            let (question, memory) = question(&own)?;
            Result::Ok((serde_json::to_vec(&question).expect("the arguments were checked"), memory))
        };
        let (body, mut memory) = if request.weight() > LARGE { tenant.offload(encode).await? } else { encode()? };
        let client = self.client.get_or_try_init(|| blocking(client)).await?;
        let post = client.post(self.url).header(CONTENT_TYPE, "application/json").body(body);
        let post = self.authorization.into_iter().fold(post, |post, value| post.header(AUTHORIZATION, value));
        let mut response = post.send().await.map_err(unreachable)?;
        if !response.status().is_success() {
            let refusal = failure(format!("its endpoint answered {}", response.status()));
            return Err(if matches!(response.status().as_u16(), 429 | 502..=504) {
                refusal.retryable()
            } else {
                refusal
            });
        }
        let (mut body, limit) = (Vec::new(), tenant.plan().bounds.input);
        while let Some(piece) = response.chunk().await.map_err(unreachable)? {
            if body.len() + piece.len() > limit {
                return Err(failure(format!("its endpoint answered with more than {limit} bytes")));
            }
            memory.resize(2 * (body.len() + piece.len()))?;
            body.extend_from_slice(&piece);
        }
        let is_large = body.len() > LARGE;
        let decode = move || request.answer_encoded(Format::Json, &body);
        Ok(if is_large { tenant.offload(decode).await } else { decode() })
    }
}

fn client() -> Result<reqwest::Client> {
    let broken = |cause: &dyn std::error::Error| failure(format!("cannot set up HTTP: {cause}"));
    let tls = witcell_net::tls::client_config(Vec::new()).map_err(|cause| broken(&cause))?;
    reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .pool_idle_timeout(IDLE_TIME)
        .no_proxy()
        // The token is for this URL alone, and a function may have an effect.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("witcell/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(|cause| broken(&cause))
}
