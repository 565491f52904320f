//! The rows of a tenant's activity: workers' calls, and calls of the workspace API.

use serde::Deserialize;

/// The fields of an [`Activity`], in their order.
pub(super) const COLUMNS: &str =
    "id, time, owner, plugin, session, run, source, class, operation, risk, outcome, details, duration_us";
pub(super) const STATUS: &str =
    "CASE outcome WHEN 'ok' THEN 'completed' WHEN 'started' THEN 'running' ELSE 'failed' END";

/// One call.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Activity {
    /// Rises with each row. The store gives it.
    pub id: i64,
    /// When it began, in microseconds since 1970.
    pub time: i64,
    /// Whose data the plugin runs with. Unlike `plugin`, it cannot be claimed.
    pub owner: String,
    pub plugin: String,
    pub session: String,
    pub run: Option<String>,
    /// [`WORKER`] or [`WORKSPACE`].
    pub source: String,
    /// Each owner keeps so many rows of each class, so that a flood of one kind hides no other.
    pub class: String,
    pub operation: String,
    pub risk: Option<String>,
    /// [`OK`], [`STARTED`], or the code of a failure.
    pub outcome: String,
    /// A JSON object.
    pub details: String,
    pub duration_us: i64,
}

pub(crate) const WORKER: &str = "worker";
pub(crate) const WORKSPACE: &str = "workspace";
pub(crate) const OK: &str = "ok";
/// It is running, or its process has died.
pub(crate) const STARTED: &str = "started";

/// Each part that is given must hold.
#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub source: Option<&'static str>,
    pub plugins: Option<Vec<String>>,
    pub sessions: Option<Vec<String>>,
    pub run: Option<String>,
    /// Of `completed`, `running` and `failed`.
    pub statuses: Option<Vec<String>>,
    pub after_id: Option<i64>,
    pub before_id: Option<i64>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Page {
    pub limit: usize,
    pub offset: usize,
    pub oldest_first: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum GroupBy {
    Plugin,
    Session,
    Run,
}

impl GroupBy {
    /// The columns of a [`Group`], and the end of their query.
    pub(super) fn query(self) -> (String, String) {
        let key = match self {
            Self::Plugin => "plugin",
            Self::Session => "session",
            Self::Run => "run",
        };
        let failures = format!("count(*) FILTER (WHERE {STATUS} = 'failed')");
        (
            format!("{key}, min(plugin), max(id), min(time), max(time), count(*), {failures}"),
            format!("AND {key} IS NOT NULL GROUP BY 1 ORDER BY 3 DESC"),
        )
    }
}

/// The rows that share a plugin, a session or a run.
#[derive(Deserialize)]
pub(crate) struct Group {
    pub key: String,
    pub plugin: String,
    pub last_id: i64,
    pub first_time: i64,
    pub last_time: i64,
    pub calls: i64,
    pub failures: i64,
}
