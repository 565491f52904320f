//! WIT types as JSON. Unlike a JSON Schema, it keeps the order of members and the exact kinds.

use serde_json::{Value, json};

use super::{Members, Type};

impl Type {
    pub fn tree(&self) -> Value {
        let optional = |ty: &Option<Self>| ty.as_ref().map_or(Value::Null, Self::tree);
        let (kind, key, part) = match self {
            Self::Bytes => return json!({ "kind": "bytes" }),
            Self::List(item) => ("list", "item", item.tree()),
            Self::Option(inner, _) => ("option", "item", inner.tree()),
            Self::Tuple(items) => ("tuple", "members", members(items, Self::tree)),
            Self::Record(fields) => ("record", "members", members(fields, Self::tree)),
            Self::Enum(cases) => ("enum", "members", members(cases, optional)),
            Self::Variant(cases) => ("variant", "members", members(cases, optional)),
            Self::Result(cases) => ("result", "members", members(cases, optional)),
            Self::Flags(flags) => ("flags", "members", members(flags, |()| Value::Null)),
            scalar => return json!({ "kind": scalar.to_string() }),
        };
        Value::from_iter([("kind", kind.into()), (key, part)])
    }
}

fn members<T>(members: &Members<T>, tree: impl Fn(&T) -> Value) -> Value {
    let entries = members.iter().map(|member| {
        let (name, description) = (member.name.as_str().into(), member.description.as_deref().into());
        Value::from_iter([("name", name), ("description", description), ("type", tree(&member.ty))])
    });
    entries.collect()
}
