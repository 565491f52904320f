//! Gives compiled code its imports, and finds its operations.

use std::borrow::Cow;
use std::sync::Arc;

use super::code::Code;
use super::missing::complete;
use super::recipe::Recipe;
use super::share::IMPORT_PREFIX;
use super::{Digest, invalid, rejected};
use crate::component::Linked;
use crate::engine::TABLES_PER_SLOT;
use crate::environment::Bundle;
use crate::operation::{DRAFT, Operations};
use crate::shared::Shared;
use crate::tiers::Tier;
use crate::{Component, Environment, Imports, Result};

/// The share of the pool that one instance may take.
const MAX_SLOTS: u32 = 32;

/// What is kept of a component's source.
pub(super) struct Origin {
    pub recipe: Recipe,
    pub tier: Arc<Tier>,
    pub source: Option<Arc<[u8]>>,
}

pub(super) fn link(
    runtime: Arc<Shared>,
    Code { component: code, modules, needs }: Code,
    bundles: Vec<(Digest, Arc<Bundle>)>,
    Origin { recipe, tier, source }: &Origin,
) -> Result<Component> {
    let imports: Vec<String> =
        code.component_type().imports(code.engine()).skip(modules.len()).map(|(name, _)| name.to_owned()).collect();
    if let Some(import) = imports.iter().find(|name| !runtime.has_wasi_0_3 && Imports::is_wasi_0_3(name)) {
        let message = format!(
            "the component imports `{import:.200}`, and this host has WASI 0.3 switched off; its setting is `wasi_0_3`, \
             or the flag `--wasi-0-3`"
        );
        return Err(invalid(message).with_details(serde_json::json!({ "reason": "wasi_0_3" })));
    }
    let mut linker = Cow::Borrowed(&tier.linker);
    for (position, module) in modules.iter().enumerate() {
        linker.to_mut().root().module(&format!("{IMPORT_PREFIX}{position}"), module).map_err(rejected)?;
    }
    let (pre, untyped) = match linker.instantiate_pre(&code) {
        Ok(pre) => (pre, Vec::new()),
        Err(_) => complete((tier, runtime.by_name.as_ref()), linker.into_owned(), &code, modules.len())?,
    };
    let memories = needs.memories + u64::from(needs.has_tags);
    let slots = memories.max(needs.tables.div_ceil(TABLES_PER_SLOT.into())).max(1);
    let allowed = runtime.bounds.instances.min(MAX_SLOTS);
    if slots > allowed.into() {
        return Err(invalid(format!(
            "the component's {memories} memories and {} tables need {slots} instance slots, and it may have {allowed}",
            needs.tables
        )));
    }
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
        is_concurrent: tier.target.is_concurrent,
        imports,
        untyped,
        source: source.clone(),
        recipe: recipe.to_bytes(),
        own_files: (!bundles.is_empty()).then(|| Arc::new(own_files)),
        bundles,
        draft,
        runtime,
    })))
}
