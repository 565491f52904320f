//! The plugin's own catalog for the session's language.

use std::collections::BTreeMap;

use crate::host::i18n;
pub use crate::host::i18n::locale;

/// The message for `key`, or `fallback` if the catalog has none.
pub fn t(key: &str, fallback: &str) -> String {
    i18n::message(key).unwrap_or_else(|| fallback.into())
}

/// The whole catalog.
pub fn messages() -> BTreeMap<String, String> {
    i18n::messages().into_iter().collect()
}
