//! One target of the MCP server, with a session that is replaced when it ends.

use std::sync::Arc;

use tokio::sync::Mutex;
use witcell::{Host, Plugin, Result, Session};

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
    pub async fn open(plugin: Plugin, installed_in: Option<Host>, hosting: Arc<Hosting>) -> Result<Self> {
        let id = plugin.manifest().id.clone();
        Ok(Self { id, installed_in, open: Mutex::new(Open::new(plugin, &hosting).await?), hosting })
    }

    pub async fn current(&self) -> Result<Open> {
        let mut open = self.open.lock().await;
        if open.session.is_closed() {
            let plugin = match &self.installed_in {
                Some(host) => host.plugin(&self.id).await?,
                None => open.plugin.clone(),
            };
            *open = Open::new(plugin, &self.hosting).await?;
        }
        Ok(open.clone())
    }
}

impl Open {
    async fn new(plugin: Plugin, hosting: &Hosting) -> Result<Self> {
        let workspaces = &plugin.manifest().workspaces;
        let named = workspaces.iter().find(|workspace| Some(&workspace.id) == hosting.workspace.as_ref());
        let workspace = named.or(workspaces.first().filter(|_| plugin.skill().is_some()));
        let session = hosting.session(&plugin, workspace.map(|workspace| &workspace.id));
        let session = session.shell(hosting.shell(false)).open()?;
        session.settled().await;
        let binding = session.binding();
        if plugin.skill().is_some() && !binding.bound {
            terminal::note(format_args!("warning: {} gets no tools, because it is {binding}", plugin.manifest().id));
        }
        Ok(Self { plugin, session })
    }
}
