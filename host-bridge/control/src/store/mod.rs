//! Where accounts, tokens, usage, call logs and the runs of schedules are kept. Each method is one whole transaction.

mod memory;
mod sql;
mod usage;

pub use memory::MemoryControl;
pub use sql::{Row, Sql, SqlControl, Statement};
pub use usage::Usage;
use witcell_core::Result;

/// What the operator has said of a tenant.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct AccountRow {
    pub tenant: String,
    pub plan: Option<String>,
    pub is_enabled: bool,
}

/// A change of one of those. It makes the account if there is none.
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum AccountChange {
    Plan(Option<String>),
    Enabled(bool),
}

/// A token without its secret. Times are in microseconds since 1970.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct TokenRow {
    pub id: String,
    pub hash: String,
    /// `None` for any tenant.
    pub tenant: Option<String>,
    pub role: witcell_core::Role,
    pub name: String,
    pub created: i64,
    pub expires: Option<i64>,
}

/// A logged call.
#[derive(Clone)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct CallRow {
    pub time: i64,
    pub expires: i64,
    pub request_id: String,
    /// A [`LoggedCall`](crate::LoggedCall) as JSON.
    pub entry: String,
    /// In base64.
    pub recording: Option<String>,
}

impl CallRow {
    /// The bytes that it counts as.
    pub fn size(&self) -> u64 {
        (self.entry.len() + self.recording.as_ref().map_or(0, String::len)) as u64
    }
}

/// The log of one plugin's failed calls, or of its others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct LogKey {
    pub tenant: String,
    /// That of the plugin's [space](witcell_core::store::Space).
    pub owner: String,
    pub plugin: String,
    pub has_failures: bool,
}

/// What one host has counted and logged since its last write.
pub struct Batch {
    /// Names the host.
    pub writer: String,
    /// Rises with each of its batches.
    pub number: i64,
    /// When it was made.
    pub time: i64,
    /// To be added to what is stored.
    pub usage: Vec<Usage>,
    /// New calls, oldest first, with the bytes past which a log's oldest calls go.
    pub logs: Vec<(LogKey, Vec<CallRow>, u64)>,
}

/// Which of a tenant's logged calls to read.
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct CallFilter {
    pub plugin: Option<String>,
    pub request_id: Option<String>,
    pub only_failures: bool,
    pub times: std::ops::Range<i64>,
    /// Those that have expired by then are left out.
    pub now: i64,
    pub limit: u32,
    /// It ends with the entry that passes this.
    pub max_bytes: u64,
}

/// A tenant, a plugin and the name of one of its schedules.
pub type ScheduleKey = [String; 3];

/// Keeps what [`Control`](crate::Control) needs.
#[async_trait::async_trait]
pub trait ControlStore: Send + Sync {
    /// A value that is the whole store's.
    async fn mark(&self, name: &'static str) -> Result<Option<String>>;

    /// Sets one.
    async fn set_mark(&self, name: &'static str, value: String) -> Result<()>;

    /// All accounts.
    async fn accounts(&self) -> Result<Vec<AccountRow>>;

    /// Changes an account, and sets a mark with it.
    async fn change_account(&self, tenant: &str, change: AccountChange, mark: (&'static str, String)) -> Result<()>;

    /// The tenants that have an account or a token, and if it knows of them, those with an installation or a setting.
    async fn tenants(&self) -> Result<Vec<String>>;

    /// Adds a token.
    async fn add_token(&self, token: TokenRow) -> Result<()>;

    /// The token with this hash, or all of them.
    async fn tokens(&self, hash: Option<String>) -> Result<Vec<TokenRow>>;

    /// Returns whether there was one.
    async fn delete_token(&self, id: &str) -> Result<bool>;

    /// Does nothing if it has a batch with that number already, so a write whose outcome is unknown can be repeated.
    async fn write_batch(&self, batch: &Batch) -> Result<()>;

    /// The usage of a tenant, or of all, from a day on.
    async fn usage(&self, tenant: Option<&str>, since: String) -> Result<Vec<Usage>>;

    /// The entries of logged calls, the latest first.
    async fn calls(&self, tenant: &str, filter: CallFilter) -> Result<Vec<String>>;

    /// The entry and the recording of the latest call with this request id that has a recording.
    async fn recording(&self, tenant: &str, request_id: &str, now: i64) -> Result<Option<(String, String)>>;

    /// Deletes a plugin's logs.
    async fn delete_calls(&self, tenant: &str, owner: &str) -> Result<()>;

    /// Deletes the calls that have expired, and what it knows of writers and runs that are long past.
    async fn delete_expired(&self, now: i64) -> Result<()>;

    /// Takes the run that is `due`, and holds the schedule `until` a time. Returns false if that run or a later one has
    /// been taken, or if the schedule is held `now`.
    async fn claim_run(&self, schedule: &ScheduleKey, due: i64, now: i64, until: i64) -> Result<bool>;

    /// Lets go of the schedule, if that run is its latest.
    async fn release_run(&self, schedule: &ScheduleKey, due: i64) -> Result<()>;
}
