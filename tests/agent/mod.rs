//! The Agent binding, for workspaces that a worker drives and for those that frames do.

mod actions;
mod binding;
mod captures;
mod helper;
mod skills;
mod snapshots;
mod triggers;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use witcell::{Agent, AgentTool, Consent, Plugin, Quotas, Session, Trigger};

use crate::support::client::{Client, Door};
use crate::support::desk::Desk;
use crate::support::{Lab, base64};

pub const SKILL: &str = "---\nname: plugin.test.plugin\ndescription: Tests.\nallowed-tools: [plugin_workspace, plugin_worker]\n---\n# Test\n";

pub const MANIFEST: &str = r#"
[permissions]
required = ["storage.kv", "agent.context", "agent.events"]
optional = ["agent.trigger", "agent.capture", "storage.blob"]

[[contributions.skills]]
path = "payload/agent/SKILL.md"

[[contributions.workspaces]]
id = "page"
entry = "payload/index.html"
worker = "door"
capture_providers = [{ id = "canvas", max_long_edge = 8 }]

[[contributions.workspaces]]
id = "headless"
worker = "door"
capture_providers = [{ id = "canvas", max_long_edge = 8 }]
"#;

/// Adds the files that [`MANIFEST`] names.
pub fn furnish(folder: PathBuf, skill: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(folder.join("payload/agent")).unwrap();
    fs::write(folder.join("payload/agent/SKILL.md"), skill).unwrap();
    fs::write(folder.join("payload/index.html"), "").unwrap();
    folder
}

#[derive(Default)]
struct Listener {
    heard: Mutex<Vec<Trigger>>,
    busy: AtomicBool,
}

#[witcell::async_trait]
impl Agent for Listener {
    async fn trigger(&self, trigger: Trigger) -> witcell::Result<()> {
        if trigger.message == "unwelcome" {
            return Err(witcell::Error::new(witcell::ErrorCode::RequestFailed, "as asked"));
        }
        self.heard.lock().unwrap().push(trigger);
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.busy.load(Ordering::SeqCst)
    }
}

struct Stage {
    _lab: Lab,
    plugin: Plugin,
    agent: Arc<Listener>,
    desk: Arc<Desk>,
}

impl Stage {
    async fn new() -> Self {
        Self::with(MANIFEST, SKILL, Consent::default().all(), |_| {}).await
    }

    async fn with_quotas(change: impl FnOnce(&mut Quotas)) -> Self {
        Self::with(MANIFEST, SKILL, Consent::default().all(), change).await
    }

    async fn granting(grants: &[&str]) -> Self {
        Self::with(MANIFEST, SKILL, grants.iter().fold(Consent::default(), Consent::grant), |_| {}).await
    }

    async fn with(manifest: &str, skill: &str, consent: Consent, change: impl FnOnce(&mut Quotas)) -> Self {
        let lab = Lab::new();
        let folder = furnish(lab.door_plugin("test.plugin", manifest), skill);
        Self::of(lab, &folder, consent, change).await
    }

    async fn of(lab: Lab, folder: &Path, consent: Consent, change: impl FnOnce(&mut Quotas)) -> Self {
        let mut quotas = Quotas::default();
        change(&mut quotas);
        let plugin = lab.builder().quotas(quotas).build().await.unwrap().load(folder).consent(consent).await.unwrap();
        Self { _lab: lab, plugin, agent: Arc::default(), desk: Arc::default() }
    }

    fn session(&self, workspace: &str) -> witcell::SessionBuilder {
        self.plugin.session().workspace(workspace).agent(self.agent.clone()).shell(self.desk.clone())
    }

    /// The owner of a new session.
    async fn owner(&self, door: Door) -> Client {
        let client = Client::open(self.session(if door == Door::Imports { "headless" } else { "page" }), door).await;
        client.session.settled().await;
        client
    }

    /// The same, once it has published version 1.
    async fn bound(&self, door: Door) -> Client {
        let client = self.owner(door).await;
        client.ok("context.publish", publish(1, Value::Null)).await;
        client
    }
}

fn snapshot(version: i64, last_action: Value) -> Value {
    json!({ "version": version, "last_action": last_action, "available_actions": [{ "name": "add" }, { "name": "drop" }] })
}

fn publish(version: i64, last_action: Value) -> Value {
    json!({ "snapshot": snapshot(version, last_action) })
}

async fn tool(session: &Session, tool: AgentTool, arguments: Value) -> witcell::Result<Value> {
    Ok(session.use_tool(tool, &arguments.into()).await?.decode().unwrap())
}

async fn context(session: &Session) -> witcell::Result<Value> {
    tool(session, AgentTool::Workspace, json!({ "method": "get_context" })).await
}

async fn act(session: &Session, event: &str, payload: Value) -> witcell::Result<Value> {
    tool(session, AgentTool::Workspace, json!({ "method": "invoke_action", "event": event, "payload": payload })).await
}

pub fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, width, height).write_header().unwrap();
    writer.write_image_data(&vec![7; (width * height) as usize]).unwrap();
    writer.finish().unwrap();
    bytes
}

fn picture(png: impl AsRef<[u8]>, width: u32, height: u32) -> Value {
    json!({ "provider_id": "canvas", "data": base64(png), "width": width, "height": height })
}

/// `object` with one more field.
fn with(mut object: Value, name: &str, value: impl Into<Value>) -> Value {
    object[name] = value.into();
    object
}
