//! `witcell tenant` and `witcell token`.

use std::time::Duration;

use anyhow::ensure;
use witcell::{Account, NewToken, Token};

use super::manage::let_running_hosts_notice;
use crate::state::State;
use crate::table::{self, Cell};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum TenantCommand {
    /// Put a tenant on one of the settings' plans
    Set {
        id: String,
        /// The plan's name
        #[arg(long, value_name = "NAME", required_unless_present = "no_plan")]
        plan: Option<String>,
        /// Give it the settings for all
        #[arg(long, conflicts_with = "plan")]
        no_plan: bool,
    },
    /// Refuse a tenant's calls and tokens, and keep its data
    Disable { id: String },
    /// Let a disabled tenant in again
    Enable { id: String },
    /// List the tenants and their plans
    List {
        /// Print one array
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Make a token for --tenant and --role, and print it. Only its hash is stored
    Create {
        /// An operator's token, which acts for the tenant in the header Witcell-Tenant
        #[arg(long)]
        any_tenant: bool,
        /// What it is for
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
        /// How long it works, such as 90d [default: for ever]
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
    },
    /// List the tokens of all tenants, or of --tenant
    List {
        /// Print one array
        #[arg(long)]
        json: bool,
    },
    /// Delete a token, and end its sessions
    Revoke {
        /// Its id, as `witcell token list` shows it, or the token itself
        id: String,
    },
}

pub async fn tenant(command: TenantCommand, state: &State) -> anyhow::Result<()> {
    let host = state.host().await?;
    let accounts = match command {
        TenantCommand::List { json: true } => {
            return Ok(terminal::result(serde_json::to_string_pretty(&host.accounts().await?)?)?);
        }
        TenantCommand::List { json: false } => host.accounts().await?,
        TenantCommand::Set { id, plan, .. } => vec![host.tenant(&id)?.set_plan(plan.as_deref()).await?],
        TenantCommand::Disable { id } => vec![host.tenant(&id)?.set_tenant_enabled(false).await?],
        TenantCommand::Enable { id } => vec![host.tenant(&id)?.set_tenant_enabled(true).await?],
    };
    let_running_hosts_notice().await;
    let row = |it: &Account| {
        [&*it.id, it.plan.as_deref().unwrap_or("-"), if it.enabled { "enabled" } else { "disabled" }].map(Cell::from)
    };
    Ok(terminal::result(table::aligned(["tenant", "plan", "state"], &Vec::from_iter(accounts.iter().map(row))))?)
}

pub async fn token(command: TokenCommand, state: &State) -> anyhow::Result<()> {
    // Here `--role` is that of the token, and not of whoever makes it.
    let host = state.builder()?.build().await?.tenant(state.tenant())?;
    match command {
        TokenCommand::Create { any_tenant, name, expires } => {
            ensure!(!any_tenant || !state.names_tenant(), "a token is for --tenant or for --any-tenant, and not both");
            let mut new = NewToken::new(state.role);
            (new.any_tenant, new.name, new.lifetime) = (any_tenant, name, expires);
            let (secret, Token { id, tenant, role, .. }) = host.create_token(new).await?;
            let whom = tenant.map_or("any tenant".into(), |tenant| format!("the tenant {tenant}"));
            terminal::note(format_args!("The token {id}, for {whom} as {role}. It is not shown again"));
            terminal::result(secret)?;
        }
        TokenCommand::List { json } => {
            let mut tokens = host.tokens().await?;
            tokens.retain(|token| !state.names_tenant() || token.tenant.as_deref() == Some(state.tenant()));
            terminal::result(match json {
                true => serde_json::to_string_pretty(&tokens)?,
                false => table::aligned(
                    ["id", "tenant", "role", "created", "expires", "name"],
                    &Vec::from_iter(tokens.iter().map(row)),
                ),
            })?;
        }
        TokenCommand::Revoke { id } => {
            let id = host.find_token(&id).await?.map_or(id, |token| token.id);
            host.revoke_token(&id).await?;
            let_running_hosts_notice().await;
            terminal::result(format_args!("Revoked the token {id}"))?;
        }
    }
    Ok(())
}

fn row(token: &Token) -> [Cell; 6] {
    let (tenant, expires) = (token.tenant.as_deref().unwrap_or("(any)"), token.expires.as_deref().unwrap_or("-"));
    [&*token.id, tenant, &token.role.to_string(), &token.created, expires, &token.name].map(Cell::from)
}
