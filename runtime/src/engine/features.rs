//! The features of WebAssembly that a guest may use, and the names of the others. `docs/components.md` lists both.

use wasmparser::WasmFeatures as Features;

/// What every guest may use. Of threads that is the atomic instructions: `compile/screen.rs` refuses shared memories.
pub(crate) const FEATURES: Features = Features::WASM3
    .union(Features::COMPONENT_MODEL)
    .union(Features::CM_MAP)
    .union(Features::CM_FIXED_LENGTH_LISTS)
    .union(Features::THREADS)
    .difference(Features::GC_TYPES);

/// What a guest may use too, at the price of an engine with an event loop.
pub(crate) const CONCURRENCY: Features = Features::CM_ASYNC
    .union(Features::CM_ASYNC_STACKFUL)
    .union(Features::CM_MORE_ASYNC_BUILTINS)
    .union(Features::CM_THREADING);

/// The engine keeps exceptions in a GC heap, so it needs more than our validator lets a guest have.
pub(super) const ENGINE_FEATURES: Features = FEATURES.union(Features::GC_TYPES);

pub(crate) const GARBAGE_COLLECTION: &str = "garbage collection (WasmGC) or `externref`";

/// Those that we refuse, as they follow "it uses".
const REFUSED: [(Features, &str); 16] = [
    (Features::CM_ERROR_CONTEXT, "the type `error-context`"),
    (Features::CM_VALUES, "imported or exported values, or a component's start function"),
    (Features::CM_NESTED_NAMES, "nested namespaces in names"),
    (Features::CM_IMPLEMENTS, "`implements` in names"),
    (Features::CM_CANON_NAMES, "canonical interface names"),
    (Features::CM_GC, "the component model's ABI for garbage collection"),
    (Features::CM64, "a 64-bit memory in the canonical ABI"),
    (Features::GC_TYPES, GARBAGE_COLLECTION),
    (Features::LEGACY_EXCEPTIONS, "legacy exception handling (`try` and `catch`, in place of `try_table`)"),
    (Features::SHARED_EVERYTHING_THREADS, "shared-everything threads"),
    (Features::STACK_SWITCHING, "stack switching"),
    (Features::WIDE_ARITHMETIC, "wide arithmetic"),
    (Features::CUSTOM_PAGE_SIZES, "custom page sizes"),
    (Features::CUSTOM_DESCRIPTORS, "custom descriptors"),
    (Features::COMPACT_IMPORTS, "compact imports"),
    (Features::MEMORY_CONTROL, "memory control"),
];

/// The refused features without which `is_valid` fails. There are none if it fails with all of them too.
pub(crate) fn refused_features(is_valid: impl Fn(Features) -> bool) -> Vec<&'static str> {
    let mut needed = Features::all();
    if !is_valid(needed) {
        return Vec::new();
    }
    // Last to first, so that of two features that each would do, the better known one is named.
    for (feature, _) in REFUSED.iter().rev() {
        if is_valid(needed - *feature) {
            needed -= *feature;
        }
    }
    REFUSED.iter().filter(|(feature, _)| needed.contains(*feature)).map(|(_, name)| *name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_feature_is_allowed_or_has_a_name() {
        assert_eq!(REFUSED.iter().fold(FEATURES | CONCURRENCY, |all, (feature, _)| all | *feature), Features::all());
    }
}
