//! Typed clients of a worker's operations. This reads its signatures and names its types, and each language's file
//! writes them. A component chooses all names and descriptions, so they are only ever written as identifiers or quoted.

mod python;
mod rust;
mod typescript;

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
pub use python::python;
pub use rust::rust;
use serde::Deserialize;
pub use typescript::typescript;

const NOTICE: &str = "A typed client, written by `witcell bindings`. Write it again after the WIT has changed.";

/// Names that a generated file uses itself, in any of the languages.
const TAKEN: &str = "Any Array AsyncClient Box Call CallOptions Client Clone ComponentType Copy Debug Err False Json Lift \
    Literal Lower None NotRequired Ok Option Outcome PartialEq Payload Plugin Promise Result Self Session Some String True \
    TypedDict Uint8Array Unpack Vec";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Type {
    Bool,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    F32,
    F64,
    Char,
    String,
    Bytes,
    Json,
    Handle,
    List {
        item: Box<Type>,
    },
    /// Its item is the tuple of a key and a value.
    Map {
        item: Box<Type>,
    },
    Array {
        item: Box<Type>,
    },
    Option {
        item: Box<Type>,
    },
    Tuple {
        members: Vec<Member>,
    },
    Result {
        members: Vec<Member>,
    },
    Record {
        members: Vec<Member>,
    },
    Enum {
        members: Vec<Member>,
    },
    Variant {
        members: Vec<Member>,
    },
    Flags {
        members: Vec<Member>,
    },
}

#[derive(Clone, PartialEq, Deserialize)]
struct Member {
    name: String,
    wit_name: String,
    #[serde(rename = "type")]
    ty: Option<Type>,
}

impl Member {
    /// Of a field, which always has one.
    fn field_type(&self) -> &Type {
        self.ty.as_ref().expect("a field has a type")
    }

    fn is_optional(&self) -> bool {
        matches!(self.ty, Some(Type::Option { .. }))
    }
}

impl Type {
    fn item(&self) -> Option<&Self> {
        match self {
            Self::List { item } | Self::Map { item } | Self::Array { item } | Self::Option { item } => Some(item),
            _ => None,
        }
    }

    /// The type of the values of a map that is an object.
    fn object_value(&self) -> Option<&Self> {
        let Self::Map { item } = self else { return None };
        (*item.members()[0].field_type() == Self::String).then(|| item.members()[1].field_type())
    }

    /// Whether a typed call in Rust can pass it.
    fn is_typed(&self) -> bool {
        let mut parts = self.item().into_iter().chain(self.members().iter().flat_map(|member| &member.ty));
        !matches!(self, Self::Map { .. } | Self::Array { .. } | Self::Handle) && parts.all(Self::is_typed)
    }

    fn members(&self) -> &[Member] {
        match self {
            Self::Tuple { members } | Self::Result { members } | Self::Record { members } => members,
            Self::Enum { members } | Self::Variant { members } | Self::Flags { members } => members,
            _ => &[],
        }
    }
}

#[derive(Deserialize)]
struct Operation {
    name: String,
    description: Option<String>,
    params: Type,
    result: Option<Type>,
    has_streams: bool,
}

impl Operation {
    /// What a call by name gives: for a `result`, its `ok` value.
    fn output(&self) -> Option<&Type> {
        match &self.result {
            Some(Type::Result { members }) => members[0].ty.as_ref(),
            other => other.as_ref(),
        }
    }
}

#[derive(Clone, Deserialize)]
struct Named {
    name: String,
    #[serde(rename = "type")]
    ty: Type,
}

#[derive(Deserialize)]
pub struct Api {
    operations: Vec<Operation>,
    /// The records, enums, variants and flags that the operations use, each after those that it uses.
    types: Vec<Named>,
    #[serde(skip)]
    worker: Option<String>,
}

impl Api {
    pub fn read(signatures: serde_json::Value, worker: Option<&str>) -> anyhow::Result<Self> {
        let Self { operations, types: declared, .. } = serde_json::from_value(signatures)?;
        let mut namer = Namer { declared, used: Vec::new(), names: Names::besides(TAKEN) };
        for operation in &operations {
            operation.params.members().iter().for_each(|param| namer.visit(param.field_type(), &param.name));
            operation.result.iter().for_each(|ty| namer.visit(ty, &format!("{} output", operation.name)));
        }
        Ok(Self { operations, types: namer.used, worker: worker.map(str::to_owned) })
    }

    fn name_of(&self, ty: &Type) -> String {
        self.types.iter().find(|named| named.ty == *ty).expect("each was named as it was met").name.clone()
    }
}

struct Namer {
    declared: Vec<Named>,
    used: Vec<Named>,
    names: Names,
}

impl Namer {
    /// A type that the component does not name is called after its `place`.
    fn visit(&mut self, ty: &Type, place: &str) {
        if let Some(item) = ty.item() {
            return self.visit(item, place);
        }
        for member in ty.members() {
            member.ty.iter().for_each(|ty| self.visit(ty, if member.name.is_empty() { place } else { &member.name }));
        }
        let needs_name =
            matches!(ty, Type::Record { .. } | Type::Enum { .. } | Type::Variant { .. } | Type::Flags { .. });
        if needs_name && self.used.iter().all(|named| named.ty != *ty) {
            let name = self.declared.iter().find(|named| named.ty == *ty).map_or(place, |named| &named.name);
            self.used.push(Named { name: self.names.add(&name.to_upper_camel_case()), ty: ty.clone() });
        }
    }
}

/// The identifiers of one scope.
struct Names(BTreeSet<String>);

impl Names {
    /// `reserved` has spaces between its words.
    fn besides(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(String::from).collect())
    }

    /// An identifier like `wanted` that is not taken yet.
    fn add(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, 'x');
        }
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// A string literal of Python or TypeScript.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn joined<T>(items: &[T], separator: &str, show: impl FnMut(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(show)).join(separator)
}
