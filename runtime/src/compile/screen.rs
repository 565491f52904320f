//! Checks that run before the compiler, which has no limits of its own.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind, ComponentTypeRef, ElementItems,
    Instance, Parser, Payload,
};
use witcell_error::text::clip;

use super::adapt::adapt;
use super::{invalid, rejected, unsupported};
use crate::Result;

const MAX_INSTANCES: u64 = 1000;
const MAX_WIRING: u64 = 16 << 20;
const MAX_SETUP: u64 = 500_000;
const MAX_EXPORTS: u64 = 500_000;
/// Each one that is defined may take a file descriptor, even if it is never instantiated.
const MAX_MEMORIES: u32 = 32;
const MAX_DEPTH: usize = 100;

/// What one instance of a component takes from the pool.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Needs {
    pub memories: u64,
    pub tables: u64,
    /// Whether it defines a tag for exceptions. Those are kept in a heap, which is one more memory.
    pub has_tags: bool,
}

/// Returns the binary of a component that is safe to hand to the compiler.
pub(super) fn admit(source: &[u8]) -> Result<(Cow<'_, [u8]>, Needs)> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let binary = wat::parse_bytes(source).map_err(|cause| {
        let cause = cause.to_string();
        invalid(format!(
            "this is neither a WebAssembly binary nor valid component text in UTF-8: {}",
            clip(&cause, 1000)
        ))
    })?;
    let binary = if Parser::is_core_wasm(&binary) { adapt(&binary)?.into() } else { binary };
    let needs = check_expansion(&binary)?;
    Ok((binary, needs))
}

/// What one instantiation of a component or module comes to, with everything that
/// it instantiates in turn.
#[derive(Clone, Copy, Default)]
struct Expansion {
    instances: u64,
    /// Bytes of the sections that the compiler goes through again each time.
    wiring: u64,
    /// Elements, globals, imports and KiB of data. The engine sets these up outside
    /// the memory cap and without yielding.
    setup: u64,
    /// Of modules. Each takes room in its instance, which the engine bounds only for a pooled component's own modules.
    exports: u64,
    needs: Needs,
}

const MODULES: usize = 0;
const COMPONENTS: usize = 1;

/// A component or module whose end has not been read yet.
#[derive(Default)]
struct Open {
    /// The index space of its parent that it will join.
    space: usize,
    total: Expansion,
    /// Its modules and its components. `None` stands for one that is passed in.
    spaces: [Vec<Option<Expansion>>; 2],
}

fn check_expansion(binary: &[u8]) -> Result<Needs> {
    let (mut stack, mut memories, mut needs) = (Vec::<Open>::new(), 0_u32, Needs::default());
    let mut has_tags = false;
    for payload in Parser::new(0).parse_all(binary) {
        match payload.map_err(rejected)? {
            Payload::Version { .. } if stack.len() == MAX_DEPTH => {
                return Err(invalid(format!("the component nests others more than {MAX_DEPTH} deep")));
            }
            Payload::Version { encoding, .. } => {
                let space = if encoding == wasmparser::Encoding::Module { MODULES } else { COMPONENTS };
                stack.push(Open { space, ..Open::default() });
            }
            Payload::End(_) => match (stack.pop(), stack.last_mut()) {
                (Some(closed), Some(parent)) => {
                    parent.spaces[closed.space].push(Some(closed.total));
                    parent.add(Expansion { wiring: 16, ..Expansion::default() })?;
                }
                (top, _) => needs = Needs { has_tags, ..top.unwrap_or_default().total.needs },
            },
            Payload::TagSection(section) => {
                has_tags = true;
                let tags = Expansion { setup: section.count().into(), ..Expansion::default() };
                stack.last_mut().map_or(Ok(()), |module| module.add(tags))?;
            }
            Payload::ExportSection(section) => {
                let exports = Expansion { exports: section.count().into(), ..Expansion::default() };
                stack.last_mut().map_or(Ok(()), |module| module.add(exports))?;
            }
            Payload::TableSection(section) => {
                stack.last_mut().into_iter().for_each(|module| module.total.needs.tables = section.count().into());
            }
            Payload::MemorySection(section) => {
                stack.last_mut().into_iter().for_each(|module| module.total.needs.memories = section.count().into());
                if section.clone().into_iter().flatten().any(|memory| memory.shared) {
                    return Err(unsupported("uses a shared memory for threads"));
                }
                memories = memories.saturating_add(section.count());
                if memories > MAX_MEMORIES {
                    return Err(invalid(format!("the component defines more than {MAX_MEMORIES} memories")));
                }
            }
            section => match &mut stack[..] {
                [.., open] if open.space == MODULES => {
                    open.add(Expansion { setup: setup(section).map_err(rejected)?, ..Expansion::default() })?;
                }
                [outer @ .., open] => open.read(section, outer)?,
                [] => {}
            },
        }
    }
    Ok(needs)
}

