//! A plugin's catalogs, and choosing the one for a host's locale.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use witcell_runtime::Result;

use crate::error::invalid_package;

const MAX_SIZE: usize = 256 << 10;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Catalog {
    pub locale: String,
    #[serde(deserialize_with = "messages")]
    pub messages: BTreeMap<String, String>,
}

impl Catalog {
    /// `locale` is the manifest's word for it, which the file must repeat.
    pub fn parse(locale: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_SIZE {
            return Err(invalid_package(format!("it has {} bytes, and the limit is {MAX_SIZE}", bytes.len())));
        }
        let text = str::from_utf8(bytes).map_err(|cause| invalid_package(format!("save it as UTF-8 ({cause})")))?;
        let catalog: Self = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
            invalid_package(format!("it is no catalog of a `locale` and `messages`: {:.300}", cause.to_string()))
        })?;
        if !catalog.locale.eq_ignore_ascii_case(locale) {
            return Err(invalid_package(format!(
                "its locale is \"{:.40}\", and plugin.toml says {locale:?}",
                catalog.locale
            )));
        }
        Ok(Self { locale: locale.into(), ..catalog })
    }
}

/// A plain map would let the second of two equal keys win unnoticed.
fn messages<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    struct Messages;

    impl<'de> Visitor<'de> for Messages {
        type Value = BTreeMap<String, String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object of strings")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut messages = BTreeMap::new();
            while let Some((key, value)) = entries.next_entry::<String, serde_json::Value>()? {
                let serde_json::Value::String(text) = value else {
                    return Err(A::Error::custom(format_args!("the message {key:?} is not a string")));
                };
                if messages.insert(key.clone(), text).is_some() {
                    return Err(A::Error::custom(format_args!("the message {key:?} is given twice")));
                }
            }
            Ok(messages)
        }
    }

    deserializer.deserialize_map(Messages)
}

/// The choice whose locale is closest to `wanted`, among those of its language.
pub(crate) fn closest<'a, T>(wanted: &str, choices: impl DoubleEndedIterator<Item = (&'a str, T)>) -> Option<T> {
    let wanted = subtags(wanted);
    let score = |locale: &str| {
        let tags = subtags(locale);
        let shared = tags.iter().zip(&wanted).take_while(|(a, b)| a == b).count();
        // With as much in common, the more general one: `en` before `en-GB`, for `en-AU`.
        (shared > 0).then_some((shared, std::cmp::Reverse(tags.len())))
    };
    // Reversed, so that the first one declared wins a tie.
    let scored = choices.rev().filter_map(|(locale, choice)| Some((score(locale)?, choice)));
    scored.max_by_key(|(score, _)| *score).map(|(_, choice)| choice)
}

/// Takes POSIX spellings such as `zh_TW.UTF-8` too. For Chinese the script matters more
/// than the region, so it is put in where the region implies it.
fn subtags(locale: &str) -> Vec<String> {
    let locale = locale.split(['.', '@']).next().unwrap_or_default().to_ascii_lowercase();
    let mut tags: Vec<_> = locale.split(['-', '_']).map(str::to_owned).collect();
    if tags[0] == "zh" && tags.get(1).is_none_or(|tag| tag.len() != 4) {
        let traditional = tags.get(1).is_some_and(|region| ["tw", "hk", "mo"].contains(&region.as_str()));
        tags.insert(1, if traditional { "hant" } else { "hans" }.into());
    }
    tags
}
