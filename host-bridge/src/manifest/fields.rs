//! Manifest values with rules of their own. Checking them as they are read puts
//! their line in the error.

use std::borrow::Borrow;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// The id of a worker or a policy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name(pub String);

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rule = "a name has 1 to 64 ASCII letters, digits, `-` and `_`";
        checked(deserializer, rule, |name| name.len() <= 64 && is_word(name)).map(Self)
    }
}

/// One spelling only, so that two ids never look or sort alike.
pub(super) fn plugin_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let rule = "an id has up to 128 lower-case ASCII letters, digits, `-` and `_`, in parts joined by dots, \
                like \"com.example.notes\"";
    checked(deserializer, rule, |id| {
        id.len() <= 128 && id.split('.').all(is_word) && !id.contains(|c: char| c.is_ascii_uppercase())
    })
}

pub(super) fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    checked(deserializer, "a version has three numbers, like \"0.1.0\"", |text| semver::Version::parse(text).is_ok())
}

pub(super) fn payload_path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let rule = "a path begins with `payload/`, uses `/` and not `\\`, and has no `.` or `..` part";
    checked(deserializer, rule, |path| {
        path.starts_with("payload/")
            && !path.contains(|c: char| c == '\\' || c.is_control())
            && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
    })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

fn checked<'de, D: Deserializer<'de>>(
    deserializer: D,
    rule: &str,
    holds: impl Fn(&str) -> bool,
) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if holds(&text) { Ok(text) } else { Err(D::Error::custom(format_args!("{text:?} is not allowed: {rule}"))) }
}