fn setup(section: Payload<'_>) -> wasmparser::Result<u64> {
    match section {
        Payload::ElementSection(segments) => segments.into_iter().try_fold(0, |total, segment| {
            let elements = match segment?.items {
                ElementItems::Functions(elements) => elements.count(),
                ElementItems::Expressions(_, elements) => elements.count(),
            };
            Ok(total + 1 + u64::from(elements))
        }),
        Payload::GlobalSection(globals) => Ok(globals.count().into()),
        Payload::ImportSection(imports) => Ok(imports.count().into()),
        Payload::DataSection(data) => Ok(u64::from(data.count()) + (data.range().len() as u64 >> 10)),
        _ => Ok(0),
    }
}

fn space(kind: ComponentExternalKind) -> Option<usize> {
    match kind {
        ComponentExternalKind::Module => Some(MODULES),
        ComponentExternalKind::Component => Some(COMPONENTS),
        _ => None,
    }
}

impl Open {
    fn read(&mut self, section: Payload<'_>, outer: &[Open]) -> Result<()> {
        let wiring = section.as_section().map_or(0, |(_, range)| range.len() as u64);
        match section {
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    if let Instance::Instantiate { module_index, .. } = instance.map_err(rejected)? {
                        self.instantiate(MODULES, module_index)?;
                    }
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance.map_err(rejected)? {
                        self.instantiate(COMPONENTS, component_index)?;
                    }
                }
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    match import.map_err(rejected)?.ty {
                        ComponentTypeRef::Module(_) => self.spaces[MODULES].push(None),
                        ComponentTypeRef::Component(_) => self.spaces[COMPONENTS].push(None),
                        _ => {}
                    }
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    let export = export.map_err(rejected)?;
                    if let Some(space) = space(export.kind) {
                        let item = self.item(space, export.index);
                        self.spaces[space].push(item);
                    }
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    self.alias(&alias.map_err(rejected)?, outer);
                }
            }
            Payload::ComponentCanonicalSection(_) => {}
            _ => return Ok(()),
        }
        self.add(Expansion { wiring, ..Expansion::default() })
    }

    fn alias(&mut self, alias: &ComponentAlias<'_>, outer: &[Open]) {
        let (space, source) = match *alias {
            ComponentAlias::InstanceExport { kind, .. } => (space(kind), None),
            ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, count, index } => {
                (Some(MODULES), Some((count, index)))
            }
            ComponentAlias::Outer { kind: ComponentOuterAliasKind::Component, count, index } => {
                (Some(COMPONENTS), Some((count, index)))
            }
            _ => (None, None),
        };
        if let Some(space) = space {
            let owner = |count: u32| outer.iter().chain([&*self]).nth_back(count as usize);
            let item = source.and_then(|(count, index)| owner(count)?.item(space, index));
            self.spaces[space].push(item);
        }
    }

    fn item(&self, space: usize, index: u32) -> Option<Expansion> {
        self.spaces[space].get(index as usize).copied().flatten()
    }

    fn instantiate(&mut self, space: usize, index: u32) -> Result<()> {
        let inner = self.item(space, index).ok_or_else(|| unsupported("instantiates code that is passed in"))?;
        self.add(Expansion { instances: inner.instances + 1, ..inner })
    }

    fn add(&mut self, more: Expansion) -> Result<()> {
        self.total.needs.memories += more.needs.memories;
        self.total.needs.tables += more.needs.tables;
        for (total, more, limit, what) in [
            (&mut self.total.instances, more.instances, MAX_INSTANCES, "instances"),
            (&mut self.total.wiring, more.wiring, MAX_WIRING, "bytes of imports and exports"),
            (&mut self.total.setup, more.setup, MAX_SETUP, "table elements, globals, imports and KiB of data"),
            (&mut self.total.exports, more.exports, MAX_EXPORTS, "exports of modules"),
        ] {
            *total += more;
            if *total > limit {
                return Err(invalid(format!("the component expands to more than {limit} {what}")));
            }
        }
        Ok(())
    }
}
