//! The tools that a set of plugins comes to.

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::model::{JsonObject, Tool};
use serde_json::Value;
use sha2::{Digest, Sha256};
use witcell::{AgentTool, Operation, Worker};

use super::served::Open;

pub const AGENT_TOOLS: [AgentTool; 2] = [AgentTool::Workspace, AgentTool::Worker];
/// MCP allows more, and dots too, but the models behind its clients do not.
const MAX_NAME: usize = 64;

/// An operation that is a tool of its own.
pub struct Direct<'a> {
    pub name: String,
    pub open: &'a Open,
    pub worker: &'a Worker,
    pub operation: &'a Operation,
}

/// The operations of those plugins that have no skill. With `several` targets, names begin with the plugin's.
pub fn direct(plugins: &[Open], several: bool) -> Vec<Direct<'_>> {
    let mut tools = Vec::new();
    for open in plugins.iter().filter(|open| open.plugin.skill().is_none()) {
        let prefix = open.plugin.manifest().id.rsplit('.').next().filter(|_| several);
        for worker in open.plugin.workers() {
            for operation in worker.operations() {
                let words = prefix.into_iter().chain([operation.name()]).collect::<Vec<_>>().join("_");
                let name = words.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                tools.push(Direct { name, open, worker, operation });
            }
        }
    }
    let mut uses: HashMap<_, _> = AGENT_TOOLS.map(|tool| (tool.name().to_owned(), 1)).into();
    tools.iter().for_each(|tool| *uses.entry(tool.name.clone()).or_default() += 1);
    for tool in tools.iter_mut().filter(|tool| uses[&tool.name] > 1 || tool.name.len() > MAX_NAME) {
        // A hash and not a count, so that a name never passes to another operation.
        let identity = [&tool.open.plugin.manifest().id, tool.worker.id(), tool.operation.wit_name()].join("\n");
        tool.name = format!("{:.55}_{:.8}", tool.name, format!("{:x}", Sha256::digest(identity)));
    }
    tools
}

impl Direct<'_> {
    pub fn is_called(&self, name: &str) -> bool {
        [&self.name, self.operation.name(), self.operation.wit_name()].contains(&name)
    }

    pub fn describe(&self) -> Tool {
        let operation = self.operation;
        let description = operation.description().map_or_else(|| operation.to_string(), str::to_owned);
        let mut tool = Tool::new(self.name.clone(), description, object(operation.input_schema()));
        // Most versions of MCP have structured output only for objects.
        tool.output_schema = Some(operation.output_schema()).filter(|schema| schema["type"] == "object").map(object);
        tool
    }
}

/// `tool`, if any of the plugins can be used through it.
pub fn shared(tool: AgentTool, plugins: &[Open]) -> Option<Tool> {
    let users = plugins.iter().filter(|open| open.session.binding().bound).filter_map(|open| {
        // `read_skill` is there for every bound plugin.
        let skill = open.plugin.skill().filter(|skill| tool == AgentTool::Workspace || skill.allows(tool))?;
        Some((open.plugin.manifest().id.as_str(), skill.description().unwrap_or_default()))
    });
    let users: Vec<_> = users.collect();
    let mut schema = tool.input_schema();
    schema["properties"]["plugin_id"]["enum"] = users.iter().map(|(id, _)| *id).collect();
    let list: String =
        users.iter().map(|(id, purpose)| format!("\n- {id}: {}", Value::from(format!("{purpose:.300}")))).collect();
    let description = format!("{}\n\nThe plugins, in their own words:{list}", tool.description());
    (!users.is_empty()).then(|| Tool::new(tool.name(), description, object(schema)))
}

fn object(schema: Value) -> Arc<JsonObject> {
    let Value::Object(fields) = schema else { unreachable!("our schemas are objects") };
    Arc::new(fields)
}
