//! The ids of tenants and plugins, and random ids.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use witcell_runtime::Result;

use crate::error::invalid_request;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(
    /// The id of a tenant. The default is `default`.
    TenantId
);
id!(
    /// The id of a plugin. It has one spelling, so that two never look alike.
    PluginId
);

impl TenantId {
    /// It has 1 to 128 bytes and no control characters.
    pub fn parse(id: &str) -> Result<Self> {
        if !(1..=128).contains(&id.len()) || id.contains(char::is_control) {
            return Err(invalid_request("a tenant's id has 1 to 128 bytes and no control characters"));
        }
        Ok(Self(id.into()))
    }
}

impl Default for TenantId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl PluginId {
    /// It has up to 128 lower-case ASCII letters, digits, `-` and `_`, in parts joined by dots.
    pub fn parse(id: &str) -> Option<Self> {
        let is_part = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
        };
        (id.len() <= 128 && id.split('.').all(is_part)).then(|| Self(id.into()))
    }
}

/// Bytes as lower-case hexadecimal digits.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Bytes from the system's random source.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a random source");
    bytes
}

/// An id that cannot be guessed.
pub fn random_id() -> String {
    format!("{:032x}", u128::from_le_bytes(random_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_id_has_one_spelling() {
        assert_eq!(PluginId::parse("com.example.my-notes_2").as_deref(), Some("com.example.my-notes_2"));
        for id in ["", "Notes", "a..b", ".a", "a b", "茶", &"a".repeat(129)] {
            assert_eq!(PluginId::parse(id), None, "{id}");
        }
    }
}
