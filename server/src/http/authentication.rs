//! Who a request is from.

use std::collections::HashMap;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use sha2::{Digest, Sha256};
use witcell::{Error, ErrorCode, Result, Role};

/// A browser cannot set the headers of a WebSocket, so it offers the token as a subprotocol.
const AS_PROTOCOL: &str = "witcell.token.";

/// A tenant, and a role in it.
#[derive(Clone, Debug)]
pub struct Identity {
    pub(super) tenant: String,
    pub(super) role: Role,
    pub(super) is_operator: bool,
}

impl Identity {
    /// The tenant need not exist yet.
    pub fn new(tenant: impl Into<String>, role: Role) -> Self {
        Self { tenant: tenant.into(), role, is_operator: false }
    }

    /// Lets it act for any tenant that a request names in the header `Witcell-Tenant`. With the role of an admin, it can
    /// also manage all tenants and tokens.
    #[must_use]
    pub fn for_any_tenant(self) -> Self {
        Self { is_operator: true, ..self }
    }
}

/// Says who each request is from.
#[async_trait::async_trait]
pub trait Authenticate: Send + Sync + 'static {
    /// With `None`, the routes that need a role answer 401.
    async fn identify(&self, request: &Parts) -> Option<Identity>;

    /// The headers that it reads credentials from, besides `Authorization` and `Cookie`. No plugin's handler sees them.
    fn credential_headers(&self) -> Vec<HeaderName> {
        Vec::new()
    }

    /// Whether all requests are one tenant's, which may then hold all of the connections.
    fn has_one_tenant(&self) -> bool {
        false
    }
}

/// The token of `Authorization: Bearer`, or the one that the web SDK sends with a WebSocket.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get(name)?.to_str().ok();
    let bearer = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    bearer
        .or_else(|| text(header::SEC_WEBSOCKET_PROTOCOL)?.split(',').find_map(|it| it.trim().strip_prefix(AS_PROTOCOL)))
}

/// A fixed set of bearer tokens.
// They are kept by their hashes, so that the time of a lookup tells nothing of a token.
#[derive(Default)]
pub struct Tokens(HashMap<[u8; 32], Identity>);

impl Tokens {
    /// A new token that cannot be guessed.
    pub fn generate() -> String {
        super::random()
    }

    /// A token has 16 to 256 letters, digits and `-._~`.
    pub fn add(&mut self, token: &str, identity: Identity) -> Result<()> {
        let is_plain = token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        let problem = if !is_plain || !(16..=256).contains(&token.len()) {
            "a token has 16 to 256 letters, digits and `-._~`"
        } else if self.0.insert(Sha256::digest(token).into(), identity).is_some() {
            "a token is given twice"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::InvalidRequest, problem))
    }
}

#[async_trait::async_trait]
impl Authenticate for Tokens {
    async fn identify(&self, request: &Parts) -> Option<Identity> {
        self.0.get(&<[u8; 32]>::from(Sha256::digest(bearer_token(&request.headers)?))).cloned()
    }

    fn has_one_tenant(&self) -> bool {
        self.0.values().zip(self.0.values().skip(1)).all(|(a, b)| a.tenant == b.tenant)
    }
}
