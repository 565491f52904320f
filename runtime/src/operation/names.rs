//! The names of operations and of imports.

use crate::value::snake_case;

/// An export's names from the shortest to the full one, which is unique.
pub(super) fn names(interface: Option<&str>, function: &str) -> [String; 3] {
    let Some(interface) = interface else {
        return [short_function(function), function.into(), function.into()];
    };
    [
        short_name(interface, function),
        format!("{}#{function}", unversioned(interface)),
        format!("{interface}#{function}"),
    ]
}

/// `acme:docs/document@1.0.0` and `extract-text` give `document.extract_text`.
pub(crate) fn short_name(interface: &str, function: &str) -> String {
    let interface = unversioned(interface);
    let interface = interface.rsplit_once('/').map_or(interface, |(_, name)| name);
    format!("{}.{}", snake_case(interface), short_function(function))
}

/// `[method]thing.get` gives `thing.get`, and `[constructor]thing` gives `thing.new`.
fn short_function(function: &str) -> String {
    snake_case(&match function.split_once(']') {
        Some(("[constructor", resource)) => format!("{resource}.new"),
        Some(("[resource-drop", resource)) => format!("{resource}.drop"),
        Some((_, rest)) => rest.into(),
        None => function.into(),
    })
}

pub(crate) fn unversioned(interface: &str) -> &str {
    interface.split_once('@').map_or(interface, |(name, _)| name)
}
