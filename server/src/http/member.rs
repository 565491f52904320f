//! The member that a request acts for.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use witcell::{Host, Role};

use super::reply::{Refusal, Reply};
use super::{Authenticate, Identity};

/// Whom a request is from. As an extractor, it answers 401 to a request that is from nobody.
#[derive(Clone)]
pub struct Member {
    pub(super) host: Host,
    pub(super) tenant: String,
    role: Role,
    /// A package is held in memory several times over, so a tenant sends one at a time.
    pub(super) uploading: Turn,
    /// Held while a blocking thread works for the tenant.
    offloading: Turn,
}

type Turn = Arc<tokio::sync::Mutex<()>>;

pub struct Members {
    pub authenticate: Box<dyn Authenticate>,
    /// By tenant, the turns for uploading and for offloading. Like the host's own state of a tenant, they stay.
    turns: Mutex<HashMap<String, (Turn, Turn)>>,
}

impl Members {
    pub fn new(authenticate: impl Authenticate) -> Self {
        Self { authenticate: Box::new(authenticate), turns: Mutex::default() }
    }

    pub async fn find(&self, host: &Host, request: &Parts) -> Option<Member> {
        self.acting_as(host, self.authenticate.identify(request).await?)
    }

    pub fn acting_as(&self, host: &Host, Identity { tenant, role }: Identity) -> Option<Member> {
        let host =
            host.tenant(&tenant).inspect_err(|cause| tracing::warn!("a request's identity is unusable: {cause}"));
        let host = host.ok()?.for_member(role.permissions());
        let (uploading, offloading) = self.turns.lock().entry(tenant.clone()).or_default().clone();
        Some(Member { host, tenant, role, uploading, offloading })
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

    pub(super) fn require(&self, role: Role) -> Reply<()> {
        let problem = || format!("this needs a token with the role {role} or a higher one, and not {}", self.role);
        if self.role >= role { Ok(()) } else { Err(Refusal::new(StatusCode::FORBIDDEN, problem()).because("role")) }
    }
}

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let problem = "this needs one of the server's tokens, as `Authorization: Bearer TOKEN`";
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, problem).because("token").into_response())
    }
}
