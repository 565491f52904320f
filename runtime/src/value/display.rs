//! Types written out for people, with the names that JSON uses.

use std::fmt;

use witcell_error::text::listing;

use super::{HandleType, Type};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(int) => f.write_str(&format!("{int:?}").to_lowercase()),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Char => f.write_str("char"),
            Self::String => f.write_str("string"),
            Self::Bytes => f.write_str("list<u8>"),
            Self::Json => f.write_str("json"),
            Self::Handle(HandleType { name, is_owned: true, .. }) => f.write_str(name),
            Self::Handle(HandleType { name, .. }) => write!(f, "borrow<{name}>"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(entry) => write!(f, "map{}", entry.to_string().trim_start_matches("tuple")),
            Self::Array(item, length, _) => write!(f, "list<{item}, {length}>"),
            Self::Option(inner, _) => write!(f, "option<{inner}>"),
            Self::Tuple(types) => write!(f, "tuple<{}>", joined(types, ", ", |item| item.ty.to_string())),
            Self::Record(fields) => {
                write!(f, "{{{}}}", joined(fields, ", ", |field| format!("{}: {}", field.name, field.ty)))
            }
            Self::Flags(flags) => write!(f, "flags<{}>", joined(flags, ", ", |flag| flag.name.clone())),
            Self::Result(cases) => {
                write!(
                    f,
                    "result<{}>",
                    joined(cases, ", ", |case| case.ty.as_ref().map_or("_".into(), Self::to_string))
                )
            }
            Self::Enum(cases) | Self::Variant(cases) => f.write_str(&joined(cases, " | ", |case| match &case.ty {
                Some(ty) => format!("{}({ty})", case.name),
                None => case.name.clone(),
            })),
        }
    }
}

impl Type {
    /// What input of this type looks like, to follow "expected".
    pub fn expectation(&self) -> String {
        match self {
            Self::Bool => "true or false".into(),
            Self::Int(int) => format!("an integer from {} to {}", int.range().0, int.range().1),
            Self::F32 => "a number that fits in 32 bits".into(),
            Self::F64 => "a number".into(),
            Self::Char => "a string of one character".into(),
            Self::String => "a string".into(),
            Self::Bytes => "bytes, as base64 or an array of numbers".into(),
            Self::Json => "any JSON value".into(),
            Self::Handle(handle) => {
                format!("the handle of a `{:.120}`, as the string that a call has returned", handle.name)
            }
            Self::List(_) => "an array".into(),
            Self::Map(_) if self.object_entry().is_some() => "an object".into(),
            Self::Map(_) => "an array of pairs".into(),
            Self::Array(_, length, _) => format!("an array of {length} items"),
            Self::Tuple(types) => format!("an array of {} items", types.len()),
            Self::Record(fields) if fields.is_empty() => "no input".into(),
            Self::Record(fields) => format!("an object with {}", listing(fields.names())),
            Self::Enum(cases) => format!("one of {}", listing(cases.names())),
            Self::Variant(cases) | Self::Result(cases) => format!("one of the cases {}", listing(cases.names())),
            Self::Option(..) => r#"null or {"some": ...}"#.into(),
            Self::Flags(flags) => format!("an array of flags from {}", listing(flags.names())),
        }
    }
}

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}
