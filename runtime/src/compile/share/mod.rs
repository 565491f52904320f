//! Takes the large modules out of a component, so that each is compiled by its own content.
//!
//! Two workers in one language have the same interpreter. What remains, the shell, imports each such module and uses
//! it in the module's old place. A component of any shape that is not understood here is left whole.

mod module_type;
mod shell;
mod snapshot;

use std::borrow::Cow;
use std::collections::HashSet;

use wasm_encoder::ModuleType;
use wasmparser::{
    ComponentAlias, ComponentExternalKind, ComponentInstance, ComponentOuterAliasKind, ComponentTypeRef, Parser,
    Payload,
};

use self::module_type::module_type;
use super::screen::Needs;

/// Bytes of code. With no module so large, one compilation of the whole is faster than several.
const WORTH_SHARING: usize = 1 << 20;
/// Beside one that is, modules with this much code are taken out too.
const LEAST_SHARED: usize = 128 << 10;
const MAX_SHARED: usize = 16;
const MAX_SNAPSHOTS: u64 = 4;

/// Begins the names under which a shell imports its modules. Their positions follow.
pub(super) const IMPORT_PREFIX: &str = "witcell:shared/m";

pub(super) struct Parts<'a> {
    pub shell: Vec<u8>,
    pub modules: Vec<Cow<'a, [u8]>>,
}

/// What becomes of a module. A number is a position among those that are taken out.
enum Fate {
    Stays,
    Shared(u32),
    /// See `snapshot.rs`.
    Split {
        state: Vec<u8>,
        code: u32,
        rest: Vec<u8>,
    },
}

#[derive(Default)]
struct Survey<'a> {
    /// At any depth and in the order of the file, each with the size of its code.
    modules: Vec<(&'a [u8], usize)>,
    /// Every name by which a module's export may be used.
    used: HashSet<&'a str>,
}

/// Takes a component that is valid, but perhaps for the bodies of its functions. Validate the shell.
pub(super) fn take_apart(component: &[u8], needs: Needs) -> Option<Parts<'_>> {
    // A module that is compiled alone may not handle exceptions.
    let survey = survey(component).filter(|_| !needs.has_tags)?;
    survey.modules.iter().find(|(_, code)| *code >= WORTH_SHARING)?;
    // Splitting adds imports and exports that were not screened, for each instance of a snapshot. Each has a memory.
    let may_split = needs.memories <= MAX_SNAPSHOTS;
    let (mut modules, mut types) = (Vec::new(), Vec::<ModuleType>::new());
    let fates = survey.modules.iter().map(|&(module, code)| {
        let position = modules.len() as u32;
        let taken = || {
            if let Some(snapshot::Split { state, code, rest, used }) =
                may_split.then(|| snapshot::split(module)).flatten()
            {
                let ty = module_type(&code, |name| used.contains(name))?;
                return Some((Fate::Split { state, code: position, rest }, Cow::Owned(code), ty));
            }
            Some((
                Fate::Shared(position),
                Cow::Borrowed(module),
                module_type(module, |name| survey.used.contains(name))?,
            ))
        };
        let Some((fate, module, ty)) = (code >= LEAST_SHARED && modules.len() < MAX_SHARED).then(taken).flatten()
        else {
            return Fate::Stays;
        };
        modules.push(module);
        types.push(ty);
        fate
    });
    let fates = Vec::from_iter(fates);
    Some(Parts { shell: shell::write(component, &types, fates)?, modules })
}

/// `None` if the component passes modules around or has core types at its top, since their indices will change.
fn survey(component: &[u8]) -> Option<Survey<'_>> {
    let (mut survey, mut depth) = (Survey::default(), 0);
    let is_no_module = |kind| (kind != ComponentExternalKind::Module).then_some(());
    for payload in Parser::new(0).parse_all(component) {
        match payload.ok()? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ModuleSection { unchecked_range, .. } => survey.modules.push((component.get(unchecked_range)?, 0)),
            Payload::CodeSectionStart { size, .. } => survey.modules.last_mut()?.1 = size as usize,
            Payload::CoreTypeSection(_) if depth == 1 => return None,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    survey.used.insert(import.ok()?.name);
                }
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    (!matches!(import.ok()?.ty, ComponentTypeRef::Module(_))).then_some(())?;
                }
            }
            Payload::ComponentExportSection(exports) => {
                exports.into_iter().try_for_each(|it| is_no_module(it.ok()?.kind))?
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances {
                    match instance.ok()? {
                        ComponentInstance::Instantiate { args, .. } => {
                            args.iter().try_for_each(|it| is_no_module(it.kind))?
                        }
                        ComponentInstance::FromExports(all) => all.iter().try_for_each(|it| is_no_module(it.kind))?,
                    }
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    match alias.ok()? {
                        ComponentAlias::CoreInstanceExport { name, .. } => drop(survey.used.insert(name)),
                        ComponentAlias::InstanceExport { kind, .. } => is_no_module(kind)?,
                        ComponentAlias::Outer { kind: ComponentOuterAliasKind::CoreModule, .. } => return None,
                        ComponentAlias::Outer { .. } => {}
                    }
                }
            }
            _ => {}
        }
    }
    Some(survey)
}
