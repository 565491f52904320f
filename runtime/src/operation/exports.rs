//! Lists a component's exported functions and resources, and says how each is called.

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex, ResourceType};

use super::names::names;
use super::{ASYNC_HTTP_HANDLER, DRAFT, Kind};
use crate::Operation;
use crate::value::{HandleType, Int, Members, Reflector, Signature, Type, Unmappable, snake_case};

/// Imported and exported ones together.
const MAX_RESOURCES: usize = 2000;

pub(super) struct Export {
    pub names: [String; 3],
    pub index: ComponentExportIndex,
    item: Item,
}

enum Item {
    Function(ComponentFunc),
    /// It gives the operation that drops one.
    Resource(HandleType),
    Unsupported(&'static str),
}

impl Export {
    pub fn signature(&self, reflector: &mut Reflector) -> Result<(Kind, Signature), Unmappable> {
        match &self.item {
            Item::Function(func) if self.is_http_handler(func) => Ok((Kind::HttpHandler, http_handler())),
            Item::Function(func) => {
                let signature = reflector.signature(func)?;
                let kind = match signature.result.as_ref().is_some_and(Type::has_handles) {
                    true => Kind::ReturnsHandles,
                    false if signature.params.has_handles() => Kind::TakesHandles,
                    false if self.names[1] == "wasi:cli/run#run" => Kind::Command,
                    false => Kind::Plain,
                };
                Ok((kind, signature))
            }
            Item::Resource(handle) => {
                let params = Type::Record(Members::fields([("self", Type::Handle(handle.clone()))]));
                Ok((Kind::Drop, Signature::plain(params, None)))
            }
            Item::Unsupported(reason) => Err(Unmappable(reason)),
        }
    }

    fn is_http_handler(&self, func: &ComponentFunc) -> bool {
        let resources = func.params().filter(|(_, ty)| matches!(ty, wasmtime::component::Type::Own(_))).count();
        matches!((&*self.names[1], resources), (Operation::HTTP_HANDLER, 2) | (ASYNC_HTTP_HANDLER, 1))
    }

    /// What a toolchain has called once while it built the component, and has left exported, or what loads a draft.
    fn is_toolchain_internal(&self) -> bool {
        let Item::Function(func) = &self.item else { return false };
        matches!(
            (self.names[2].as_str(), func.params().next().map(|(name, _)| name)),
            // Those of componentize-py, and of the two pre-initializers.
            ("exports#init", Some("app-name")) | ("wizer-initialize" | "component-init", None)
        ) || self.names[2].strip_suffix("#load") == Some(DRAFT)
    }
}

/// `invoke/handler.rs` relies on the order of these.
fn http_handler() -> Signature {
    let pair = || Box::new(Type::Tuple(Members::fields([("", Type::String), ("", Type::String)])));
    let params =
        [("method", Type::String), ("path", Type::String), ("headers", Type::Map(pair())), ("body", Type::Bytes)];
    let response = [("status", Type::Int(Int::U16)), ("headers", Type::List(pair())), ("body", Type::Bytes)];
    let params = Members::fields(params.map(|(name, ty)| (name, ty.optional())));
    Signature::plain(Type::Record(params), Some(Type::Record(Members::fields(response))))
}

/// Also tells `reflector` of the exported resources.
pub(super) fn exports(component: &Component, reflector: &mut Reflector) -> Result<Vec<Export>, Unmappable> {
    let (whole, engine, mut found) = (component.component_type(), component.engine(), Vec::new());
    // A resource that was imported or exported before is only used again.
    let mut known = Vec::<ResourceType>::new();
    for (_, import) in whole.imports(engine) {
        for_each_item(component, "", import.ty, |_, _, item| {
            known.extend(if let ComponentItem::Resource(resource) = item { Some(resource) } else { None });
            reflector.spend(0)
        })?;
    }
    for (name, export) in whole.exports(engine) {
        for_each_item(component, name, export.ty, |interface, name, item| {
            let item = match item {
                ComponentItem::ComponentFunc(func) => Item::Function(func),
                ComponentItem::ComponentInstance(_) => Item::Unsupported("it is an instance inside an interface"),
                ComponentItem::Resource(_) if known.len() >= MAX_RESOURCES => {
                    Item::Unsupported("the component has too many resource types")
                }
                ComponentItem::Resource(ty) if !known.contains(&ty) => {
                    known.push(ty);
                    let resource = reflector.add_resource(ty, name);
                    Item::Resource(HandleType { resource, name: snake_case(name).into(), is_owned: true, position: 0 })
                }
                _ => return reflector.spend(0),
            };
            reflector.spend(8 * (interface.map_or(0, str::len) + name.len()))?;
            let parent = interface.and_then(|name| component.get_export_index(None, name));
            let function = if let Item::Resource(_) = item { &format!("[resource-drop]{name}") } else { name };
            let index = component.get_export_index(parent.as_ref(), name);
            found.extend(index.map(|index| Export { names: names(interface, function), index, item }));
            Ok(())
        })?;
    }
    found.retain(|export| !export.is_toolchain_internal());
    Ok(found)
}

/// Visits the items of an interface, with its name, or else the item itself.
fn for_each_item(
    component: &Component,
    name: &str,
    item: ComponentItem,
    mut visit: impl FnMut(Option<&str>, &str, ComponentItem) -> Result<(), Unmappable>,
) -> Result<(), Unmappable> {
    match item {
        ComponentItem::ComponentInstance(interface) => {
            interface.exports(component.engine()).try_for_each(|(own, export)| visit(Some(name), own, export.ty))
        }
        other => visit(None, name, other),
    }
}
