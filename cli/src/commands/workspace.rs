//! `witcell workspace`: the backend of a tenant's workspace API.

use witcell::{Availability, LangBot};

use crate::flags::read_secret;
use crate::state::State;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the operations, and say which of them this tenant's backend cannot serve
    Operations {
        /// Print one array, with the schemas
        #[arg(long)]
        json: bool,
    },
    /// Make a LangBot server this tenant's workspace
    #[command(group = clap::ArgGroup::new("credentials").required(true).multiple(true))]
    Connect {
        /// Such as http://127.0.0.1:5300
        url: String,
        /// Its API key. @FILE keeps it out of the shell's history
        #[arg(long, value_name = "KEY", group = "credentials")]
        api_key: Option<String>,
        /// A member's bearer token, or @FILE. Some operations take no API key
        #[arg(long, group = "credentials")]
        token: Option<String>,
        /// The UUID of the workspace that the token acts in, on a server that has several
        #[arg(long, value_name = "UUID")]
        workspace: Option<String>,
    },
    /// Forget the LangBot server, and use the local workspace again
    Disconnect,
}

pub async fn run(command: Command, state: &State) -> anyhow::Result<()> {
    let host = state.host().await?;
    let langbot = match command {
        Command::Operations { json: true } => {
            return Ok(terminal::result(serde_json::to_string_pretty(&host.workspace_operations().await?)?)?);
        }
        Command::Operations { json: false } => {
            return Ok(host.workspace_operations().await?.iter().map(line).try_for_each(terminal::result)?);
        }
        Command::Connect { url, api_key, token, workspace } => {
            let read = |secret: Option<String>| secret.as_deref().map(read_secret).transpose();
            let langbot = read(api_key)?.into_iter().fold(LangBot::new(url), LangBot::api_key);
            let langbot = workspace.into_iter().fold(langbot, LangBot::workspace);
            Some(read(token)?.into_iter().fold(langbot, LangBot::token))
        }
        Command::Disconnect => None,
    };
    let name = if langbot.is_some() { "LangBot, which was not contacted," } else { "The local workspace" };
    host.set_langbot(langbot).await?;
    let operations = host.workspace_operations().await?;
    let served = operations.iter().filter(|operation| operation.unavailable.is_none()).count();
    Ok(terminal::result(format_args!("{name} now serves {served} of the {} operations", operations.len()))?)
}

fn line(Availability { operation, unavailable, .. }: &Availability) -> String {
    let lack = unavailable.as_ref().map(|reason| format!(" Not served: {reason}.")).unwrap_or_default();
    format!("{:<34} {:<9} {}{lack}", operation.id, operation.risk.as_str(), operation.summary)
}
