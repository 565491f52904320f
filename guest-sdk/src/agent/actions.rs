//! An enum as a list of actions: each variant is one, and its fields are the payload.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Failure;

/// The snapshot's `available_actions`.
pub(super) fn list<A: JsonSchema>() -> Vec<Value> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let root = settings.into_generator().into_root_schema_for::<A>().to_value();
    let variants = root["oneOf"].as_array().map_or(std::slice::from_ref(&root), Vec::as_slice);
    let mut actions = Vec::new();
    for variant in variants {
        let action = |name, payload| json!({ "name": name, "description": variant["description"], "payload": payload });
        let plain = variant["enum"].as_array().into_iter().flatten().chain(variant.get("const"));
        actions.extend(plain.map(|name| action(name.clone(), json!({ "type": "object", "maxProperties": 0 }))));
        for (name, payload) in variant["properties"].as_object().into_iter().flatten() {
            let mut payload = payload.clone();
            // A recursive type cannot be inlined, and its references need their targets.
            if let (Some(definitions), Some(schema)) = (root.get("$defs"), payload.as_object_mut()) {
                schema.insert("$defs".into(), definitions.clone());
            }
            actions.push(action(name.as_str().into(), payload));
        }
    }
    actions
}

pub(super) fn parse<A: DeserializeOwned>(event: &str, payload: &Value) -> Result<A, Failure> {
    let is_empty = payload.is_null() || *payload == json!({});
    serde_json::from_value(json!({ event: payload }))
        // A variant without fields is its name alone.
        .or_else(|cause| serde_json::from_value(event.into()).ok().filter(|_| is_empty).ok_or(cause))
        .map_err(|cause| Failure::new("INVALID_PAYLOAD", cause.to_string()))
}
