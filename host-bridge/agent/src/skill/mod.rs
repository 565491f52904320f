//! Skill files: a plugin's manual for the Agent.

mod frontmatter;
mod sections;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::sync::OnceLock;

use serde_json::{Value, json};
use witcell_core::{Error, Package, PluginState, Result, invalid_package, invalid_request};

pub use self::frontmatter::bounds as frontmatter_bounds;
use self::sections::Part;
use crate::tool::AgentTool;

const MAX_SIZE: usize = 64 << 10;

/// What a plugin's skill files tell the Agent. Several files read as one, in the manifest's order.
#[derive(Debug, Default)]
pub struct Skill {
    name: String,
    description: Option<String>,
    tools: BTreeSet<AgentTool>,
    parts: Vec<Part>,
    /// What to say if no worker turns out to have an operation.
    without_operations: Option<Error>,
}

/// The file that an error is about.
#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl Source<'_> {
    fn error(self, line: usize, problem: impl Display) -> Error {
        invalid_package(format!("{}, line {line}: {problem}", self.0)).with_details(json!({ "line": line }))
    }
}

/// The number of the line that holds the byte at `offset`.
fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text[..offset].iter().filter(|byte| **byte == b'\n').count()
}

impl Skill {
    /// `plugin.` and the plugin's id.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// For a list of skills.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Whether `tool` is among its `allowed-tools`.
    pub fn allows(&self, tool: AgentTool) -> bool {
        self.tools.contains(&tool)
    }

    /// The Markdown that an Agent always gets, ending in a list of the sections that it can ask for.
    pub fn instructions(&self) -> String {
        let always: String = self.parts.iter().filter(|part| part.always).map(|part| part.text.as_str()).collect();
        let mut text = always.trim_matches('\n').to_owned();
        let mut others = self.parts.iter().filter(|part| !part.always).peekable();
        if others.peek().is_some() {
            text +=
                "\n\nMore sections, for `plugin_workspace` with the method `read_skill` and their id as `section`:\n";
        }
        for Part { id, title, .. } in others {
            write!(text, "\n- `{}`: {title}", id.as_deref().unwrap_or_default()).expect("a string takes any text");
        }
        text
    }

    /// A section with its subsections.
    pub(crate) fn section(&self, id: &str) -> Result<String> {
        let mut parts = self.parts.iter().skip_while(|part| part.id.as_deref() != Some(id));
        let first = parts.next().ok_or_else(|| {
            let ids: Vec<_> = self.parts.iter().filter_map(|part| part.id.as_deref()).collect();
            invalid_request(format!("the skill has no section \"{id:.64}\"; it has {ids:?}"))
        })?;
        let parts = [first].into_iter().chain(parts.take_while(|part| part.level > first.level));
        Ok(parts.map(|part| part.text.as_str()).collect::<String>().trim_end().into())
    }

    pub(crate) fn describe(&self) -> Value {
        let sections = self.parts.iter().filter(|part| part.id.is_some());
        let sections = sections.map(|part| json!({ "id": part.id, "title": part.title, "always": part.always }));
        json!({
            "name": self.name,
            "description": self.description,
            "allowed_tools": self.tools,
            "text": self.instructions(),
            "sections": sections.collect::<Value>(),
        })
    }

    /// Reads a package's skill files. It has no skill without any.
    pub fn read(package: &Package) -> Result<Option<Self>> {
        let (manifest, mut skill) = (package.manifest(), None::<Self>);
        for path in manifest.skill_files() {
            let new = || Self { name: format!("plugin.{}", manifest.id), ..Self::default() };
            skill
                .get_or_insert_with(new)
                .add(Source(path), package.file(path).expect("a package has the files that it names"))?;
        }
        Ok(skill)
    }

    /// The skill of a loaded plugin.
    pub fn of(plugin: &PluginState) -> Option<&Self> {
        plugin.state::<OnceLock<Self>>().get()
    }

    pub(crate) fn check_operations(&self, has_operations: bool) -> Result<()> {
        self.without_operations.clone().filter(|_| !has_operations).map_or(Ok(()), Err)
    }

    fn add(&mut self, source: Source<'_>, bytes: &[u8]) -> Result<()> {
        if bytes.len() > MAX_SIZE {
            let problem = format!("the file has {} bytes, and passes the limit of {MAX_SIZE} here", bytes.len());
            return Err(source.error(line_at(bytes, MAX_SIZE), problem));
        }
        let text = str::from_utf8(bytes)
            .map_err(|cause| source.error(line_at(bytes, cause.valid_up_to()), "this is not UTF-8; save it as that"))?;
        if text.starts_with('\u{feff}') {
            return Err(source.error(1, "it begins with a byte order mark; save it as UTF-8 without a BOM"));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (head, body) = frontmatter::read(source, &text, &self.name)?;
        self.description = self.description.take().or(head.description);
        for (tool, line) in head.tools {
            self.tools.insert(tool);
            if tool == AgentTool::Worker {
                let problem = "`plugin_worker` is allowed, but no worker of the plugin has an operation";
                self.without_operations = Some(source.error(line, problem));
            }
        }
        let parts = sections::split(source, &text, body, head.always.as_deref(), &self.parts)?;
        self.parts.extend(parts);
        Ok(())
    }
}
