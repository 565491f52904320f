//! The one error type, and the catalogue of its codes.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::JsonText;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The class of an error, for a door to choose a status by. It can tell apart errors that share a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed.
    InvalidInput,
    /// Something that the request names does not exist.
    NotFound,
    /// The request is not allowed.
    PermissionDenied,
    /// A limit or a quota was reached.
    LimitExceeded,
    /// What the request needs cannot serve it now.
    Unavailable,
    /// A deadline has passed.
    TimedOut,
    /// The request or its session was ended.
    Cancelled,
    /// The work was begun, and has failed.
    Failed,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident = $text:literal, $kind:ident, retryable: $retryable:literal;)*) => {
        /// What went wrong, for programs to branch on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$doc])* $name,)*
        }

        impl ErrorCode {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The code as it appears in JSON and in WIT.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                }
            }

            /// The kind of an error with this code, unless the error has been given another.
            fn kind(self) -> ErrorKind {
                match self {
                    $(Self::$name => ErrorKind::$kind,)*
                }
            }

            /// Whether the same request may succeed later.
            pub fn is_retryable(self) -> bool {
                match self {
                    $(Self::$name => $retryable,)*
                }
            }
        }
    };
}

codes! {
    /// The call spent its fuel.
    FuelExhausted = "PLUGIN_WORKER_FUEL_EXHAUSTED", LimitExceeded, retryable: false;
    /// The call's deadline passed.
    Timeout = "PLUGIN_WORKER_TIMEOUT", TimedOut, retryable: true;
    /// The worker was refused memory and could not go on.
    MemoryExceeded = "PLUGIN_WORKER_MEMORY_EXCEEDED", LimitExceeded, retryable: false;
    /// The input, the output or a host call's arguments are too large.
    PayloadTooLarge = "PLUGIN_WORKER_PAYLOAD_TOO_LARGE", LimitExceeded, retryable: false;
    /// The queue is full.
    Busy = "PLUGIN_WORKER_BUSY", Unavailable, retryable: true;
    /// The call was cancelled.
    Cancelled = "PLUGIN_WORKER_CANCELLED", Cancelled, retryable: false;
    /// The worker trapped, panicked, exited or returned a malformed result.
    Crashed = "PLUGIN_WORKER_CRASHED", Failed, retryable: false;
    /// The worker is backing off after repeated crashes.
    Unavailable = "PLUGIN_WORKER_UNAVAILABLE", Unavailable, retryable: true;
    /// No such worker or operation.
    OperationUnknown = "PLUGIN_WORKER_OPERATION_UNKNOWN", NotFound, retryable: false;
    /// The input does not fit the operation's parameters.
    InputInvalid = "PLUGIN_WORKER_INPUT_INVALID", InvalidInput, retryable: false;
    /// The operation returned its `err` case.
    WorkerRequestFailed = "PLUGIN_WORKER_REQUEST_FAILED", Failed, retryable: false;
    /// The policy is not declared, or not granted.
    PolicyDenied = "PLUGIN_WORKER_POLICY_DENIED", PermissionDenied, retryable: false;
    /// A service that is called or required has no provider.
    DependencyMissing = "PLUGIN_WORKER_DEPENDENCY_MISSING", Unavailable, retryable: false;
    /// A manifest or component cannot be used.
    PackageInvalid = "PLUGIN_PACKAGE_INVALID", InvalidInput, retryable: false;
    /// A request to the host has a bad argument.
    InvalidRequest = "PLUGIN_WORKSPACE_INVALID_REQUEST", InvalidInput, retryable: false;
    /// The session is closed.
    SessionExpired = "PLUGIN_WORKSPACE_SESSION_EXPIRED", Cancelled, retryable: false;
    /// The permission is not declared, or not granted.
    PermissionDenied = "PLUGIN_WORKSPACE_PERMISSION_DENIED", PermissionDenied, retryable: false;
    /// One stored value is too large.
    KvItemTooLarge = "PLUGIN_WORKSPACE_KV_ITEM_TOO_LARGE", LimitExceeded, retryable: false;
    /// The stored keys and values together are too large.
    KvTotalQuotaExceeded = "PLUGIN_WORKSPACE_KV_TOTAL_QUOTA_EXCEEDED", LimitExceeded, retryable: false;
    /// One blob is too large.
    BlobItemTooLarge = "PLUGIN_WORKSPACE_BLOB_ITEM_TOO_LARGE", LimitExceeded, retryable: false;
    /// The blobs and open uploads together are too large.
    BlobTotalQuotaExceeded = "PLUGIN_WORKSPACE_BLOB_TOTAL_QUOTA_EXCEEDED", LimitExceeded, retryable: false;
    /// A storage quota without a code of its own was exceeded.
    StorageQuotaExceeded = "PLUGIN_WORKSPACE_STORAGE_QUOTA_EXCEEDED", LimitExceeded, retryable: false;
    /// The session makes too many requests.
    RateLimited = "PLUGIN_WORKSPACE_RATE_LIMITED", Unavailable, retryable: true;
    /// The host gave no answer in time. A worker's own deadline is [`Self::Timeout`].
    BridgeTimeout = "PLUGIN_WORKSPACE_BRIDGE_TIMEOUT", TimedOut, retryable: true;
    /// A link was refused, or could not be opened.
    ExternalOpenFailed = "PLUGIN_EXTERNAL_OPEN_FAILED", Failed, retryable: false;
    /// A snapshot is too large.
    ContextTooLarge = "PLUGIN_WORKSPACE_CONTEXT_TOO_LARGE", LimitExceeded, retryable: false;
    /// The workspace is not bound to the Agent, or not focused.
    NotActive = "PLUGIN_WORKSPACE_NOT_ACTIVE", Unavailable, retryable: false;
    /// No snapshot answered the Agent's action in time.
    SnapshotNotUpdated = "PLUGIN_WORKSPACE_SNAPSHOT_NOT_UPDATED", TimedOut, retryable: false;
    /// The Agent is still replying.
    TriggerBusy = "PLUGIN_AGENT_TRIGGER_BUSY", Unavailable, retryable: true;
    /// A capture was not made, is not the PNG that it claims to be, or could not be stored.
    CaptureFailed = "PLUGIN_CAPTURE_FAILED", Failed, retryable: false;
    /// The host, or a server that it called, failed.
    RequestFailed = "PLUGIN_WORKSPACE_REQUEST_FAILED", Failed, retryable: false;
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A failure. It serializes as `{code, message, retryable, details?}`.
#[derive(Clone, Serialize)]
pub struct Error(Box<Fields>);

#[derive(Clone, Serialize)]
struct Fields {
    code: ErrorCode,
    message: String,
    retryable: bool,
    // Text, because a guest chooses it and a tree can be 16 times its size.
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<JsonText>,
    #[serde(skip)]
    kind: ErrorKind,
    #[serde(skip)]
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// An error without details.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Fields {
            code,
            message: message.into(),
            retryable: code.is_retryable(),
            details: None,
            kind: code.kind(),
            source: None,
        }))
    }

    /// Attaches details for programs to read.
    pub fn with_details(mut self, details: impl Into<JsonText>) -> Self {
        self.0.details = Some(details.into());
        self
    }

    /// Gives it another kind than its code's.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Keeps the error that has caused it, for [`source`](std::error::Error::source). No plugin or client gets that.
    pub fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Its class.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Marks a passing failure whose code is not retryable by itself.
    pub fn retryable(mut self) -> Self {
        self.0.retryable = true;
        self
    }

    /// Puts `subject`, such as a file's name, before the message.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// Ends the message with what to do about it.
    pub fn advise(mut self, advice: impl fmt::Display) -> Self {
        self.0.message = format!("{}; {advice}", self.0.message);
        self
    }

    /// What went wrong.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// The cause, for people. It may quote text that a guest chose.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// The details, whose shape depends on the code.
    pub fn details(&self) -> Option<&JsonText> {
        self.0.details.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.code, self.0.message)
    }
}

// `main` and `unwrap` print with `Debug`, and people read that too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

// The source is only ever read.
impl std::panic::UnwindSafe for Error {}
impl std::panic::RefUnwindSafe for Error {}

/// Shortens text that a guest or a caller chose, for quoting in a message.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(bytes)]))
    }
}

/// The first of `names`, quoted and joined for a message.
pub(crate) fn listing<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 40;
    let hidden = names.len().saturating_sub(SHOWN);
    let quoted: Vec<_> = names.take(SHOWN).map(|name| format!("`{}`", clip(name, 120))).collect();
    match (quoted.is_empty(), hidden) {
        (true, _) => "none".into(),
        (false, 0) => quoted.join(", "),
        (false, _) => format!("{} and {hidden} more", quoted.join(", ")),
    }
}

/// The candidate that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = clip(given, 120).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&given, &clip(candidate, 120)), candidate))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
