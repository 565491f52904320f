//! A client for `witcell_host`.

use super::{Api, Member, NOTICE, Named, Names, Operation, Type, joined, quoted};

const KEYWORDS: &str = "and as assert async await break class continue def del elif else except finally for from global if \
    import in is lambda nonlocal not or pass raise return self try while with yield bool bytes dict float int list str tuple";

pub fn python(api: &Api) -> String {
    let mut writer = Writer { api, classes: String::new(), wrappers: Vec::new() };
    api.types.iter().for_each(|named| writer.declare(named));
    let clients =
        writer.client("Client", "", "", "call") + &writer.client("AsyncClient", "async ", "await ", "call_async");
    format!(
        "\"\"\"{NOTICE}\"\"\"\n\n# ruff: noqa\n# fmt: off\nfrom __future__ import annotations\n\n\
         from typing import Any, Literal, NotRequired, TypedDict, Unpack\n\n\
         from witcell_host import CallOptions, Outcome, Plugin, Session\n\n{}{clients}",
        writer.classes
    )
}

struct Writer<'a> {
    api: &'a Api,
    classes: String,
    /// The key and the type of each dict with one key that has been declared.
    wrappers: Vec<(String, String)>,
}

impl Writer<'_> {
    /// In the form that takes any key, keywords too.
    fn typed_dict(&mut self, name: &str, fields: &str) {
        self.classes += &format!("{name} = TypedDict({}, {{{fields}}})\n", quoted(name));
    }

    fn wrapper(&mut self, key: &str, ty: Option<&Type>) -> String {
        let wrapper = (key.to_owned(), self.optional(ty));
        let known = self.wrappers.iter().position(|known| *known == wrapper);
        let name = format!("_Case{}", known.unwrap_or(self.wrappers.len()));
        if known.is_none() {
            self.typed_dict(&name, &format!("{}: {}", quoted(key), wrapper.1));
            self.wrappers.push(wrapper);
        }
        name
    }

    fn declare(&mut self, Named { name, ty }: &Named) {
        let literal = |members: &[Member]| format!("Literal[{}]", joined(members, ", ", |member| quoted(&member.name)));
        let alias = match ty {
            Type::Record { members } => {
                let fields = joined(members, ", ", |field| match (self.of(field.field_type()), field.is_optional()) {
                    (ty, true) => format!("{}: NotRequired[{ty}]", quoted(&field.name)),
                    (ty, false) => format!("{}: {ty}", quoted(&field.name)),
                });
                return self.typed_dict(name, &fields);
            }
            Type::Variant { members } => joined(members, " | ", |case| match &case.ty {
                Some(ty) => self.wrapper(&case.name, Some(ty)),
                None => literal(std::slice::from_ref(case)),
            }),
            Type::Flags { members } => format!("list[{}]", literal(members)),
            other => literal(other.members()),
        };
        self.classes += &format!("{name} = {alias}\n");
    }

    fn optional(&mut self, ty: Option<&Type>) -> String {
        ty.map_or("None".into(), |ty| self.of(ty))
    }

    fn of(&mut self, ty: &Type) -> String {
        match ty {
            Type::Bool => "bool".into(),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::S8 | Type::S16 | Type::S32 | Type::S64 => "int".into(),
            Type::F32 | Type::F64 => "float".into(),
            Type::Char | Type::String | Type::Handle => "str".into(),
            Type::Bytes => "bytes".into(),
            Type::Json => "Any".into(),
            Type::List { item } | Type::Map { item } | Type::Array { item } => match ty.object_value() {
                Some(value) => format!("dict[str, {}]", self.of(value)),
                None => format!("list[{}]", self.of(item)),
            },
            Type::Option { item } if matches!(**item, Type::Option { .. }) => {
                self.wrapper("some", Some(item)) + " | None"
            }
            Type::Option { item } => self.of(item) + " | None",
            Type::Tuple { members } => format!("tuple[{}]", joined(members, ", ", |item| self.of(item.field_type()))),
            Type::Result { members } => joined(members, " | ", |case| self.wrapper(&case.name, case.ty.as_ref())),
            Type::Record { .. } | Type::Enum { .. } | Type::Variant { .. } | Type::Flags { .. } => self.api.name_of(ty),
        }
    }

    fn client(&mut self, class: &str, prefix: &str, wait: &str, call: &str) -> String {
        let worker = self.api.worker.as_deref().map_or(String::new(), |id| format!("\"worker\": {}, ", quoted(id)));
        let mut text = format!(
            "\n\nclass {class}:\n    \"\"\"The options, such as `timeout`, apply to each call.\"\"\"\n\n    \
             def __init__(self, target: Plugin | Session, **options: Unpack[CallOptions]) -> None:\n        \
             self._target = target\n        self._options: CallOptions = {{{worker}**options}}\n"
        );
        let mut methods = Names::besides(KEYWORDS);
        for operation @ Operation { name, description, params, .. } in &self.api.operations {
            let (mut names, mut signature, mut input) = (Names::besides(KEYWORDS), String::new(), Vec::new());
            for (position, param) in params.members().iter().enumerate() {
                let (own, has_default) =
                    (names.add(&param.name), params.members()[position..].iter().all(Member::is_optional));
                signature +=
                    &format!(", {own}: {}{}", self.of(param.field_type()), if has_default { " = None" } else { "" });
                input.push(format!("{}: {own}", quoted(&param.name)));
            }
            let output = self.optional(operation.output());
            text += &format!("\n    {prefix}def {}(self{signature}) -> Outcome[{output}]:\n", methods.add(name));
            text.extend(description.iter().map(|words| format!("        {}\n", quoted(words))));
            text += &format!(
                "        return {wait}self._target.{call}({}, {{{}}}, **self._options)\n",
                quoted(name),
                input.join(", ")
            );
        }
        text
    }
}
