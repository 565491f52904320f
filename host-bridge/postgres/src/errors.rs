//! How the database fails.

use std::time::Duration;

use tokio::time::timeout;
use witcell_core::{Error, ErrorCode, Result, causes};

/// For a connection.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) async fn soon<T>(work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    timeout(TIMEOUT, work).await.map_err(|_| away("it gave no answer in time"))?.map_err(failure)
}

pub(crate) fn away(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::RequestFailed, format!("the database is not available: {cause}")).retryable()
}

pub(crate) fn damaged() -> Error {
    Error::new(ErrorCode::RequestFailed, "a row of the database is damaged")
}

pub(crate) fn failure(cause: tokio_postgres::Error) -> Error {
    /// The classes of SQLSTATE for a lost connection, a standby, a deadlock, a lack of resources and a shutdown.
    const PASSING: [&str; 6] = ["08", "25", "40", "53", "57", "58"];
    // Without the server's details, which quote rows.
    let error = match cause.as_db_error() {
        Some(error) if PASSING.iter().any(|class| error.code().code().starts_with(class)) => away(error.message()),
        Some(error) => Error::new(ErrorCode::RequestFailed, format!("the database failed: {}", error.message())),
        None => away(causes(&cause)),
    };
    error.with_source(cause)
}
