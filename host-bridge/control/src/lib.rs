//! What an operator needs to run a host for many tenants: their plans, tokens, usage, budgets and call logs, the
//! plugins' schedules, and the keys that secrets are encrypted with. No plugin can reach any of it.

#![warn(missing_docs)]

mod accounts;
mod budget;
mod call_log;
mod capability;
mod control;
mod keys;
mod meter;
mod schedules;
pub mod store;
mod time;
mod tokens;
mod usage;
mod writer;

pub use accounts::{
    Account, Plans, account, accounts, check_account, reload_accounts, set_enabled, set_plan, set_plans,
};
pub use budget::{Budget, BudgetState, Period, budget};
pub use call_log::{CallLog, CallQuery, LoggedCall, calls, recording};
pub use control::Control;
pub use keys::{Keys, adopt_secrets, check_keys, set_keys};
pub use schedules::run_schedules;
pub use tokens::{NewToken, Token, create_token, find_token, revoke_token, tokens};
pub use usage::{Usage, UsageQuery, usage};
pub use writer::flush;
