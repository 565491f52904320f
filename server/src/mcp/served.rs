//! One plugin of the MCP server, with a session that is replaced when it ends.

use std::sync::Arc;

use tokio::sync::Mutex;
use witcell::{AgentTool, Host, Plugin, Receipt, Result, Session, SessionBuilder};

/// What a [`StdioServer`](super::StdioServer) needs of the program around it.
pub trait Frontend: Send + Sync + 'static {
    /// Describes a new session. `workspace` is the one that would be opened by default.
    fn session(&self, plugin: &Plugin, workspace: Option<&String>) -> SessionBuilder;

    /// Tells the user why a plugin or a tool is left out. The text may quote a guest.
    fn warn(&self, warning: &str);

    /// Shows what a call has logged.
    fn show_logs(&self, receipt: &Receipt);
}

pub struct Served {
    pub id: String,
    source: Source,
    frontend: Option<Arc<dyn Frontend>>,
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
    pub fn target(plugin: Plugin, installed_in: Option<Host>, frontend: Arc<dyn Frontend>) -> Result<Self> {
        let (id, open) = (plugin.manifest().id.clone(), Open::new(plugin.clone(), Some(&*frontend))?);
        let source = installed_in.map_or(Source::Loaded(plugin), Source::Installed);
        Ok(Self { id, source, frontend: Some(frontend), open: Mutex::new(Some(open)) })
    }

    /// It is loaded when it is first needed.
    pub fn installed(id: String, host: Host) -> Self {
        Self { id, source: Source::Installed(host), frontend: None, open: Mutex::default() }
    }

    pub fn is_installed(&self) -> bool {
        matches!(self.source, Source::Installed(_))
    }

    pub async fn current(&self) -> Result<Open> {
        let mut kept = self.open.lock().await;
        kept.take_if(|open| open.session.is_closed() || open.plugin.has_expired());
        if let Some(open) = &*kept {
            return Ok(open.clone());
        }
        let plugin = match &self.source {
            Source::Installed(host) => host.plugin(&self.id).await?,
            Source::Loaded(plugin) => plugin.clone(),
        };
        let open = Open::new(plugin, self.frontend.as_deref())?;
        // Keeping it keeps its code loaded, which a server affords only for the sake of a snapshot.
        *kept = (self.frontend.is_some() || open.plugin.skill().is_some()).then(|| open.clone());
        Ok(open)
    }
}

impl Open {
    fn new(plugin: Plugin, frontend: Option<&dyn Frontend>) -> Result<Self> {
        let workspace = plugin.manifest().workspaces.first().filter(|_| plugin.skill().is_some()).map(|it| &it.id);
        let session = match frontend {
            Some(frontend) => frontend.session(&plugin, workspace),
            None => workspace.into_iter().fold(plugin.session(), SessionBuilder::workspace),
        };
        Ok(Self { session: session.outlast_upgrades().open()?, plugin })
    }

    /// Gives the worker a while to publish. Fails if the plugin has a skill and stays unbound.
    pub async fn await_binding(&self) -> Result<()> {
        if self.plugin.skill().is_some() && !self.session.binding().bound {
            self.session.use_tool(AgentTool::Workspace, &serde_json::json!({ "method": "read_skill" }).into()).await?;
        }
        Ok(())
    }
}
