//! Types written out for people, with the names that JSON uses.

use std::fmt;

use super::Type;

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
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Option(inner) => write!(f, "option<{inner}>"),
            Self::Tuple(types) => write!(f, "tuple<{}>", joined(types, ", ", Self::to_string)),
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

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}
