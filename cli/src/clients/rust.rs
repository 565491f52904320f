//! A client for the `witcell` crate, made of typed calls.

use heck::ToUpperCamelCase;

use super::{Api, Member, NOTICE, Named, Names, Operation, Type, joined};

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield";
const DERIVE: &str = "#[derive(Clone, Debug, PartialEq, ComponentType, Lift, Lower)]";
/// The longest tuple that a typed call takes.
const MAX_PARAMS: usize = 16;

pub fn rust(api: &Api) -> String {
    let mut text = format!(
        "//! {NOTICE}\n\n#![allow(dead_code, non_camel_case_types, non_snake_case, clippy::all)]\n\n\
         use witcell::wasmtime::component::{{ComponentType, Lift, Lower}};\n\
         use witcell::{{Call, Outcome, Payload, Session, wasmtime}};\n"
    );
    let json = Member { name: "json_text".into(), wit_name: "json-text".into(), ty: Some(Type::String) };
    let typed = api.types.iter().filter(|named| named.ty.is_typed());
    for named in [Named { name: "Json".into(), ty: Type::Record { members: vec![json] } }].iter().chain(typed) {
        text += &declaration(api, named);
    }
    let worker = api.worker.as_ref().map_or(String::new(), |id| format!(".worker({id:?})"));
    text += &format!(
        "\npub struct Client<'a> {{\n    session: &'a Session,\n    options: fn(Call<'a>) -> Call<'a>,\n}}\n\n\
         impl<'a> Client<'a> {{\n    pub fn new(session: &'a Session) -> Self {{\n        Self {{ session, options: |call| call }}\n    }}\n\n    \
         /// Gives each call options, as in `|call| call.fuel(1000)`.\n    \
         pub fn with(self, options: fn(Call<'a>) -> Call<'a>) -> Self {{\n        Self {{ options, ..self }}\n    }}\n\n    \
         fn call(&self, operation: &'a str) -> Call<'a> {{\n        (self.options)(self.session.call(operation){worker})\n    }}\n"
    );
    let mut methods = Names::besides(&format!("{KEYWORDS} new with call"));
    for Operation { name, description, params, result, has_streams } in &api.operations {
        if *has_streams || params.members().len() > MAX_PARAMS || !result.iter().chain([params]).all(Type::is_typed) {
            text += &format!(
                "\n    // {name:?} has more parameters or other types than a typed call takes. Call it by name.\n"
            );
            continue;
        }
        let (mut names, mut signature, mut tuple) = (Names::besides(KEYWORDS), String::new(), String::new());
        for param in params.members() {
            let own = names.add(&param.name);
            signature += &format!(", {own}: {}", of(api, param.ty.as_ref()));
            tuple += &format!("{own},");
        }
        let (output, unpack) =
            (of(api, result.as_ref()), if result.is_some() { "|(value,)| value" } else { "|()| ()" });
        text += "\n";
        text.extend(description.iter().map(|words| format!("    #[doc = {words:?}]\n")));
        text += &format!(
            "    pub async fn {}(&self{signature}) -> Outcome<{output}> {{\n        \
             let Outcome {{ result, receipt }} = self.call({name:?}).typed(({tuple})).await;\n        \
             Outcome {{ result: result.map({unpack}), receipt }}\n    }}\n",
            methods.add(name)
        );
    }
    text + "}\n"
}

fn declaration(api: &Api, Named { name, ty }: &Named) -> String {
    let (mut names, mut lines, mut sizes) = (Names::besides(KEYWORDS), String::new(), Vec::new());
    for member in ty.members() {
        let line = match (ty, &member.ty) {
            (Type::Record { .. }, field) => {
                let own = names.add(&member.name);
                sizes.push(format!("self.{own}.size()"));
                format!("pub {own}: {},", of(api, field.as_ref()))
            }
            (Type::Flags { .. }, _) => format!("const {};", names.add(&member.name.to_uppercase())),
            (_, None) => names.add(&member.name.to_upper_camel_case()) + ",",
            (_, payload) => {
                let own = names.add(&member.name.to_upper_camel_case());
                sizes.push(format!("Self::{own}(value) => 4 + value.size(), "));
                format!("{own}({}),", of(api, payload.as_ref()))
            }
        };
        lines += &format!("    #[component(name = {:?})]\n    {line}\n", member.wit_name);
    }
    let (definition, size) = match ty {
        Type::Record { .. } => {
            (format!("{DERIVE}\n#[component(record)]\npub struct {name} {{\n{lines}}}"), sizes.join(" + "))
        }
        Type::Flags { .. } => (format!("wasmtime::component::flags! {{ {name} {{\n{lines}}} }}"), "4".into()),
        Type::Enum { members } => {
            let bits = [8, 16, 32].into_iter().find(|bits| members.len() as u64 <= 1 << bits).unwrap_or(32);
            (
                format!(
                    "{DERIVE}\n#[derive(Copy)]\n#[component(enum)]\n#[repr(u{bits})]\npub enum {name} {{\n{lines}}}"
                ),
                "4".into(),
            )
        }
        _ => {
            let rest = if sizes.len() < ty.members().len() { "_ => 4 " } else { "" };
            (
                format!("{DERIVE}\n#[component(variant)]\npub enum {name} {{\n{lines}}}"),
                format!("match self {{ {}{rest}}}", sizes.concat()),
            )
        }
    };
    format!(
        "\n{definition}\n\nimpl Payload for {name} {{\n    fn size(&self) -> usize {{\n        {size}\n    }}\n}}\n"
    )
}

fn of(api: &Api, ty: Option<&Type>) -> String {
    let Some(ty) = ty else { return "()".into() };
    let name = match ty {
        Type::Bool => "bool",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::U32 => "u32",
        Type::U64 => "u64",
        Type::S8 => "i8",
        Type::S16 => "i16",
        Type::S32 => "i32",
        Type::S64 => "i64",
        Type::F32 => "f32",
        Type::F64 => "f64",
        Type::Char => "char",
        Type::String => "String",
        Type::Bytes => "Vec<u8>",
        Type::Json => "Json",
        Type::List { item } => &format!("Vec<{}>", of(api, Some(item))),
        Type::Map { .. } | Type::Array { .. } | Type::Handle => unreachable!("only what is typed is written"),
        Type::Option { item } => &format!("Option<{}>", of(api, Some(item))),
        Type::Tuple { members } => &format!("({},)", joined(members, ", ", |item| of(api, item.ty.as_ref()))),
        Type::Result { members } => &format!("Result<{}>", joined(members, ", ", |case| of(api, case.ty.as_ref()))),
        Type::Record { .. } | Type::Enum { .. } | Type::Variant { .. } | Type::Flags { .. } => &api.name_of(ty),
    };
    name.into()
}
