//! Gives a component the imports that the host has no Rust types for: by name, or as stubs that fail their caller.

use std::collections::HashSet;
use std::sync::Arc;

use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, InstancePre, Linker, LinkerInstance, ResourceType};
use witcell_error::text::clip;

use super::unsupported;
use crate::component::Untyped;
use crate::imports::{ByName, Provider};
use crate::invoke::{link_by_name, link_stub};
use crate::sandbox::Sandbox;
use crate::tiers::Tier;
use crate::value::{Reflector, Unmappable};
use crate::{Error, ErrorCode, Import, Result};

const MAX_RESOURCES: usize = 1000;
/// Finding each takes another check of all imports.
const MAX_MISMATCHES: usize = 200;

/// Stands for the resources of missing interfaces. None is ever made.
struct Absent;

struct Completer<'a> {
    tier: &'a Tier,
    code: &'a Component,
    by_name: Option<&'a Arc<ByName>>,
    linker: Linker<Sandbox>,
    reflector: Reflector,
    resources: Vec<ResourceType>,
    /// The interfaces and the functions that were linked with this component's types.
    linked: HashSet<(String, String)>,
    /// The full names of its `async func`s.
    asynchronous: HashSet<String>,
    untyped: Vec<Untyped>,
}

/// `linker` is the tier's, with the `skipped` modules that the component imports first.
pub(super) fn complete(
    (tier, by_name): (&Tier, Option<&Arc<ByName>>),
    linker: Linker<Sandbox>,
    code: &Component,
    skipped: usize,
) -> Result<(InstancePre<Sandbox>, Vec<Untyped>)> {
    let (reflector, (resources, linked, asynchronous, untyped)) = (Reflector::new(), Default::default());
    let mut this = Completer { tier, code, by_name, linker, reflector, resources, linked, asynchronous, untyped };
    for (name, import) in code.component_type().imports(code.engine()).skip(skipped) {
        this.item(&mut vec![name.to_owned()], import.ty)?;
    }
    this.stub_mismatches().map(|pre| (pre, this.untyped))
}

impl Completer<'_> {
    /// `path` has the names of the instances around the item, and then its own.
    fn item(&mut self, path: &mut Vec<String>, item: ComponentItem) -> Result<()> {
        let name = path.join("#");
        self.reflector.spend(name.len() / 8).map_err(|_| unsupported("has imports that are too large to describe"))?;
        match item {
            ComponentItem::ComponentInstance(instance) => {
                for (own, export) in instance.exports(self.code.engine()) {
                    path.push(own.into());
                    self.item(path, export.ty)?;
                    path.pop();
                }
            }
            ComponentItem::ComponentFunc(func) => self.function(path, name, &func),
            // One that was met before is a `use` of it, and needs no definition.
            ComponentItem::Resource(ty) if !self.resources.contains(&ty) => {
                if self.resources.len() == MAX_RESOURCES {
                    return Err(unsupported(format_args!("imports more than {MAX_RESOURCES} resource types")));
                }
                self.resources.push(ty);
                if self.define(path, false, |at, own| at.resource(own, ResourceType::host::<Absent>(), |_, _| Ok(()))) {
                    self.untyped.push(Untyped { name, is_by_name: false });
                }
            }
            ComponentItem::Module(_) | ComponentItem::Component(_) => {
                return Err(unsupported(format_args!("imports `{}` as a module or a component", clip(&name, 200))));
            }
            _ => {}
        }
        Ok(())
    }

    fn function(&mut self, path: &[String], name: String, func: &ComponentFunc) {
        self.asynchronous.extend(func.async_().then(|| name.clone()));
        let place = (self.tier.interface_for(&path[0]).into_owned(), path[1..].join("#"));
        if self.linked.contains(&place) {
            // Two versions of an interface lead to one definition, which has the types of only one.
            return self.stub(path, name, "another version of it is imported too");
        }
        if !self.define(path, false, |at, own| link_stub(at, own, func.async_(), missing(&name, NOT_PROVIDED))) {
            return;
        }
        let import = match (self.by_name, path.len()) {
            (Some(by_name), ..=2) => Import::new(name.clone(), func, &mut self.reflector).map(|it| (it, by_name)),
            _ => return self.untyped.push(Untyped { name, is_by_name: false }),
        };
        match import {
            Ok((import, by_name)) => {
                let provider = by_name.find(&name).unwrap_or_else(|| once_defined(by_name.clone()));
                self.define(path, true, |at, own| link_by_name(at, own, Arc::new(import), provider));
                self.linked.insert(place);
                self.untyped.push(Untyped { name, is_by_name: true });
            }
            Err(Unmappable(reason)) => self.stub(path, name, &format!("{NOT_PROVIDED}, and cannot by name: {reason}")),
        }
    }

    fn stub(&mut self, path: &[String], name: String, problem: &str) {
        let is_async = self.asynchronous.contains(&name);
        self.define(path, true, |at, own| link_stub(at, own, is_async, missing(&name, problem)));
        self.untyped.push(Untyped { name, is_by_name: false });
    }

    /// Returns whether it has defined the item. The linker tells in no other way that it has one already.
    fn define(
        &mut self,
        path: &[String],
        replaces: bool,
        define: impl FnOnce(&mut LinkerInstance<'_, Sandbox>, &str) -> wasmtime::Result<()>,
    ) -> bool {
        let (own, outer) = path.split_last().expect("an item has a name");
        // Under the import's own version, a new instance would hide the host's compatible one.
        let mut names = outer.iter().enumerate().map(|(depth, name)| match depth {
            0 => self.tier.interface_for(name),
            _ => name.into(),
        });
        let instance = names.try_fold(self.linker.allow_shadowing(replaces).root(), |at, name| at.into_instance(&name));
        instance.and_then(|mut at| define(&mut at, own)).is_ok()
    }

    /// Stubs each function that the host has with other types. Only the text of the engine's error names it.
    fn stub_mismatches(&mut self) -> Result<InstancePre<Sandbox>> {
        let mut last = Vec::new();
        for _ in 0..MAX_MISMATCHES {
            let cause = match self.linker.instantiate_pre(self.code) {
                Ok(pre) => return Ok(pre),
                Err(cause) => cause,
            };
            let texts = cause.chain().map(ToString::to_string);
            let places =
                texts.take_while(|text| text.starts_with("component imports ") || text.starts_with("instance export "));
            let path = Vec::from_iter(places.filter_map(|text| Some(text.split('`').nth(1)?.to_owned())));
            if path == last {
                break;
            }
            let detail = clip(&cause.root_cause().to_string(), 300).into_owned();
            self.stub(&path, path.join("#"), &format!("this host has it with other types ({detail})"));
            last = path;
        }
        Err(unsupported(format_args!("imports `{}` with other types than the host's", clip(&last.join("#"), 200))))
    }
}

const NOT_PROVIDED: &str = "this host does not provide it";

/// Components are shared, and may be linked before the host defines a function.
fn once_defined(by_name: Arc<ByName>) -> Provider {
    Arc::new(move |call, import, arguments| match by_name.find(import.wit_name()) {
        Some(provider) => provider(call, import, arguments),
        None => Box::pin(std::future::ready(Err(missing(import.wit_name(), NOT_PROVIDED)))),
    })
}

fn missing(name: &str, problem: &str) -> Error {
    let name = clip(name, 200);
    Error::new(ErrorCode::DependencyMissing, format!("the worker called its import `{name}`, and {problem}"))
        .with_details(serde_json::json!({ "reason": "import_missing", "import": name }))
}
