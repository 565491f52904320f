//! A host's methods for its operator. Those that concern all tenants fail for a [member](Host::for_member) below an admin.

use witcell_control::{Account, BudgetState, CallQuery, Keys, LoggedCall, NewToken, Token, Usage, UsageQuery};
use witcell_core::{Bounds, Result, invalid_request};
use witcell_net::Network;

use crate::host::Host;
use crate::settings::Settings;

impl Host {
    /// Puts other [settings](crate::HostBuilder::settings) in force, for new calls and open sessions too. It changes
    /// nothing if they lack a plan that a tenant is on, or have another number of instance slots.
    pub async fn reload(&self, settings: &Settings) -> Result<()> {
        let host = &self.core.state().host;
        let (slots, wanted) = (host.base_plan().bounds.instances, settings.instances(self.built_with.instances));
        if slots != wanted {
            return Err(invalid_request(format!("`instances` cannot go from {slots} to {wanted} without a restart")));
        }
        witcell_control::set_plans(&self.core, settings.plans(host, self.built_with.quotas)).await?;
        host.capability::<Network>()?.allow_ranges(settings.ranges());
        Ok(())
    }

    /// The bounds that hold in this tenant now.
    pub fn bounds(&self) -> Bounds {
        self.core.state().plan().bounds
    }

    /// This tenant's plan, and whether it is enabled.
    pub fn account(&self) -> Account {
        witcell_control::account(&self.core)
    }

    /// Fails if this tenant is disabled, or on a plan that the settings do not have. Its calls and installs then do too.
    pub fn check_account(&self) -> Result<()> {
        witcell_control::check_account(&self.core)
    }

    /// Those of all tenants that have a plan, a token or an installation, in the order of their ids.
    pub async fn accounts(&self) -> Result<Vec<Account>> {
        witcell_control::accounts(&self.core).await
    }

    /// Puts this tenant on one of the settings' plans, or with `None` on the settings for all.
    pub async fn set_plan(&self, plan: Option<&str>) -> Result<Account> {
        witcell_control::set_plan(&self.core, plan).await
    }

    /// Lets this tenant's plugins be called and its tokens be used, or no longer. Running calls finish.
    pub async fn set_tenant_enabled(&self, is_enabled: bool) -> Result<Account> {
        witcell_control::set_enabled(&self.core, is_enabled).await
    }

    /// Makes a token for this tenant. Returns its secret, which cannot be had again, and what is stored.
    pub async fn create_token(&self, token: NewToken) -> Result<(String, Token)> {
        witcell_control::create_token(&self.core, token).await
    }

    /// The tokens of all tenants, the oldest first.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        witcell_control::tokens(&self.core).await
    }

    /// Deletes a token of any tenant, by its id.
    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        witcell_control::revoke_token(&self.core, id).await
    }

    /// The token of any tenant that has this secret, unless it has expired or was revoked.
    pub async fn find_token(&self, secret: &str) -> Result<Option<Token>> {
        witcell_control::find_token(&self.core, secret).await
    }

    /// The sums of this tenant's receipts, by day and plugin.
    pub async fn usage(&self, query: UsageQuery) -> Result<Vec<Usage>> {
        witcell_control::usage(&self.core, query).await
    }

    /// This tenant's budget and what it has spent of that, if its plan has one.
    pub async fn budget(&self) -> Result<Option<BudgetState>> {
        witcell_control::budget(&self.core).await
    }

    /// Reads this tenant's call log, the latest first.
    pub async fn calls(&self, query: CallQuery) -> Result<Vec<LoggedCall>> {
        witcell_control::calls(&self.core, query).await
    }

    /// The recording of a logged failure, for [`replay`](Self::replay). It holds inputs, so a member needs `audit.view`.
    pub async fn recording(&self, request_id: &str) -> Result<Vec<u8>> {
        witcell_control::recording(&self.core, request_id).await
    }

    /// Runs the granted schedules of all tenants until `stop` is ready, and then waits for the calls that it has begun.
    /// Of several hosts that do this on one store, one makes each call.
    pub async fn run_schedules(&self, stop: impl Future<Output = ()>) -> Result<()> {
        witcell_control::run_schedules(&self.core, stop).await
    }

    /// Replaces the host's [keys](crate::HostBuilder::keys), and encrypts all secrets with the first. It changes nothing
    /// if one of them needs a key that is not among these.
    pub async fn set_keys(&self, keys: Keys) -> Result<()> {
        witcell_control::set_keys(&self.core, keys).await
    }

    /// Fails if the host has no key, and the store has secrets that need one. Without this check, only the plugins that
    /// have such a secret fail.
    pub async fn check_keys(&self) -> Result<()> {
        witcell_control::check_keys(&self.core).await
    }
}
