//! The member that a request acts for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use witcell::{Host, Role};

use super::reply::{Refusal, Reply};
use super::stored_tokens::StoredTokens;
use super::{Authenticate, Identity, bearer_token};

/// Names the tenant that an operator's request is for. What is not ASCII is percent-encoded.
pub const TENANT: &str = "witcell-tenant";
/// Between two looks at whether a session's or a stream's token still holds.
const RECHECK: Duration = Duration::from_secs(1);

/// Whom a request is from. As an extractor, it answers 401 to a request that is from nobody.
#[derive(Clone)]
pub struct Member {
    pub(super) host: Host,
    pub(super) tenant: String,
    pub(super) role: Role,
    /// Whether it may act for any tenant.
    pub(super) is_operator: bool,
    /// Its token, if that can be revoked.
    stored_token: Option<Arc<str>>,
    /// A package is held in memory several times over, so a tenant sends one at a time.
    pub(super) uploading: Turn,
    /// Held while it reads a page of its call log, or a recording.
    pub(super) reading: Turn,
    /// Held while a blocking thread works for the tenant.
    offloading: Turn,
}

type Turn = Arc<tokio::sync::Mutex<()>>;

pub struct Members {
    pub authenticate: Box<dyn Authenticate>,
    stored: Option<StoredTokens>,
    /// Whether requests may be from several tenants.
    pub are_several: Arc<AtomicBool>,
    /// By tenant, the turns for uploading, reading and offloading. Like the host's own state of a tenant, they stay.
    turns: Mutex<HashMap<String, (Turn, Turn, Turn)>>,
}

impl Members {
    pub fn new(authenticate: impl Authenticate, has_stored_tokens: bool) -> Self {
        let (are_several, stored) =
            (Arc::new((!authenticate.has_one_tenant()).into()), has_stored_tokens.then(Default::default));
        Self { authenticate: Box::new(authenticate), stored, are_several, turns: Mutex::default() }
    }

    pub async fn find(&self, host: &Host, request: &Parts) -> Reply<Option<Member>> {
        let (mut identity, mut stored_token) = (self.authenticate.identify(request).await, None);
        if let (None, Some(stored), Some(secret)) = (&identity, &self.stored, bearer_token(&request.headers)) {
            (identity, stored_token) = (stored.identify(host, secret).await?, Some(secret.into()));
        }
        let Some(mut identity) = identity else { return Ok(None) };
        if identity.is_operator || stored_token.is_some() {
            self.are_several.store(true, Relaxed);
        }
        if let Some(named) = request.headers.get(TENANT) {
            let named = percent_encoding::percent_decode(named.as_bytes()).decode_utf8();
            let named = named.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "`Witcell-Tenant` is not UTF-8"))?;
            if !identity.is_operator && named != identity.tenant {
                return Err(not_an_operator());
            }
            identity.tenant = host.tenant(&named).map(|_| named.into())?;
        }
        let member = self.acting_as(host, identity).map(|member| Member { stored_token, ..member });
        member.iter().try_for_each(Member::check_account)?;
        Ok(member)
    }

    pub fn acting_as(&self, host: &Host, Identity { tenant, role, is_operator }: Identity) -> Option<Member> {
        let host =
            host.tenant(&tenant).inspect_err(|cause| tracing::warn!("a request's identity is unusable: {cause}"));
        let host = host.ok()?.for_member(role.permissions());
        let (uploading, reading, offloading) = self.turns.lock().entry(tenant.clone()).or_default().clone();
        Some(Member { host, tenant, role, is_operator, stored_token: None, uploading, reading, offloading })
    }
}

impl Member {
    /// The host, acting in the member's tenant and with its role.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Runs work on `bytes` of input. If those are many, it leaves the server's threads, one piece of work at a time.
    pub(super) async fn work_on<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        if bytes <= 256 << 10 {
            return work();
        }
        let turn = self.offloading.clone().lock_owned().await;
        let work = move || {
            let _turn = turn;
            work()
        };
        tokio::task::spawn_blocking(work).await.expect("it does not panic")
    }

    /// An operator can still look after a tenant that is disabled.
    fn check_account(&self) -> witcell::Result<()> {
        if self.is_operator { Ok(()) } else { self.host.check_account() }
    }

    /// Resolves once its token has been revoked or has expired, or its tenant has been disabled.
    pub(super) async fn lapsed(self) {
        while self.check_account().is_ok() {
            tokio::time::sleep(RECHECK).await;
            if let Some(secret) = &self.stored_token
                && matches!(self.host.find_token(secret).await, Ok(None))
            {
                return;
            }
        }
    }

    pub(super) fn require_operator(&self) -> Reply<()> {
        if self.is_operator { Ok(()) } else { Err(not_an_operator()) }
    }

    pub(super) fn require(&self, role: Role) -> Reply<()> {
        let problem = || format!("this needs a token with the role {role} or a higher one, and not {}", self.role);
        if self.role >= role { Ok(()) } else { Err(Refusal::new(StatusCode::FORBIDDEN, problem()).because("role")) }
    }
}

fn not_an_operator() -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, "this needs a token that may act for any tenant").because("tenant")
}

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let problem = "this needs one of the server's tokens, as `Authorization: Bearer TOKEN`, that is neither expired nor revoked";
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, problem).because("token").into_response())
    }
}
