//! What records say about each other, and keeping that true.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::set::RecordSet;
use crate::error::{Outcome, WorkspaceError};
use crate::kinds;
use crate::kinds::{AGENT, BASE, EMBEDDING, Kind, LLM, PIPELINE, PROVIDER, RERANK};
use crate::request::Arguments;

/// The records that this one names. In a runner's settings, those are under the keys of LangBot's own runner.
fn of(record: &Value) -> Vec<(&'static Kind, &str)> {
    let mut found = vec![(&PROVIDER, &record["provider_uuid"])];
    for binding in record["event_bindings"].as_array().into_iter().flatten() {
        match binding.text("target_type") {
            "pipeline" => found.push((&PIPELINE, &binding["target_uuid"])),
            "agent" => found.push((&AGENT, &binding["target_uuid"])),
            _ => {}
        }
    }
    let processors = record["plugin_processors"].as_array().into_iter().flatten();
    found.extend(processors.map(|processor| (&AGENT, &processor["processor_uuid"])));
    let mut unread = ["config", "parameters", "creation_settings"].map(|field| (field, &record[field])).to_vec();
    while let Some((parent, settings)) = unread.pop() {
        unread.extend(settings.as_array().into_iter().flatten().map(|item| (parent, item)));
        for (key, value) in settings.as_object().into_iter().flatten() {
            // Other runners have a model's name under these keys, or a colour.
            let is_uuid = |text: &str| text.len() == 36 && text.matches('-').count() == 4;
            let kind = match key.replace('_', "-").as_str() {
                "primary" | "fallbacks" if parent == "model" => &LLM,
                "model" if value.as_str().is_some_and(is_uuid) => &LLM,
                "knowledge-base" | "knowledge-bases" => &BASE,
                "rerank-model" => &RERANK,
                "embedding-model" | "embedding-model-uuid" => &EMBEDDING,
                _ => {
                    unread.push((key, value));
                    continue;
                }
            };
            found.extend(
                value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(|id| (kind, id)),
            );
        }
    }
    let is_set = |id: &&str| !matches!(*id, "" | "__none__");
    found.into_iter().filter_map(|(kind, id)| Some((kind, id.as_str().filter(is_set)?))).collect()
}

pub(super) fn check(set: &RecordSet, record: &Value) -> Outcome<()> {
    let ids = |kind: &'static Kind| set.all(kind.prefix).map(|record| (kind.prefix, record.text("uuid")));
    let existing: HashSet<_> = kinds::ALL.into_iter().flat_map(ids).collect();
    let dangling = of(record).into_iter().find(|(kind, uuid)| !existing.contains(&(kind.prefix, *uuid)));
    dangling.map_or(Ok(()), |(kind, uuid)| Err(kind.not_found(uuid)))
}

pub(super) fn check_unused(set: &RecordSet, gone: &[Value]) -> Outcome<()> {
    let gone: HashSet<_> = gone.iter().filter_map(Value::as_str).collect();
    for kind in kinds::ALL {
        if let Some(user) = set.all(kind.prefix).find(|record| of(record).iter().any(|(_, uuid)| gone.contains(uuid))) {
            return Err(in_use(kind, user));
        }
    }
    Ok(())
}

pub(super) fn in_use(kind: &Kind, user: &Value) -> WorkspaceError {
    let way_out = if kind.is_model() { "delete that first, or pass `cascade`" } else { "change that first" };
    let message = format!("the {} \"{:.128}\" still refers to it; {way_out}", kind.noun, user.text("name"));
    WorkspaceError::application(message).with_details(json!({ "reason": "in_use", "used_by": user["uuid"] }))
}
