//! Gives compiled code its imports, and finds its operations.

use std::borrow::Cow;
use std::sync::Arc;

use wasmtime::component::Linker;
use witcell_error::text::clip;

use super::code::Code;
use super::recipe::Recipe;
use super::share::IMPORT_PREFIX;
use super::{Digest, invalid, rejected};
use crate::component::Linked;
use crate::engine::TABLES_PER_SLOT;
use crate::environment::Bundle;
use crate::imports::Provider;
use crate::invoke::link_by_name;
use crate::operation::{DRAFT, Operations};
use crate::sandbox::Sandbox;
use crate::shared::Shared;
use crate::signature::for_each_import;
use crate::tiers::Tier;
use crate::value::Reflector;
use crate::{Component, Environment, Error, ErrorCode, Import, Result};

/// The share of the pool that one instance may take.
const MAX_SLOTS: u32 = 32;

/// What is kept of a component's source.
pub(super) struct Origin {
    pub recipe: Recipe,
    pub tier: Arc<Tier>,
    /// Imports that only a recording will answer.
    pub recorded: Vec<String>,
    pub source: Option<Arc<[u8]>>,
}

pub(super) fn link(
    runtime: Arc<Shared>,
    Code { component: code, modules, needs }: Code,
    bundles: Vec<(Digest, Arc<Bundle>)>,
    Origin { recipe, tier, source, recorded }: &Origin,
) -> Result<Component> {
    let (mut linker, provided) = linker_for(&runtime, tier, &code, recorded)?;
    for (position, module) in modules.iter().enumerate() {
        linker.to_mut().root().module(&format!("{IMPORT_PREFIX}{position}"), module).map_err(rejected)?;
    }
    let pre = linker.instantiate_pre(&code).map_err(|cause| {
        invalid(format!(
            "this host cannot satisfy an import: {}. Remove the import from the worker's WIT world, or have \
                 the host provide it",
            clip(&format!("{cause:#}"), 1000)
        ))
        .with_details(serde_json::json!({ "reason": "import_missing" }))
    })?;
    let memories = needs.memories + u64::from(needs.has_tags);
    let slots = memories.max(needs.tables.div_ceil(TABLES_PER_SLOT.into())).max(1);
    let allowed = runtime.bounds.instances.min(MAX_SLOTS);
    if slots > allowed.into() {
        return Err(invalid(format!(
            "the component's {memories} memories and {} tables need {slots} instance slots, and it may have {allowed}",
            needs.tables
        )));
    }
    let imports =
        code.component_type().imports(code.engine()).skip(modules.len()).map(|(name, _)| name.to_owned()).collect();
    let mut own_files = Environment::default();
    bundles.iter().try_for_each(|(_, bundle)| own_files.mount(&bundle.mount_point, bundle.folder.clone()))?;
    let loader =
        code.get_export_index(None, DRAFT).and_then(|interface| code.get_export_index(Some(&interface), "load"));
    let draft = loader.zip(recipe.draft.clone());
    Ok(Component(Arc::new(Linked {
        pre,
        operations: Operations::of(&code, runtime.reserved, recipe.docs.clone())?,
        slots: slots as u32,
        modules,
        stack: tier.target.stack,
        imports,
        provided: provided.into(),
        source: source.clone(),
        recipe: recipe.to_bytes(),
        own_files: (!bundles.is_empty()).then(|| Arc::new(own_files)),
        bundles,
        draft,
        runtime,
    })))
}

/// The runtime's linker, with the functions that this component gets by name. Also returns their names.
fn linker_for<'a>(
    runtime: &Shared,
    tier: &'a Tier,
    code: &wasmtime::component::Component,
    recorded: &[String],
) -> Result<(Cow<'a, Linker<Sandbox>>, Vec<String>)> {
    let (mut linker, mut provided, mut reflector) = (Cow::Borrowed(&tier.linker), Vec::new(), Reflector::new());
    for_each_import(code, |name, func| {
        let provider = runtime.by_name.as_ref().and_then(|by_name| by_name.find(&name));
        let Some(provider) = provider.or_else(|| recorded.contains(&name).then(nobody)) else { return Ok(()) };
        let import = Arc::new(Import::new(name.clone(), func, &mut reflector)?);
        link_by_name(linker.to_mut(), &import, provider)
            .map_err(|cause| invalid(format!("cannot provide `{}`: {cause:#}", import.name())))?;
        provided.push(name);
        Ok(())
    })?;
    Ok((linker, provided))
}

/// A replay asks no provider.
fn nobody() -> Provider {
    Arc::new(|_, _, _| {
        Box::pin(async { Err(Error::new(ErrorCode::RequestFailed, "only a recording answers this import")) })
    })
}
