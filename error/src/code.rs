//! The catalogue of error codes. `docs/errors.md` explains each.

use std::fmt;

use serde::{Serialize, Serializer};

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
            pub(crate) fn kind(self) -> ErrorKind {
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
    /// A string that is given as a handle is none, or its resource was dropped or given away.
    HandleInvalid = "PLUGIN_WORKER_HANDLE_INVALID", InvalidInput, retryable: false;
    /// The handle belongs to another session or another worker.
    HandleForeign = "PLUGIN_WORKER_HANDLE_FOREIGN", PermissionDenied, retryable: false;
    /// The instance that had the handle's resource has ended.
    HandleExpired = "PLUGIN_WORKER_HANDLE_EXPIRED", NotFound, retryable: false;
    /// The session has as many handles as it may.
    TooManyHandles = "PLUGIN_WORKER_TOO_MANY_HANDLES", LimitExceeded, retryable: false;
    /// The tenant has spent the fuel of its day or its month.
    BudgetExhausted = "PLUGIN_WORKER_BUDGET_EXHAUSTED", LimitExceeded, retryable: false;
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
