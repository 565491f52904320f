//! `[contributions]` and `[i18n]`: what a plugin shows.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use witcell_runtime::{Error, Result};

use super::fields::{self, Extension, Locale, Name, PayloadPath, SkillPath};
use crate::error::invalid_request;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Contributions {
    pub workspaces: Vec<Workspace>,
    pub skills: Vec<Skill>,
}

/// One `[[contributions.workspaces]]` table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Workspace {
    /// Its id within the plugin.
    #[serde(deserialize_with = "fields::one::<_, Name>")]
    pub id: String,
    pub(crate) title: Option<Title>,
    pub(crate) entry: Option<PayloadPath>,
    pub(crate) worker: Option<Name>,
    #[serde(default = "only_the_default")]
    pub(crate) allowed_placements: Vec<Placement>,
    #[serde(default)]
    pub(crate) capture_providers: Vec<CaptureProvider>,
    pub(crate) drops: Option<Drops>,
}

impl Workspace {
    /// The path of its page.
    pub fn entry(&self) -> Option<&str> {
        self.entry.as_ref().map(|path| &*path.0)
    }

    /// The id of its worker.
    pub fn worker(&self) -> Option<&str> {
        self.worker.as_ref().map(|id| &*id.0)
    }

    /// The ids of its `capture_providers`, each with its `max_long_edge`.
    pub fn capture_providers(&self) -> impl Iterator<Item = (&str, u32)> {
        self.capture_providers.iter().map(|provider| (&*provider.id.0, provider.max_long_edge))
    }

    /// The `extensions` and the `max_bytes` of its `drops`.
    pub fn drops(&self) -> Option<(&[String], Option<u64>)> {
        self.drops.as_ref().map(|drops| (&*drops.extensions, drops.max_bytes))
    }
}

fn only_the_default() -> Vec<Placement> {
    vec![Placement::default()]
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a title is a string, or a table of strings by locale")]
pub(crate) enum Title {
    Plain(String),
    ByLocale(BTreeMap<Locale, String>),
}

/// The part of the host's window that a workspace takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum Placement {
    ReplaceFiles,
    #[default]
    ReplaceEditor,
    ReplaceBoth,
}

impl Placement {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::ReplaceFiles => "replace_files",
            Self::ReplaceEditor => "replace_editor",
            Self::ReplaceBoth => "replace_both",
        }
    }
}

impl FromStr for Placement {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::deserialize(name.into_deserializer()).map_err(|_: serde::de::value::Error| {
            invalid_request("a placement is replace_files, replace_editor or replace_both")
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaptureProvider {
    pub id: Name,
    #[serde(default = "usual_edge", deserialize_with = "edge")]
    pub max_long_edge: u32,
}

/// The host decodes every capture, so its size has a ceiling.
const MAX_EDGE: u32 = 8192;

fn usual_edge() -> u32 {
    4096
}

fn edge<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let pixels = Some(u32::deserialize(deserializer)?).filter(|pixels| (1..=MAX_EDGE).contains(pixels));
    pixels.ok_or_else(|| serde::de::Error::custom(format_args!("`max_long_edge` is 1 to {MAX_EDGE} pixels")))
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Drops {
    #[serde(deserialize_with = "fields::each::<_, Extension>")]
    pub extensions: Vec<String>,
    pub max_bytes: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Skill {
    pub path: SkillPath,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct I18n {
    pub default: Locale,
    pub locales: Vec<LocaleSpec>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LocaleSpec {
    pub locale: Locale,
    pub ui_catalog: Option<PayloadPath>,
}
