//! Errors from the host.

use std::fmt;

use crate::host::types;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($name:ident = $text:literal,)*) => {
        /// What went wrong. The manual's page on errors says when each occurs.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $(#[doc = concat!("`", $text, "`")] $name,)*
            /// A code from a newer host. Compare it with [`ErrorCode::as_str`].
            #[non_exhaustive]
            Other(String),
        }

        impl ErrorCode {
            /// The code as the host sent it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$name => $text,)*
                    Self::Other(code) => code,
                }
            }

            fn parse(code: String) -> Self {
                match code.as_str() {
                    $($text => Self::$name,)*
                    _ => Self::Other(code),
                }
            }
        }
    };
}

codes! {
    FuelExhausted = "PLUGIN_WORKER_FUEL_EXHAUSTED",
    Timeout = "PLUGIN_WORKER_TIMEOUT",
    MemoryExceeded = "PLUGIN_WORKER_MEMORY_EXCEEDED",
    PayloadTooLarge = "PLUGIN_WORKER_PAYLOAD_TOO_LARGE",
    Busy = "PLUGIN_WORKER_BUSY",
    Cancelled = "PLUGIN_WORKER_CANCELLED",
    Crashed = "PLUGIN_WORKER_CRASHED",
    Unavailable = "PLUGIN_WORKER_UNAVAILABLE",
    OperationUnknown = "PLUGIN_WORKER_OPERATION_UNKNOWN",
    InputInvalid = "PLUGIN_WORKER_INPUT_INVALID",
    WorkerRequestFailed = "PLUGIN_WORKER_REQUEST_FAILED",
    PolicyDenied = "PLUGIN_WORKER_POLICY_DENIED",
    DependencyMissing = "PLUGIN_WORKER_DEPENDENCY_MISSING",
    PackageInvalid = "PLUGIN_PACKAGE_INVALID",
    InvalidRequest = "PLUGIN_WORKSPACE_INVALID_REQUEST",
    SessionExpired = "PLUGIN_WORKSPACE_SESSION_EXPIRED",
    PermissionDenied = "PLUGIN_WORKSPACE_PERMISSION_DENIED",
    KvItemTooLarge = "PLUGIN_WORKSPACE_KV_ITEM_TOO_LARGE",
    KvTotalQuotaExceeded = "PLUGIN_WORKSPACE_KV_TOTAL_QUOTA_EXCEEDED",
    BlobItemTooLarge = "PLUGIN_WORKSPACE_BLOB_ITEM_TOO_LARGE",
    BlobTotalQuotaExceeded = "PLUGIN_WORKSPACE_BLOB_TOTAL_QUOTA_EXCEEDED",
    StorageQuotaExceeded = "PLUGIN_WORKSPACE_STORAGE_QUOTA_EXCEEDED",
    RateLimited = "PLUGIN_WORKSPACE_RATE_LIMITED",
    BridgeTimeout = "PLUGIN_WORKSPACE_BRIDGE_TIMEOUT",
    ExternalOpenFailed = "PLUGIN_EXTERNAL_OPEN_FAILED",
    ContextTooLarge = "PLUGIN_WORKSPACE_CONTEXT_TOO_LARGE",
    NotActive = "PLUGIN_WORKSPACE_NOT_ACTIVE",
    SnapshotNotUpdated = "PLUGIN_WORKSPACE_SNAPSHOT_NOT_UPDATED",
    TriggerBusy = "PLUGIN_AGENT_TRIGGER_BUSY",
    CaptureFailed = "PLUGIN_CAPTURE_FAILED",
    RequestFailed = "PLUGIN_WORKSPACE_REQUEST_FAILED",
    HandleInvalid = "PLUGIN_WORKER_HANDLE_INVALID",
    HandleForeign = "PLUGIN_WORKER_HANDLE_FOREIGN",
    HandleExpired = "PLUGIN_WORKER_HANDLE_EXPIRED",
    TooManyHandles = "PLUGIN_WORKER_TOO_MANY_HANDLES",
    BudgetExhausted = "PLUGIN_WORKER_BUDGET_EXHAUSTED",
}

/// A request that the host refused or failed. It converts to a `String`, so `?`
/// works in an operation that returns `result<_, string>`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Error {
    /// What went wrong.
    pub code: ErrorCode,
    /// The cause, for people.
    pub message: String,
    /// Whether the same request may succeed later.
    pub retryable: bool,
    /// More about it, as JSON text.
    pub details: Option<String>,
}

impl From<types::Error> for Error {
    fn from(error: types::Error) -> Self {
        let types::Error { code, message, retryable, details } = error;
        Self { code: ErrorCode::parse(code), message, retryable, details: details.map(|json| json.json_text) }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        let message = format!("the value and its Rust type do not match: {cause}");
        Self { code: ErrorCode::InvalidRequest, message, retryable: false, details: None }
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code.as_str(), self.message)
    }
}

impl std::error::Error for Error {}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
