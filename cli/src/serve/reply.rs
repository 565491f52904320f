//! Bodies in, and errors out.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use witcell::{Error, ErrorCode};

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

    pub fn absent(id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("no plugin with the id \"{id:.128}\" is installed"))
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    match error.code() {
        ErrorCode::InvalidRequest | ErrorCode::InputInvalid | ErrorCode::PackageInvalid => StatusCode::BAD_REQUEST,
        ErrorCode::PermissionDenied | ErrorCode::PolicyDenied => StatusCode::FORBIDDEN,
        ErrorCode::OperationUnknown => StatusCode::NOT_FOUND,
        ErrorCode::Cancelled | ErrorCode::SessionExpired => StatusCode::CONFLICT,
        ErrorCode::PayloadTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorCode::Busy | ErrorCode::RateLimited => StatusCode::TOO_MANY_REQUESTS,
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
        (self.0, challenge, Json(json!({ "ok": false, "error": self.1 }))).into_response()
    }
}

/// A body that says that it is too large is refused unread.
pub async fn read(body: Body, limit: usize) -> Reply<Bytes> {
    let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("this body has at most {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {BODY_TIME:?}"));
    tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, limit)).await.map_err(late)?.map_err(|_| too_large())
}

pub async fn read_json<T: DeserializeOwned>(body: Body) -> Reply<T> {
    let bytes = read(body, MAX_SETTINGS).await?;
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(|cause| Refusal::new(StatusCode::BAD_REQUEST, format!("the body is wrong: {cause}")))
}
