//! WIT types as JSON. Unlike a JSON Schema, it keeps the order of members and the exact kinds.

use serde_json::{Value, json};

use super::{Members, Type};

impl Type {
    /// `with_wit_names` gives each member its name in WIT too.
    pub fn tree(&self, with_wit_names: bool) -> Value {
        let tree = |ty: &Self| ty.tree(with_wit_names);
        let optional = |ty: &Option<Self>| ty.as_ref().map_or(Value::Null, tree);
        let (kind, key, part) = match self {
            Self::Bytes => return json!({ "kind": "bytes" }),
            Self::Handle(it) => return json!({ "kind": "handle", "resource": *it.name, "owned": it.is_owned }),
            Self::List(item) => ("list", "item", tree(item)),
            Self::Map(entry) => ("map", "item", tree(entry)),
            Self::Array(item, length, _) => {
                return Value::from_iter([
                    ("kind", "array".into()),
                    ("length", (*length).into()),
                    ("item", tree(item)),
                ]);
            }
            Self::Option(inner, _) => ("option", "item", tree(inner)),
            Self::Tuple(items) => ("tuple", "members", members(items, with_wit_names, tree)),
            Self::Record(fields) => ("record", "members", members(fields, with_wit_names, tree)),
            Self::Enum(cases) => ("enum", "members", members(cases, with_wit_names, optional)),
            Self::Variant(cases) => ("variant", "members", members(cases, with_wit_names, optional)),
            Self::Result(cases) => ("result", "members", members(cases, with_wit_names, optional)),
            Self::Flags(flags) => ("flags", "members", members(flags, with_wit_names, |()| Value::Null)),
            scalar => return json!({ "kind": scalar.to_string() }),
        };
        Value::from_iter([("kind", kind.into()), (key, part)])
    }
}

fn members<T>(members: &Members<T>, with_wit_names: bool, tree: impl Fn(&T) -> Value) -> Value {
    let entries = members.iter().map(|member| {
        let (name, description) = (member.name.as_str().into(), member.description.as_deref().into());
        let wit_name = with_wit_names.then(|| ("wit_name", member.wit_name.as_str().into()));
        Value::from_iter(
            [("name", name), ("description", description), ("type", tree(&member.ty))].into_iter().chain(wit_name),
        )
    });
    entries.collect()
}
