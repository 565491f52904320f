//! One plugin of the MCP server, with a session that is replaced when it ends.

use std::sync::Arc;

use tokio::sync::Mutex;
use witcell::{AgentTool, Host, Plugin, Result, Session, SessionBuilder};

use crate::flags::Hosting;

pub struct Served {
    pub id: String,
    source: Source,
    /// The flags of `witcell mcp`.
    hosting: Option<Arc<Hosting>>,
    open: Mutex<Option<Open>>,
}

enum Source {
    Loaded(Plugin),
    /// It is asked again after a change has expired the plugin.
    Installed(Host),
}

#[derive(Clone)]
pub struct Open {
    pub plugin: Plugin,
    pub session: Session,
}

impl Served {
    pub fn target(plugin: Plugin, installed_in: Option<Host>, hosting: Arc<Hosting>) -> Result<Self> {
        let (id, open) = (plugin.manifest().id.clone(), Open::new(plugin.clone(), Some(&hosting))?);
        let source = installed_in.map_or(Source::Loaded(plugin), Source::Installed);
        Ok(Self { id, source, hosting: Some(hosting), open: Mutex::new(Some(open)) })
    }

    /// It is loaded when it is first needed.
    pub fn installed(id: String, host: Host) -> Self {
        Self { id, source: Source::Installed(host), hosting: None, open: Mutex::default() }
    }

    pub fn is_installed(&self) -> bool {
        matches!(self.source, Source::Installed(_))
    }

    pub async fn current(&self) -> Result<Open> {
        let mut kept = self.open.lock().await;
        kept.take_if(|open| open.session.is_closed());
        if let Some(open) = &*kept {
            return Ok(open.clone());
        }
        let plugin = match &self.source {
            Source::Installed(host) => host.plugin(&self.id).await?,
            Source::Loaded(plugin) => plugin.clone(),
        };
        let open = Open::new(plugin, self.hosting.as_deref())?;
        // Keeping it keeps its code loaded, which a server affords only for the sake of a snapshot.
        *kept = (self.hosting.is_some() || open.plugin.skill().is_some()).then(|| open.clone());
        Ok(open)
    }
}

impl Open {
    fn new(plugin: Plugin, hosting: Option<&Hosting>) -> Result<Self> {
        let (workspaces, wanted) = (&plugin.manifest().workspaces, hosting.and_then(|it| it.workspace.as_ref()));
        let named = workspaces.iter().find(|workspace| Some(&workspace.id) == wanted);
        let workspace = named.or(workspaces.first().filter(|_| plugin.skill().is_some())).map(|it| &it.id);
        let session = match hosting {
            Some(hosting) => hosting.session(&plugin, workspace).shell(hosting.shell(false)),
            None => workspace.into_iter().fold(plugin.session(), SessionBuilder::workspace),
        };
        Ok(Self { session: session.open()?, plugin })
    }

    /// Gives the worker a while to publish. Fails if the plugin has a skill and stays unbound.
    pub async fn await_binding(&self) -> Result<()> {
        if self.plugin.skill().is_some() && !self.session.binding().bound {
            self.session.use_tool(AgentTool::Workspace, &serde_json::json!({ "method": "read_skill" }).into()).await?;
        }
        Ok(())
    }
}
