//! The commands that list and change installations.

use std::time::Duration;

use anyhow::ensure;
use witcell::Installation;

use crate::flags::Giving;
use crate::state::State;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the installed plugins and their grants
    List {
        /// Print one array
        #[arg(long)]
        json: bool,
    },
    /// Give an installed plugin more grants, or set its config and secrets
    Grant {
        id: String,
        /// Permissions, workspace operations, host:PATTERN, policy:NAME and service:ID[=PLUGIN], or `all`
        #[arg(value_delimiter = ',')]
        grants: Vec<String>,
        #[command(flatten)]
        giving: Giving,
    },
    /// Take grants away, and end the plugin's sessions
    Revoke {
        id: String,
        /// Grants as `witcell list` shows them, or `all`
        #[arg(value_delimiter = ',', required = true)]
        grants: Vec<String>,
    },
    /// Go back to an earlier version. Running calls finish, and stored data stays as it is
    Rollback {
        id: String,
        /// One of those that `witcell list` shows as kept [default: the latest]
        #[arg(id = "kept_version", value_name = "VERSION")]
        version: Option<String>,
        #[command(flatten)]
        giving: Giving,
    },
    /// Let a disabled plugin run again
    Enable { id: String },
    /// Keep a plugin from running, and end its sessions
    Disable { id: String },
    /// Remove a plugin, and keep its data
    Uninstall {
        id: String,
        /// Delete its data too. This also works after it was uninstalled
        #[arg(long)]
        purge: bool,
    },
}

pub async fn run(command: Command, state: &State) -> anyhow::Result<()> {
    let host = state.host().await?;
    let report = match command {
        Command::List { json } => return list(&host.installations().await?, json),
        Command::Grant { id, grants, mut giving } => {
            giving.grant.extend(grants);
            ensure!(!giving.is_empty(), "name what to grant, or pass --config or --secret");
            summarize(&host.grant(&id, giving.consent()?).await?)
        }
        Command::Revoke { id, mut grants } => {
            if grants == ["all"] {
                grants = host.installation(&id).await?.map(|installation| installation.grants).unwrap_or_default();
            }
            summarize(&host.revoke(&id, &grants).await?)
        }
        Command::Rollback { id, version, giving } => {
            summarize(&host.rollback(&id, version.as_deref(), giving.consent()?).await?)
        }
        Command::Enable { id } => summarize(&host.enable(&id).await?),
        Command::Disable { id } => summarize(&host.disable(&id).await?),
        Command::Uninstall { id, purge: true } => {
            host.purge(&id).await.map(|()| format!("Removed {id} and its data"))?
        }
        Command::Uninstall { id, purge: false } => {
            host.uninstall(&id).await?;
            format!("Removed {id}. Its data stays for `install --upgrade`, until `uninstall --purge`")
        }
    };
    let_running_hosts_notice().await;
    Ok(terminal::result(report)?)
}

/// They look for changes every 50 ms. Waiting means that a script's next step sees this one.
pub async fn let_running_hosts_notice() {
    tokio::time::sleep(Duration::from_millis(150)).await;
}

fn list(installations: &[Installation], json: bool) -> anyhow::Result<()> {
    if json {
        terminal::result(serde_json::to_string_pretty(installations)?)?;
    } else if installations.is_empty() {
        terminal::note("No plugin is installed in this tenant");
    } else {
        installations.iter().try_for_each(|installation| terminal::result(summarize(installation)))?;
    }
    Ok(())
}

pub fn summarize(installation: &Installation) -> String {
    let Installation { id, version, enabled, grants, not_granted, providers, secrets, .. } = installation;
    let bound = |grant: &String| match grant.strip_prefix("service:").and_then(|service| providers.get(service)) {
        Some(provider) => format!("{grant}={provider}"),
        None => grant.clone(),
    };
    let unset = secrets.iter().filter(|(_, is_set)| !**is_set).map(|(name, _)| name.clone()).collect();
    let mut text = format!("{id} {version}, {}", if *enabled { "enabled" } else { "disabled" });
    for (label, items) in [
        ("granted", grants.iter().map(bound).collect()),
        ("not granted", not_granted.clone()),
        ("secrets not set", unset),
        ("kept versions", installation.kept_versions.clone()),
    ] {
        if !Vec::is_empty(&items) {
            text += &format!("\n  {label}: {}", items.join(", "));
        }
    }
    terminal::inert(&text)
}
