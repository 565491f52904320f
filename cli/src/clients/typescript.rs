//! A client for `@witcell/host`.

use heck::ToLowerCamelCase;

use super::{Api, Member, NOTICE, Named, Names, Operation, Type, joined, quoted};

pub fn typescript(api: &Api) -> String {
    let mut text =
        format!("// {NOTICE}\n\nimport type {{ CallOptions, Outcome, Plugin, Session }} from \"@witcell/host\";\n\n");
    for Named { name, ty } in &api.types {
        let definition = match ty {
            Type::Record { members } => object(api, members),
            Type::Flags { members } => format!("Array<{}>", joined(members, " | ", |flag| quoted(&flag.name))),
            other => joined(other.members(), " | ", |case| match &case.ty {
                Some(ty) => format!("{{ {}: {} }}", case.name, of(api, Some(ty))),
                None => quoted(&case.name),
            }),
        };
        text += &format!("export type {name} = {definition};\n");
    }
    text += "\nexport class Client {\n  readonly #target: Plugin | Session;\n\n  \
             constructor(target: Plugin | Session) {\n    this.#target = target;\n  }\n";
    let options =
        api.worker.as_deref().map_or("options".into(), |id| format!("{{ worker: {}, ...options }}", quoted(id)));
    // An object with a `then` would be taken for a promise.
    let mut methods = Names::besides("constructor then");
    for operation @ Operation { name, description, params, .. } in &api.operations {
        let (param, input) = match params.members() {
            [] => (String::new(), "null"),
            members => (format!("input: {}, ", object(api, members)), "input"),
        };
        let outcome = format!("Outcome<{}>", of(api, operation.output()));
        for (suffix, returns) in [("", format!("Promise<{outcome}>")), ("Sync", outcome)] {
            text += "\n";
            text.extend(description.iter().map(|words| format!("  /** {} */\n", comment(words))));
            text += &format!(
                "  {}({param}options?: CallOptions): {returns} {{\n    return this.#target.call{suffix}({}, {input}, {options});\n  }}\n",
                methods.add(&(name.to_lower_camel_case() + suffix)),
                quoted(name),
            );
        }
    }
    text + "}\n"
}

fn comment(words: &str) -> String {
    words.replace(char::is_control, " ").replace("*/", "* /")
}

fn object(api: &Api, fields: &[Member]) -> String {
    let field =
        |it: &Member| format!("{}{}: {}", it.name, if it.is_optional() { "?" } else { "" }, of(api, it.ty.as_ref()));
    format!("{{ {} }}", joined(fields, "; ", field))
}

fn of(api: &Api, ty: Option<&Type>) -> String {
    let Some(ty) = ty else { return "null".into() };
    match ty {
        Type::Bool => "boolean".into(),
        Type::U8 | Type::U16 | Type::U32 | Type::S8 | Type::S16 | Type::S32 | Type::F32 | Type::F64 => "number".into(),
        Type::U64 | Type::S64 => "bigint".into(),
        Type::Char | Type::String | Type::Handle => "string".into(),
        Type::Bytes => "Uint8Array".into(),
        Type::Json => "unknown".into(),
        Type::List { item } | Type::Map { item } | Type::Array { item } => match ty.object_value() {
            Some(value) => format!("{{ [key: string]: {} }}", of(api, Some(value))),
            None => format!("Array<{}>", of(api, Some(item))),
        },
        Type::Option { item } if matches!(**item, Type::Option { .. }) => {
            format!("{{ some: {} }} | null", of(api, Some(item)))
        }
        Type::Option { item } => of(api, Some(item)) + " | null",
        Type::Tuple { members } => format!("[{}]", joined(members, ", ", |item| of(api, item.ty.as_ref()))),
        Type::Result { members } => {
            joined(members, " | ", |case| format!("{{ {}: {} }}", case.name, of(api, case.ty.as_ref())))
        }
        Type::Record { .. } | Type::Enum { .. } | Type::Variant { .. } | Type::Flags { .. } => api.name_of(ty),
    }
}
