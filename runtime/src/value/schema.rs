//! JSON Schemas (2020-12) for WIT types, in the spelling that output uses.

use serde_json::{Map, Value, json};

use super::ty::Member;
use super::{MAX_SAFE_INTEGER, Members, Type};

impl Type {
    pub fn schema(&self) -> Value {
        match self {
            Self::Bool => json!({ "type": "boolean" }),
            Self::Int(int) => match int.range() {
                (min, max @ ..=MAX_SAFE_INTEGER) => json!({ "type": "integer", "minimum": min, "maximum": max }),
                (min, max) => {
                    let pattern = if min < 0 { "^-?[0-9]+$" } else { "^[0-9]+$" };
                    json!({ "type": ["integer", "string"], "minimum": min, "maximum": max, "pattern": pattern })
                }
            },
            Self::F32 | Self::F64 => {
                json!({ "anyOf": [{ "type": "number" }, { "enum": ["NaN", "Infinity", "-Infinity"] }] })
            }
            Self::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Self::String => json!({ "type": "string" }),
            Self::Bytes => json!({ "type": "string", "contentEncoding": "base64" }),
            Self::Handle(handle) => {
                json!({ "type": "string", "description": format!("The handle of a `{}`, as a call returns it.", handle.name) })
            }
            Self::Json => json!({}),
            Self::List(item) | Self::Map(item) => match self.object_entry() {
                Some([_, value]) => with(json!({ "type": "object" }), "additionalProperties", value.ty.schema()),
                None => with(json!({ "type": "array" }), "items", item.schema()),
            },
            Self::Array(item, length, _) => {
                with(json!({ "type": "array", "minItems": length, "maxItems": length }), "items", item.schema())
            }
            Self::Tuple(types) => {
                let items: Value = types.iter().map(|item| item.ty.schema()).collect();
                with(json!({ "type": "array", "minItems": types.len(), "maxItems": types.len() }), "prefixItems", items)
            }
            Self::Record(fields) => object(fields.iter().map(|field| {
                (field.name.as_str(), described(field, field.ty.schema()), !matches!(field.ty, Self::Option(..)))
            })),
            Self::Enum(cases) => names(cases),
            Self::Variant(cases) => {
                let cases = cases.iter().map(|case| match &case.ty {
                    Some(ty) => described(case, object([(case.name.as_str(), ty.schema(), true)])),
                    None => described(case, json!({ "const": case.name })),
                });
                with(json!({}), "oneOf", cases.collect())
            }
            Self::Result(cases) => {
                let cases = cases
                    .iter()
                    .map(|case| object([(case.name.as_str(), Self::schema_or_null(case.ty.as_ref()), true)]));
                with(json!({}), "oneOf", cases.collect())
            }
            Self::Option(inner, _) => {
                let some = match **inner {
                    Self::Option(..) => object([("some", inner.schema(), true)]),
                    _ => inner.schema(),
                };
                with(json!({}), "anyOf", vec![some, json!({ "type": "null" })].into())
            }
            Self::Flags(flags) => json!({ "type": "array", "items": names(flags) }),
        }
    }

    pub fn schema_or_null(ty: Option<&Self>) -> Value {
        ty.map_or_else(|| json!({ "type": "null" }), Self::schema)
    }
}

fn names<T>(members: &Members<T>) -> Value {
    let schema = json!({ "type": "string", "enum": members.names().collect::<Value>() });
    let meanings = members.iter().filter_map(|it| Some(format!("`{}`: {}", it.name, it.description.as_ref()?)));
    let meanings = Vec::from_iter(meanings).join("\n");
    if meanings.is_empty() { schema } else { with(schema, "description", meanings.into()) }
}

/// Puts the member's doc comment before what its type has to say.
fn described<T>(member: &Member<T>, schema: Value) -> Value {
    let Some(own) = member.description.as_deref() else { return schema };
    let text = Vec::from_iter([own].into_iter().chain(schema["description"].as_str())).join("\n");
    with(schema, "description", text.into())
}

/// A closed object, from each property's name, its schema and whether it is required.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value, bool)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema, is_required) in fields {
        properties.insert(name.into(), schema);
        required.extend(is_required.then_some(name));
    }
    with(
        json!({ "type": "object", "required": required, "additionalProperties": false }),
        "properties",
        properties.into(),
    )
}

/// `json!` would copy the part, once more at every level above it.
fn with(mut schema: Value, key: &str, part: Value) -> Value {
    schema[key] = part;
    schema
}
