//! Generates the host's side of `witcell:host`, for the build script of a crate that serves some of its interfaces.
//!
//! Each interface becomes a module with its types, and with a `witcell_core::Function` for each function. So a
//! handler with another signature than the WIT's does not compile, and a function that has none is dead code.
//! The file names another interface's types as `super::INTERFACE::TYPE`, which whoever includes it must bring in.

use std::path::PathBuf;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Function, Resolve, SourceMap, Type, TypeDefKind, TypeId, TypeOwner};

/// Fields whose Rust name is not their WIT name. Recordings store these names, so they cannot change.
const RENAMED: [(&str, &str); 2] = [("json-text", "text"), ("ref", "reference")];

/// Writes `bindings.rs` to cargo's `OUT_DIR`. It panics on a mistake, as a build script does.
pub fn write(interfaces: &[&str]) {
    let (mut sources, mut resolve) = (SourceMap::new(), Resolve::default());
    witcell_wit::FILES.iter().for_each(|(name, text)| sources.push(name.as_ref(), *text));
    let group = sources.parse().unwrap_or_else(|(_, cause)| panic!("the WIT cannot be parsed: {cause}"));
    resolve.push_group(group).expect("the WIT is valid");
    let code: String = interfaces.iter().map(|name| Generator(&resolve).interface(name)).collect();
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write(folder.join("bindings.rs"), code).expect("OUT_DIR can be written");
    println!("cargo::rerun-if-changed=build.rs");
}

struct Generator<'a>(&'a Resolve);

impl Generator<'_> {
    fn interface(&self, name: &str) -> String {
        let found = self.0.interfaces.iter().find(|(_, interface)| interface.name.as_deref() == Some(name));
        let (id, interface) = found.unwrap_or_else(|| panic!("there is no interface `{name}`"));
        let full_name = self.0.id_of(id).expect("it has a name");
        let types: String = interface.types.iter().map(|(name, id)| self.definition(name, *id)).collect();
        let functions: String =
            interface.functions.values().map(|function| self.function(&full_name, function)).collect();
        let module = name.to_snake_case();
        format!(
            "/// `{full_name}`.\n#[allow(missing_docs, clippy::type_complexity)]\npub mod {module} {{\n{types}{functions}}}\n"
        )
    }

    fn function(&self, interface: &str, function: &Function) -> String {
        let (params, results) =
            (self.tuple(function.params.iter().map(|param| &param.ty)), self.tuple(&function.result));
        let (name, constant) = (&function.name, function.name.to_shouty_snake_case());
        format!(
            "pub(crate) const {constant}: witcell_core::Function<{params}, {results}> = witcell_core::Function::new({interface:?}, {name:?});\n"
        )
    }

    fn definition(&self, name: &str, id: TypeId) -> String {
        let member = |name: &str, code: String| format!("#[component(name = {name:?})] {code},\n");
        let (head, members, size): (_, String, _) = match &self.0.types[id].kind {
            // A `use` of another interface's type.
            TypeDefKind::Type(_) => return String::new(),
            TypeDefKind::Record(record) => {
                let members = record
                    .fields
                    .iter()
                    .map(|it| member(&it.name, format!("pub {}: {}", field_name(&it.name), self.name(&it.ty))));
                let sizes =
                    Vec::from_iter(record.fields.iter().map(|it| format!("self.{}.size()", field_name(&it.name))));
                ("#[component(record)] pub struct", members.collect(), sizes.join(" + "))
            }
            TypeDefKind::Enum(cases) => {
                let members = cases.cases.iter().map(|case| member(&case.name, case.name.to_upper_camel_case()));
                ("#[component(enum)] #[derive(Copy)] #[repr(u8)] pub enum", members.collect(), "1".into())
            }
            TypeDefKind::Variant(variant) => {
                let (mut members, mut arms) = (String::new(), String::new());
                for case in &variant.cases {
                    let (rust_name, ty) =
                        (case.name.to_upper_camel_case(), case.ty.as_ref().expect("each case has a value"));
                    members += &member(&case.name, format!("{rust_name}({})", self.name(ty)));
                    arms += &format!("Self::{rust_name}(value) => value.size(),");
                }
                ("#[component(variant)] pub enum", members, format!("match self {{ {arms} }}"))
            }
            other => panic!("a {} cannot be generated", other.as_str()),
        };
        let (name, engine) = (name.to_upper_camel_case(), "witcell_core::wasmtime");
        let derives = format!("Clone, serde::Serialize, serde::Deserialize, {engine}::component::ComponentType");
        format!(
            "#[derive({derives}, {engine}::component::Lift, {engine}::component::Lower)]
            #[component(wasmtime_crate = {engine})] {head} {name} {{\n{members}}}
            impl witcell_core::Payload for {name} {{ fn size(&self) -> usize {{ {size} }} }}\n"
        )
    }

    fn tuple<'a>(&self, types: impl IntoIterator<Item = &'a Type>) -> String {
        format!("({})", String::from_iter(types.into_iter().map(|ty| self.name(ty) + ",")))
    }

    fn name(&self, ty: &Type) -> String {
        let definition = match ty {
            Type::Id(id) => &self.0.types[*id],
            Type::String => return "String".into(),
            // The others have Rust's names, but for `s` in place of `i`.
            scalar => return format!("{scalar:?}").to_lowercase().replace('s', "i"),
        };
        let or_unit = |ty: &Option<Type>| ty.as_ref().map_or("()".into(), |ty| self.name(ty));
        match (&definition.kind, &definition.name, definition.owner) {
            (TypeDefKind::Type(used), ..) => self.name(used),
            (TypeDefKind::List(item), ..) => format!("Vec<{}>", self.name(item)),
            (TypeDefKind::Option(value), ..) => format!("Option<{}>", self.name(value)),
            (TypeDefKind::Stream(item), ..) => format!("witcell_core::Items<{}>", or_unit(item)),
            (TypeDefKind::Future(value), ..) => format!("witcell_core::Later<{}>", or_unit(value)),
            (TypeDefKind::Tuple(tuple), ..) => self.tuple(&tuple.types),
            (TypeDefKind::Result(result), ..) => format!("Result<{}, {}>", or_unit(&result.ok), or_unit(&result.err)),
            (_, Some(name), TypeOwner::Interface(owner)) => {
                format!(
                    "super::{}::{}",
                    self.0.interfaces[owner].name.as_deref().expect("it has a name"),
                    name.to_upper_camel_case()
                )
            }
            (other, ..) => panic!("a {} cannot be generated", other.as_str()),
        }
    }
}

fn field_name(name: &str) -> String {
    RENAMED.iter().find(|(wit, _)| *wit == name).map_or_else(|| name.to_snake_case(), |(_, rust)| (*rust).into())
}
