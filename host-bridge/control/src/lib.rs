//! What an operator needs to run a host for many tenants: their plans, tokens, usage, budgets and call logs, the
//! plugins' schedules, and the keys that secrets are encrypted with. No plugin can reach any of it.

#![warn(missing_docs)]

mod accounts;
mod call_log;
mod capability;
mod keys;
mod schedules;
mod state;
pub mod store;
mod time;
mod tokens;
mod usage;

pub use accounts::{account, accounts, check_account, reload_accounts, set_enabled, set_plan, set_plans};
pub use call_log::{CallQuery, calls, recording};
pub use keys::{adopt_secrets, check_keys, set_keys};
pub use schedules::run_schedules;
pub use state::budget::{Budget, BudgetState, Period};
pub use state::cipher::Keys;
pub use state::control::Control;
pub use state::directory::{Account, Plans};
pub use state::entry::{CallLog, LoggedCall};
pub use state::writer::flush;
pub use store::Usage;
pub use tokens::{NewToken, Token, create_token, find_token, revoke_token, tokens};
pub use usage::{UsageQuery, budget, usage};
