//! The rows of a tenant's activity: workers' calls, and calls of the workspace API.

use witcell_core::Result;
use witcell_core::ids::TenantId;

/// One call.
#[derive(Clone, Default)]
pub struct Activity {
    /// Rises with each row. The store gives it.
    pub id: i64,
    /// When it began, in microseconds since 1970.
    pub time: i64,
    /// Whose data the plugin runs with. Unlike `plugin`, it cannot be claimed.
    pub owner: String,
    /// The id in the plugin's manifest.
    pub plugin: String,
    /// The session's id.
    pub session: String,
    /// The run's id.
    pub run: Option<String>,
    /// [`WORKER`] or [`WORKSPACE`].
    pub source: String,
    /// Each owner keeps so many rows of each class, so that a flood of one kind hides no other.
    pub class: String,
    /// Its name.
    pub operation: String,
    /// That of a workspace operation.
    pub risk: Option<String>,
    /// [`OK`], [`STARTED`], or the code of a failure.
    pub outcome: String,
    /// A JSON object.
    pub details: String,
    /// How long it took.
    pub duration_us: i64,
}

/// The `source` of a worker's call.
pub const WORKER: &str = "worker";
/// The `source` of a call of the workspace API.
pub const WORKSPACE: &str = "workspace";
/// The `outcome` of a success.
pub const OK: &str = "ok";
/// The `outcome` of a call that is running, or whose process has died.
pub const STARTED: &str = "started";

/// Which rows to read. Each part that is given must hold, and times are inclusive.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct Filter {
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

/// A part of the rows, in the order of their ids.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct Page {
    pub limit: usize,
    pub offset: usize,
    pub oldest_first: bool,
}

/// What the rows of a [`Group`] share.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum GroupBy {
    Plugin,
    Session,
    Run,
}

/// The rows that share a plugin, a session or a run.
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct Group {
    pub key: String,
    pub plugin: String,
    pub last_id: i64,
    pub first_time: i64,
    pub last_time: i64,
    pub calls: i64,
    pub failures: i64,
}

impl Activity {
    /// `completed`, `running` or `failed`.
    pub fn status(&self) -> &'static str {
        match &*self.outcome {
            OK => "completed",
            STARTED => "running",
            _ => "failed",
        }
    }
}

/// Keeps each tenant's activity.
#[async_trait::async_trait]
pub trait ActivityStore: Send + Sync {
    /// Adds rows, keeps the newest `keep` of each owner and class, and returns the last one's id.
    async fn log(&self, tenant: &TenantId, rows: Vec<Activity>, keep: u64) -> Result<i64>;

    /// Sets a row's outcome, details and duration.
    async fn log_outcome(&self, tenant: &TenantId, row: Activity) -> Result<()>;

    /// A page of rows, and how many pass the filter.
    async fn activity(&self, tenant: &TenantId, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)>;

    /// The group with the newest row comes first.
    async fn activity_groups(&self, tenant: &TenantId, filter: Filter, by: GroupBy) -> Result<Vec<Group>>;

    /// Adds to the number of calls that the tenant's workers have ever had.
    async fn count_calls(&self, tenant: &TenantId, more: u64) -> Result<()>;

    /// That number.
    async fn calls(&self, tenant: &TenantId) -> Result<i64>;
}
