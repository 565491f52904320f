//! Bodies in, and errors out.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use serde_json::json;
use witcell::{Error, ErrorCode, ErrorKind, Host};

const BODY_TIME: Duration = Duration::from_secs(120);
const MAX_SETTINGS: usize = 1 << 20;

pub type Reply<T = Response> = Result<T, Refusal>;

pub struct Refusal(pub StatusCode, pub Error);

impl Refusal {
    /// One of the server's own, with the code that is nearest to its status.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        let code = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ErrorCode::PermissionDenied,
            StatusCode::PAYLOAD_TOO_LARGE => ErrorCode::PayloadTooLarge,
            _ => ErrorCode::InvalidRequest,
        };
        Self(status, Error::new(code, message.into()))
    }

    /// Adds the word by which a program tells this refusal from others with its code.
    pub fn because(self, reason: &str) -> Self {
        Self(self.0, self.1.with_details(json!({ "reason": reason })))
    }

    pub fn absent(id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("no plugin with the id \"{id:.128}\" is installed"))
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.code() {
        ErrorCode::InvalidRequest | ErrorCode::InputInvalid | ErrorCode::HandleInvalid | ErrorCode::PackageInvalid => {
            StatusCode::BAD_REQUEST
        }
        ErrorCode::PermissionDenied | ErrorCode::PolicyDenied | ErrorCode::HandleForeign => StatusCode::FORBIDDEN,
        ErrorCode::OperationUnknown => StatusCode::NOT_FOUND,
        ErrorCode::HandleExpired => StatusCode::GONE,
        ErrorCode::Cancelled | ErrorCode::SessionExpired => StatusCode::CONFLICT,
        ErrorCode::PayloadTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorCode::Busy | ErrorCode::RateLimited | ErrorCode::BudgetExhausted => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::RequestFailed if error.is_retryable() => StatusCode::SERVICE_UNAVAILABLE,
        ErrorCode::RequestFailed => StatusCode::INTERNAL_SERVER_ERROR,
        ErrorCode::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        // The plugin failed, and not the server, so no proxy should try another.
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(status_of(&error), error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED).then_some([("www-authenticate", "Bearer")]);
        let retry = (self.1.code() == ErrorCode::Busy).then_some([("retry-after", "1")]);
        (self.0, challenge, retry, Json(json!({ "ok": false, "error": self.1 }))).into_response()
    }
}

/// Bytes that keep `hold` alive until the last of them is dropped.
pub fn holding(bytes: Bytes, hold: impl Send + 'static) -> Bytes {
    struct Held<H>(Bytes, H);
    impl<H> AsRef<[u8]> for Held<H> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    Bytes::from_owner(Held(bytes, hold))
}

/// The bytes count against the tenant of `host`. A body that says that it is too large is refused unread.
pub async fn read(host: &Host, mut body: Body, limit: usize) -> Reply<Bytes> {
    let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("this body has at most {limit} bytes"));
    let declared =
        usize::try_from(body.size_hint().lower()).ok().filter(|size| *size <= limit).ok_or_else(too_large)?;
    let mut memory = host.reserve(declared)?;
    let collect = async move {
        let mut bytes = Vec::with_capacity(declared);
        while let Some(frame) = body.frame().await {
            let broken = |_| Refusal::new(StatusCode::BAD_REQUEST, "the body is malformed, or ends early");
            let data = frame.map_err(broken)?.into_data().unwrap_or_default();
            if bytes.len() + data.len() > limit {
                return Err(too_large());
            }
            memory.resize(declared.max(bytes.len() + data.len()))?;
            bytes.extend_from_slice(&data);
        }
        Ok(holding(bytes.into(), memory))
    };
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {BODY_TIME:?}"));
    tokio::time::timeout(BODY_TIME, collect).await.map_err(late)?
}

/// Also returns what counts the value against the tenant.
pub async fn read_json<T: DeserializeOwned>(host: &Host, body: Body) -> Reply<(T, witcell::Reservation)> {
    let bytes = read(host, body, MAX_SETTINGS).await?;
    // As a tree, JSON can take 16 times its text.
    let memory = host.reserve(16 * bytes.len())?;
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map(|value| (value, memory))
        .map_err(|cause| Refusal::new(StatusCode::BAD_REQUEST, format!("the body is wrong: {cause}")))
}

/// Makes an error about something that does not exist a 404.
pub fn found<T>(result: witcell::Result<T>) -> Reply<T> {
    result.map_err(|error| match error.kind() {
        ErrorKind::NotFound => Refusal(StatusCode::NOT_FOUND, error),
        _ => error.into(),
    })
}
