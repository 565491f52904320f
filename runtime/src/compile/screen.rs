//! Checks that run before the compiler, which has no limits of its own.

use std::borrow::Cow;

use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind, ComponentTypeRef, Encoding,
    Parser, Payload,
};

use super::{invalid, rejected};
use crate::Result;
use crate::error::clip;

const MAX_INSTANCES: u64 = 1000;
const MAX_WIRING: u64 = 16 << 20;
const MAX_DEPTH: usize = 100;

/// Returns the binary of a component that is safe to hand to the compiler.
pub(super) fn admit(source: &[u8]) -> Result<Cow<'_, [u8]>> {
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    let binary = wat::parse_bytes(source).map_err(|cause| {
        let cause = cause.to_string();
        invalid(format!(
            "this is neither a WebAssembly binary nor valid component text in UTF-8: {}",
            clip(&cause, 1000)
        ))
    })?;
    if Parser::is_core_wasm(&binary) {
        return Err(invalid(
            "this is a core WebAssembly module, not a component. Build it with `witcell build` or for the \
             wasm32-wasip2 target, or wrap it with `wasm-tools component new`",
        ));
    }
    check_expansion(&binary)?;
    Ok(binary)
}

/// What one instantiation of a component becomes once the compiler has inlined
/// everything that it instantiates in turn.
#[derive(Clone, Copy, Default)]
struct Expansion {
    instances: u64,
    /// Bytes of the sections that the compiler goes through again each time.
    wiring: u64,
}

/// A component or module whose end has not been read yet.
#[derive(Default)]
struct Open {
    is_component: bool,
    total: Expansion,
    /// Its index space of components. `None` stands for one that is passed in.
    components: Vec<Option<Expansion>>,
}

fn check_expansion(binary: &[u8]) -> Result<()> {
    let mut stack = Vec::<Open>::new();
    for payload in Parser::new(0).parse_all(binary) {
        match payload.map_err(rejected)? {
            Payload::Version { .. } if stack.len() == MAX_DEPTH => {
                return Err(invalid(format!("the component nests others more than {MAX_DEPTH} deep")));
            }
            Payload::Version { encoding, .. } => {
                stack.push(Open { is_component: encoding == Encoding::Component, ..Open::default() });
            }
            Payload::End(_) => {
                if let (Some(Open { is_component: true, total, .. }), Some(parent)) = (stack.pop(), stack.last_mut()) {
                    parent.components.push(Some(total));
                }
            }
            section => {
                if let [outer @ .., open] = &mut stack[..] {
                    open.read(section, outer)?;
                }
            }
        }
    }
    Ok(())
}

impl Open {
    fn read(&mut self, section: Payload<'_>, outer: &[Open]) -> Result<()> {
        let wiring = section.as_section().map_or(0, |(_, range)| range.len() as u64);
        match section {
            Payload::InstanceSection(instances) => {
                for instance in instances {
                    if let wasmparser::Instance::Instantiate { .. } = instance.map_err(rejected)? {
                        self.add(1, 0)?;
                    }
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance.map_err(rejected)? {
                        let inner = self.component(component_index).ok_or_else(|| {
                            invalid("the component instantiates one that is passed in, so its size cannot be checked")
                        })?;
                        self.add(1 + inner.instances, inner.wiring)?;
                    }
                }
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    if let ComponentTypeRef::Component(_) = import.map_err(rejected)?.ty {
                        self.components.push(None);
                    }
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    let export = export.map_err(rejected)?;
                    if export.kind == ComponentExternalKind::Component {
                        self.components.push(self.component(export.index));
                    }
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    match alias.map_err(rejected)? {
                        ComponentAlias::InstanceExport { kind: ComponentExternalKind::Component, .. } => {
                            self.components.push(None);
                        }
                        ComponentAlias::Outer { kind: ComponentOuterAliasKind::Component, count, index } => {
                            let owner = outer.iter().chain([&*self]).nth_back(count as usize);
                            self.components.push(owner.and_then(|owner| owner.component(index)));
                        }
                        _ => {}
                    }
                }
            }
            Payload::ComponentCanonicalSection(_) => {}
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => return self.add(0, 16),
            _ => return Ok(()),
        }
        self.add(0, wiring)
    }

    fn component(&self, index: u32) -> Option<Expansion> {
        self.components.get(index as usize).copied().flatten()
    }

    fn add(&mut self, instances: u64, wiring: u64) -> Result<()> {
        self.total.instances += instances;
        self.total.wiring += wiring;
        if self.total.instances > MAX_INSTANCES {
            return Err(invalid(format!("the component expands to more than {MAX_INSTANCES} instances")));
        }
        if self.total.wiring > MAX_WIRING {
            return Err(invalid(format!(
                "the component expands to more than {MAX_WIRING} bytes of imports and exports"
            )));
        }
        Ok(())
    }
}
