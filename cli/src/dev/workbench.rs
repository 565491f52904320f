//! Building and loading the plugin, again whenever its files or its grants change.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;
use witcell::{Host, Package, Session};

use super::Console;
use super::build::build;
use super::changes::Files;
use crate::flags::Giving;
use crate::serve::Server;
use crate::{report, target, terminal};

const POLL: Duration = Duration::from_millis(200);
/// A console moves to a new session by itself, and this long after that any other client has to.
const HANDOVER: Duration = Duration::from_millis(500);

pub struct Workbench {
    folder: PathBuf,
    host: Host,
    giving: Giving,
    console: Arc<Console>,
    server: Arc<Server>,
    seen: Files,
    /// The sources of the last build that passed.
    built: Option<Files>,
    running: Option<Package>,
}

impl Workbench {
    pub fn new(
        folder: PathBuf,
        host: Host,
        giving: Giving,
        console: Arc<Console>,
        server: Arc<Server>,
    ) -> anyhow::Result<Self> {
        drop(giving.consent()?);
        Ok(Self { folder, host, giving, console, server, seen: Files::default(), built: None, running: None })
    }

    /// `wishes` are the grants that a console asks for.
    pub async fn watch(&mut self, mut wishes: mpsc::Receiver<Vec<String>>) {
        let mut last = self.seen.clone();
        loop {
            if let Ok(Some(grants)) = tokio::time::timeout(POLL, wishes.recv()).await {
                self.regrant(grants).await;
            }
            // A save can take several steps, so it counts once two looks agree.
            let now = self.files();
            if now != self.seen && now == last {
                self.refresh().await;
            }
            last = now;
        }
    }

    fn files(&self) -> Files {
        tokio::task::block_in_place(|| Files::of(&self.folder))
    }

    /// After a failure the plugin that was running goes on.
    pub async fn refresh(&mut self) {
        self.seen = self.files();
        self.console.state.send_modify(|state| state["building"] = true.into());
        let error = self.rebuild().await.err().map(|error| format!("{error:#}"));
        self.console.state.send_modify(|state| (state["building"], state["error"]) = (false.into(), error.into()));
    }

    async fn rebuild(&mut self) -> anyhow::Result<()> {
        if self.built.as_ref().is_none_or(|built| built.sources != self.seen.sources) {
            self.built = None;
            let (built, generated) = build(self.folder.clone()).await;
            self.seen.accept(&generated);
            built?;
            self.built = Some(self.seen.clone());
        }
        self.reload().await.inspect_err(|error| terminal::note(format_args!("error: {error:#}")))
    }

    async fn reload(&mut self) -> anyhow::Result<()> {
        let package = tokio::task::block_in_place(|| Package::read(&self.folder))?;
        if self.running.as_ref().is_some_and(|running| running.digest() == package.digest()) {
            return Ok(());
        }
        let warnings = terminal::step(&target::compiling(&self.folder), self.host.check(&package)).await?;
        warnings.iter().for_each(|warning| terminal::note(format_args!("warning: {warning}")));
        self.load(package, Some(warnings)).await
    }

    async fn regrant(&mut self, mut grants: Vec<String>) {
        let Some(package) = self.running.clone() else { return };
        // Switching `net.fetch` on brings its hosts. After that, naming one that matches none lets the last be switched off.
        if self.console.plugin.borrow().iter().any(|plugin| plugin.grants().iter().any(|held| held == "net.fetch")) {
            grants.push("host:".into());
        }
        let before = std::mem::replace(&mut self.giving.grant, grants);
        if let Err(error) = self.load(package, None).await {
            self.giving.grant = before;
            self.console.state.send_modify(|state| state["error"] = format!("{error:#}").into());
        }
    }

    async fn load(&mut self, package: Package, warnings: Option<Vec<String>>) -> anyhow::Result<()> {
        let plugin = self.host.load(&self.folder).package(package.clone()).consent(self.giving.consent()?).await?;
        let (mut description, grants) = (report::describe(&plugin), plugin.grants());
        description["locales"] = plugin.manifest().locales().collect();
        self.running = Some(package);
        self.console.plugin.send_replace(Some(plugin));
        let outdated = self.server.frames.sessions();
        self.console.state.send_modify(|state| {
            state["generation"] = json!(state["generation"].as_u64().unwrap_or_default() + 1);
            (state["plugin"], state["grants"]) = (description, grants.into());
            state["warnings"] = warnings.unwrap_or_default().into();
        });
        tokio::spawn(async move {
            tokio::time::sleep(HANDOVER).await;
            outdated.iter().for_each(Session::close);
        });
        Ok(())
    }
}
