//! Why a session has ended.

use serde_json::json;
use witcell_runtime::{Error, ErrorCode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Closed,
    /// By its host, which has a word of its own for why.
    ClosedFor(&'static str),
    ClosedByPlugin,
    Revoked,
    Disabled,
    Upgraded,
    Uninstalled,
    /// Its installation has changed and changed back, or was upgraded to the same package.
    Changed,
}

impl Ending {
    /// What every request of the session fails with from now on.
    pub fn error(self) -> Error {
        self.explain(ErrorCode::SessionExpired, "the session has ended")
    }

    /// What its running calls fail with.
    pub fn cancellation(self) -> Error {
        self.explain(ErrorCode::Cancelled, "the call was cancelled")
    }

    fn explain(self, code: ErrorCode, what: &str) -> Error {
        let (reason, message) = match self {
            Self::Closed => ("closed", "the host has closed it".into()),
            Self::ClosedFor(reason) => (reason, format!("the host has closed it ({})", reason.replace('_', " "))),
            Self::ClosedByPlugin => ("closed_by_plugin", "the plugin has closed it".into()),
            Self::Revoked => ("revoked", "a grant of its plugin was revoked".into()),
            Self::Disabled => ("disabled", "its plugin was disabled".into()),
            Self::Upgraded => ("upgraded", "its plugin was upgraded".into()),
            Self::Uninstalled => ("uninstalled", "its plugin was uninstalled".into()),
            Self::Changed => ("changed", String::from("its plugin's installation was changed")),
        };
        let error = Error::new(code, format!("{what}: {message}")).with_details(json!({ "reason": reason }));
        // The new version is there to be asked.
        if matches!(self, Self::Upgraded | Self::Changed) { error.retryable() } else { error }
    }
}
