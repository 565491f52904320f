//! `plugin.toml`. `docs/manifest.md` describes every key.

mod contributions;
mod diagnose;
mod fields;
mod hosts;
mod limits;
mod rules;
mod schedule;
mod settings;
mod worker;

use std::collections::BTreeMap;

pub(crate) use contributions::Title;
pub use contributions::{Placement, Workspace};
pub use hosts::{host_pattern, pattern_covers};
pub(crate) use limits::Asked;
pub use limits::AskedLimits;
pub use schedule::ScheduleSpec;
use serde::{Deserialize, Serialize};
pub use settings::SecretSpec;
use witcell_runtime::{Error, Result};
pub use worker::WorkerSpec;

use self::contributions::{Contributions, I18n, Skill};
use self::fields::Name;
use self::settings::ConfigSpec;
use crate::error::invalid_package;
use crate::ids::PluginId;

pub(crate) const FILE: &str = "plugin.toml";
pub(crate) const MAX_SIZE: u64 = 256 << 10;
const API: i64 = 1;

/// What a plugin says about itself.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Manifest {
    /// Such as `com.example.notes`.
    pub id: String,
    /// A semantic version.
    pub version: String,
    /// The name for people. It defaults to the id.
    pub name: String,
    /// What it asks to be allowed.
    pub permissions: Permissions,
    /// What its installer may give it beyond what it names.
    pub installer: Installer,
    /// The credentials that the host adds to its requests, by name.
    pub secrets: BTreeMap<String, SecretSpec>,
    /// Whether its requests get redirects as responses. If not, the host follows them.
    pub sees_redirects: bool,
    /// Its workers, by id.
    pub workers: BTreeMap<String, WorkerSpec>,
    /// The calls that it asks to have made at certain times, by name.
    pub schedules: BTreeMap<String, ScheduleSpec>,
    /// The workspaces that a session can open.
    pub workspaces: Vec<Workspace>,
    pub(crate) config: BTreeMap<String, ConfigSpec>,
    pub(crate) skills: Vec<Skill>,
    pub(crate) i18n: Option<I18n>,
    /// The file that it was read from.
    pub(crate) text: String,
}

/// The file as serde reads it, apart so that `Deserialize` is no part of the public API.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    id: fields::Id,
    #[serde(deserialize_with = "fields::version")]
    version: String,
    name: Option<String>,
    #[serde(rename = "api")]
    _api: Option<i64>,
    #[serde(default)]
    permissions: Permissions,
    #[serde(default)]
    installer: Installer,
    #[serde(default)]
    config: BTreeMap<Name, ConfigSpec>,
    #[serde(default)]
    secrets: BTreeMap<Name, SecretSpec>,
    #[serde(default)]
    network: Network,
    #[serde(default)]
    workers: BTreeMap<Name, WorkerSpec>,
    #[serde(default)]
    schedules: BTreeMap<Name, ScheduleSpec>,
    #[serde(default)]
    contributions: Contributions,
    i18n: Option<I18n>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Network {
    follow_redirects: Option<bool>,
}

/// The permissions that a plugin declares.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Permissions {
    /// Those that it cannot work without.
    pub required: Vec<String>,
    /// Those that it can do without.
    pub optional: Vec<String>,
    /// Where `net.fetch` may go, in lower case and ASCII.
    #[serde(deserialize_with = "fields::each::<_, hosts::Pattern>")]
    pub hosts: Vec<String>,
    /// The operations of the workspace API that it would call.
    pub workspace_operations: Vec<String>,
}

/// `[installer]`. A bare component, which names nothing, has both.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Installer {
    /// Whether any `host:PATTERN` can be granted.
    pub hosts: bool,
    /// Whether any key of the config can be set.
    pub config: bool,
}

impl Manifest {
    /// Whether a permission is among its `required` or its `optional` ones.
    pub fn declares(&self, permission: &str) -> bool {
        self.declared_permissions().any(|name| name == permission)
    }

    /// The paths of its `[[contributions.skills]]`.
    pub fn skill_files(&self) -> impl Iterator<Item = &str> {
        self.skills.iter().map(|skill| &*skill.path.0)
    }

    pub(crate) fn has_pages(&self) -> bool {
        self.workspaces.iter().any(|workspace| workspace.entry.is_some())
    }

    /// Whether a worker has mounted a folder with this file in it.
    pub(crate) fn mounts(&self, file: &str) -> bool {
        let mut folders = self.workers.values().flat_map(|worker| worker.mounts.values());
        folders.any(|folder| file.strip_prefix(&folder.0).is_some_and(|rest| rest.starts_with('/')))
    }

    pub(crate) fn plugin_id(&self) -> PluginId {
        PluginId::parse(&self.id).expect("a manifest that was read has a valid id")
    }

    /// The locales of its `[i18n]`.
    pub fn locales(&self) -> impl Iterator<Item = &str> {
        self.i18n.iter().flat_map(|i18n| &i18n.locales).map(|spec| spec.locale.0.as_str())
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > MAX_SIZE {
            return Err(invalid(format!("it has {} bytes, and the limit is {MAX_SIZE}", bytes.len())));
        }
        let text = str::from_utf8(bytes).map_err(|cause| invalid(format!("save it as UTF-8 ({cause})")))?;
        // First, so that a newer manifest is called that, and not one with unknown keys.
        #[derive(Deserialize)]
        struct Api {
            api: Option<i64>,
        }
        if let Api { api: Some(api) } = diagnose::parse(text)?
            && api != API
        {
            return Err(invalid(format!("it is written for api = {api}, and this Witcell knows only api = {API}")));
        }
        let file: File = diagnose::parse(text)?;
        let manifest = Self {
            name: file.name.unwrap_or_else(|| file.id.0.clone()),
            id: file.id.0,
            version: file.version,
            permissions: file.permissions,
            installer: file.installer,
            config: by_name(file.config),
            secrets: by_name(file.secrets),
            sees_redirects: file.network.follow_redirects == Some(false),
            workers: by_name(file.workers),
            schedules: by_name(file.schedules),
            workspaces: file.contributions.workspaces,
            skills: file.contributions.skills,
            i18n: file.i18n,
            text: text.into(),
        };
        rules::check(&manifest).map_err(invalid)?;
        Ok(manifest)
    }

    pub(crate) fn declared_permissions(&self) -> impl Iterator<Item = &String> {
        self.permissions.required.iter().chain(&self.permissions.optional)
    }

    /// The worker that provides a service, and the interface that it exposes.
    pub(crate) fn provider_of(&self, service: &str) -> Option<(&str, &str)> {
        self.workers.iter().find_map(|(id, worker)| Some((id.as_str(), worker.provides.get(service)?.as_str())))
    }
}

fn by_name<T>(table: BTreeMap<Name, T>) -> BTreeMap<String, T> {
    table.into_iter().map(|(name, value)| (name.0, value)).collect()
}

pub(crate) fn invalid(problem: impl Into<String>) -> Error {
    invalid_package(problem).about(FILE)
}
