//! One target of the MCP server, with a session that is replaced when it ends.

use std::sync::Arc;

use tokio::sync::Mutex;
use witcell::{AgentTool, Host, Plugin, Result, Session};

use crate::flags::Hosting;
use crate::terminal;

pub struct Served {
    pub id: String,
    /// Where to ask for an installed plugin again, after a change has expired it.
    installed_in: Option<Host>,
    hosting: Arc<Hosting>,
    open: Mutex<Open>,
}

#[derive(Clone)]
pub struct Open {
    pub plugin: Plugin,
    pub session: Session,
}

impl Served {
    pub fn open(plugin: Plugin, installed_in: Option<Host>, hosting: Arc<Hosting>) -> Result<Self> {
        let id = plugin.manifest().id.clone();
        Ok(Self { id, installed_in, open: Mutex::new(Open::new(plugin, &hosting)?), hosting })
    }

    pub async fn current(&self) -> Result<Open> {
        let mut open = self.open.lock().await;
        if open.session.is_closed() {
            let plugin = match &self.installed_in {
                Some(host) => host.plugin(&self.id).await?,
                None => open.plugin.clone(),
            };
            *open = Open::new(plugin, &self.hosting)?;
        }
        Ok(open.clone())
    }
}

impl Open {
    fn new(plugin: Plugin, hosting: &Hosting) -> Result<Self> {
        let workspaces = &plugin.manifest().workspaces;
        let named = workspaces.iter().find(|workspace| Some(&workspace.id) == hosting.workspace.as_ref());
        let workspace = named.or(workspaces.first().filter(|_| plugin.skill().is_some()));
        let session = hosting.session(&plugin, workspace.map(|workspace| &workspace.id));
        let session = session.shell(hosting.shell(false)).open()?;
        Ok(Self { plugin, session })
    }

    /// Gives the worker a while to publish, and says so if the plugin stays unbound.
    pub async fn await_binding(&self) {
        let read = serde_json::json!({ "method": "read_skill" }).into();
        if self.plugin.skill().is_some()
            && !self.session.binding().bound
            && let Err(cause) = self.session.use_tool(AgentTool::Workspace, &read).await
        {
            terminal::note(format_args!("warning: a plugin gets no tools: {}", cause.message()));
        }
    }
}
