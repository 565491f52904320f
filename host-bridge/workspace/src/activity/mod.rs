//! What plugins have done: the audit log of the workspace API, and the journal of workers' calls.

mod audit;
mod journal;

use std::time::Duration;

pub(crate) use audit::Audited;
pub use audit::{AuditEntry, AuditQuery, audit};
use jiff::Timestamp;
pub use journal::flush;
pub(crate) use journal::{loaded_plugins, note_loaded, write_journals_soon};
use witcell_core::{Run, SessionState};

use crate::store::Activity;

/// Stands for an operation that does not exist. Other plugins can read the rows, so they take no made-up name.
pub(crate) const UNKNOWN: &str = "(unknown)";

/// A row for a call in `session` that began `ago`.
fn row(session: &SessionState, run: Option<&Run>, source: &str, operation: &str, ago: Duration) -> Activity {
    Activity {
        time: Timestamp::now().as_microsecond() - ago.as_micros() as i64,
        owner: session.plugin.space.owner.to_string(),
        plugin: format!("{:.128}", session.plugin.manifest.id),
        session: session.id.clone(),
        run: run.map(|run| run.id().into()),
        source: source.into(),
        operation: format!("{operation:.128}"),
        details: "{}".into(),
        duration_us: ago.as_micros() as i64,
        ..Activity::default()
    }
}

/// RFC 3339 in UTC, at a fixed width so that it sorts as text.
pub(crate) fn time_text(microseconds: i64) -> String {
    format!("{:.6}", Timestamp::from_microsecond(microseconds).unwrap_or_default())
}
