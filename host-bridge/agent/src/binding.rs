//! The four conditions under which the Agent is given a workspace.

use std::fmt;

use serde::Serialize;
use serde_json::json;
use witcell_core::{Context, Error, ErrorCode, PluginState, Result, SessionState};
use witcell_storage::STORAGE_BLOB;

use crate::settings::{AGENT_CAPTURE, AGENT_CONTEXT, AGENT_EVENTS, AGENT_TRIGGER, requires};
use crate::skill::Skill;
use crate::snapshot::current_snapshot;

/// Whether a session is bound to the Agent. It displays as a sentence that says why not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Binding {
    /// Whether all four conditions hold.
    pub bound: bool,
    /// Those that do not.
    pub missing: Vec<Condition>,
}

/// What a binding needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Condition {
    /// The session has one of the manifest's workspaces open.
    Workspace,
    /// The manifest has a skill.
    Skill,
    /// `agent.context` is a required permission, and is granted.
    Permission,
    /// The session has published a snapshot.
    Snapshot,
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = self.missing.iter().map(|condition| match condition {
            Condition::Workspace => "no workspace is open",
            Condition::Skill => "the plugin has no skill",
            Condition::Permission => "`agent.context` is not both required and granted",
            Condition::Snapshot => "no snapshot has been published",
        });
        match self.bound {
            true => f.write_str("bound to the Agent"),
            false => write!(f, "not bound to the Agent: {}", reasons.collect::<Vec<_>>().join(", and ")),
        }
    }
}

/// Whether the Agent may use a session, and what is missing if not.
pub fn binding_of(session: &SessionState) -> Binding {
    let plugin = &session.plugin;
    let is_granted = plugin.has_grant(AGENT_CONTEXT);
    let conditions = [
        (Condition::Workspace, session.workspace().is_some()),
        (Condition::Skill, Skill::of(plugin).is_some()),
        (Condition::Permission, is_granted && requires(&plugin.manifest, AGENT_CONTEXT)),
        (Condition::Snapshot, current_snapshot(session).is_some()),
    ];
    let missing: Vec<_> = conditions.into_iter().filter(|(_, holds)| !holds).map(|(name, _)| name).collect();
    Binding { bound: missing.is_empty(), missing }
}

pub(crate) fn check_bound(ctx: &Context) -> Result<()> {
    ctx.check_open()?;
    let (binding, manifest) = (binding_of(ctx), &ctx.plugin.manifest);
    if binding.bound {
        return Ok(());
    }
    let error = Error::new(ErrorCode::NotActive, format!("{} is {binding}", manifest.id))
        .with_details(json!({ "missing": binding.missing }));
    let lacks_grant = binding.missing.contains(&Condition::Permission) && requires(manifest, AGENT_CONTEXT);
    Err(if lacks_grant { ctx.plugin.advise(error, AGENT_CONTEXT) } else { error })
}

/// Warnings about a plugin that has a part of what the Agent needs.
pub(crate) fn half_bound(plugin: &PluginState) -> Vec<String> {
    let manifest = &plugin.manifest;
    let declares = |permission| manifest.declares(permission);
    let has_providers = manifest.workspaces.iter().any(|workspace| workspace.capture_providers().next().is_some());
    let mut warnings = Vec::new();
    let mut warn = |applies: bool, warning: &str| warnings.extend(applies.then(|| warning.to_owned()));
    if Skill::of(plugin).is_some() || [AGENT_CONTEXT, AGENT_EVENTS, AGENT_TRIGGER].into_iter().any(declares) {
        let can_publish = manifest.workspaces.iter().any(|workspace| {
            let worker = workspace.worker().and_then(|id| plugin.worker(Some(id), "").ok());
            let imports = worker.map_or(&[][..], |worker| worker.imports());
            workspace.entry().is_some() || imports.iter().any(|name| name.starts_with("witcell:host/agent@"))
        });
        let lacks = [
            (manifest.workspaces.is_empty(), "a [[contributions.workspaces]]"),
            (Skill::of(plugin).is_none(), "a [[contributions.skills]]"),
            (!requires(manifest, AGENT_CONTEXT), "`agent.context` among its `required` permissions"),
            (
                !manifest.workspaces.is_empty() && !can_publish,
                "a workspace `entry` or `worker` that publishes snapshots",
            ),
        ];
        for (applies, lack) in lacks {
            warn(applies, &format!("the plugin is half-bound, and the Agent will never get it: it lacks {lack}"));
        }
    }
    warn(
        declares(AGENT_EVENTS) && !requires(manifest, AGENT_EVENTS),
        "`agent.events` is optional, and the Agent's actions need it to be `required`",
    );
    warn(
        Skill::of(plugin).is_some_and(|skill| skill.description().is_none()),
        "the skill has no `description`, by which an Agent would choose it",
    );
    warn(
        has_providers && !(declares(AGENT_CAPTURE) && declares(STORAGE_BLOB)),
        "`capture_providers` need the permissions `agent.capture` and `storage.blob`",
    );
    warn(declares(AGENT_CAPTURE) && !has_providers, "`agent.capture` is declared, but no `capture_providers` are");
    warnings
}
