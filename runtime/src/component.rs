//! A compiled, linked component.

use std::sync::Arc;

use serde_json::{Value, json};
use wasmtime::Module;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, InstancePre};

use crate::environment::Bundle;
use crate::operation::Operations;
use crate::sandbox::Sandbox;
use crate::shared::Shared;
use crate::value::Reflector;
use crate::{Environment, Operation, Result, Unsupported};

/// Compiled code and its operations. It holds no state, so tenants share it.
#[derive(Clone)]
pub struct Component(pub(crate) Arc<Linked>);

pub(crate) struct Linked {
    pub pre: InstancePre<Sandbox>,
    /// Those of its modules that it may share with other components.
    pub modules: Vec<Arc<Module>>,
    pub operations: Operations,
    /// Pool slots that one instance takes.
    pub slots: u32,
    /// Bytes of an instance's stack.
    pub stack: usize,
    pub is_concurrent: bool,
    pub imports: Vec<String>,
    pub untyped: Vec<Untyped>,
    /// Kept only if calls are recorded.
    pub source: Option<Arc<[u8]>>,
    /// How the loader can make it again from the cache.
    pub recipe: Vec<u8>,
    /// The folders that it brings, with their digests, and as its instances see them.
    pub bundles: Vec<([u8; 32], Arc<Bundle>)>,
    pub own_files: Option<Arc<Environment>>,
    /// If it is a draft, the export that loads its code, and the text for that.
    pub draft: Option<(ComponentExportIndex, String)>,
    pub runtime: Arc<Shared>,
}

/// An import that the host has no Rust types for.
pub(crate) struct Untyped {
    /// Such as `acme:shop/customers@1.0.0#lookup`.
    pub name: String,
    /// If so, it is missing only until the host defines it.
    pub is_by_name: bool,
}

impl Component {
    /// The exported functions that can be called.
    pub fn operations(&self) -> &[Operation] {
        self.0.operations.listed()
    }

    /// The operation with this name, short or full.
    pub fn operation(&self, name: &str) -> Result<&Operation> {
        self.0.operations.find(name, false)
    }

    /// Its operations and its named types, for generating a client. `docs/values.md` has the format.
    pub fn signatures(&self) -> Value {
        let (code, mut reflector, mut types) = (self.0.pre.component(), Reflector::new(), Vec::new());
        let mut add = |name: &str, item: ComponentItem| {
            if let ComponentItem::Type(ty) = item
                && let Ok(ty) = reflector.spend(name.len()).and_then(|()| reflector.reflect(&ty))
            {
                types.push(json!({ "name": name, "type": ty.tree(true) }));
            }
        };
        let (whole, engine) = (code.component_type(), code.engine());
        let own_imports = whole.imports(engine).filter(|(name, _)| !name.starts_with("wasi:"));
        for (name, item) in whole.exports(engine).chain(own_imports) {
            match item.ty {
                ComponentItem::ComponentInstance(interface) => {
                    interface.exports(engine).for_each(|(name, item)| add(name, item.ty))
                }
                other => add(name, other),
            }
        }
        let operations = self.operations().iter().map(|operation| {
            let (params, result) = (operation.params.tree(true), operation.result.as_ref().map(|ty| ty.tree(true)));
            json!({ "name": operation.name(), "description": operation.description(), "params": params, "result": result,
                "has_streams": operation.has_streams() })
        });
        json!({ "operations": Vec::from_iter(operations), "types": types })
    }

    /// Whether it exports resources, to which a [`Scope`](crate::Scope) may then hold handles.
    pub fn has_resources(&self) -> bool {
        !self.0.operations.drops.is_empty()
    }

    /// Whether it has the reserved export with this full name.
    pub fn has_reserved(&self, name: &str) -> bool {
        self.0.operations.find(name, true).is_ok()
    }

    /// The exported functions that cannot be called.
    pub fn unsupported(&self) -> &[Unsupported] {
        &self.0.operations.unsupported
    }

    /// The addresses of the parts that it keeps in memory. Another component may have some of the same.
    pub fn parts(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let code =
            self.0.modules.iter().map(|module| module.image_range()).chain([self.0.pre.component().image_range()]);
        let files = self.0.bundles.iter().map(|(_, bundle)| bundle.content.as_ptr_range());
        let texts = self.0.draft.iter().map(|(_, text)| text.as_bytes()).chain([&self.0.recipe[..]]);
        code.chain(files).chain(texts.map(<[u8]>::as_ptr_range)).map(|part| part.start.addr()..part.end.addr())
    }

    /// The names of the interfaces and other items that it imports.
    pub fn imports(&self) -> &[String] {
        &self.0.imports
    }

    /// The full names of the functions and resources that it imports and the host lacks. A call that reaches one fails.
    pub fn missing_imports(&self) -> Vec<&str> {
        let is_defined = |name| self.0.runtime.by_name.as_ref().is_some_and(|by_name| by_name.find(name).is_some());
        let missing = self.0.untyped.iter().filter(|import| !(import.is_by_name && is_defined(&import.name)));
        missing.map(|import| &*import.name).collect()
    }

    /// Whether it imports some version of an interface.
    pub fn imports_interface(&self, name: &str) -> bool {
        self.imports().iter().any(|import| import.split('@').next() == Some(name))
    }
}
