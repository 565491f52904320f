//! `plugin.toml`. `docs/manifest.md` describes every key.

mod diagnose;
mod fields;
mod limits;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::Path;

pub(crate) use limits::Asked;
use serde::{Deserialize, Serialize};
use witcell_runtime::Mode;

use self::fields::Name;
use crate::package::Package;
use crate::{Error, ErrorCode, Result, grants};

pub(crate) const FILE: &str = "plugin.toml";
const API: i64 = 1;
const MAX_WORKERS: usize = 64;

/// What a plugin says about itself.
#[derive(Debug)]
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
    /// Its workers, by id.
    pub workers: BTreeMap<String, WorkerSpec>,
}

/// The file as serde reads it, apart so that `Deserialize` is no part of the public API.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(deserialize_with = "fields::plugin_id")]
    id: String,
    #[serde(deserialize_with = "fields::version")]
    version: String,
    name: Option<String>,
    #[serde(rename = "api")]
    _api: Option<i64>,
    #[serde(default)]
    permissions: Permissions,
    #[serde(default)]
    workers: BTreeMap<Name, WorkerSpec>,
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
}

/// One `[workers.ID]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WorkerSpec {
    /// The component's path in the plugin, under `payload/`.
    #[serde(deserialize_with = "fields::payload_path")]
    pub component: String,
    /// The folder that `witcell build` compiles, relative to the plugin.
    pub source: Option<String>,
    #[serde(default)]
    mode: ModeName,
    pub(crate) instances: Option<NonZeroU32>,
    #[serde(default)]
    pub(crate) limits: Asked,
    #[serde(default)]
    pub(crate) policies: BTreeMap<Name, Asked>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum ModeName {
    #[default]
    Resident,
    Pooled,
    Fresh,
}

impl Manifest {
    /// Reads the manifest of a plugin folder, without loading its workers.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self> {
        Package::open(folder.as_ref())?.manifest()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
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
        let File { id, version, name, permissions, workers, .. } = diagnose::parse(text)?;
        let workers = workers.into_iter().map(|(id, worker)| (id.0, worker)).collect();
        let manifest = Self { name: name.unwrap_or_else(|| id.clone()), id, version, permissions, workers };
        manifest.check().map_err(invalid)?;
        Ok(manifest)
    }

    /// The stand-in for a component that comes without a plugin around it.
    pub(crate) fn for_component(name: String) -> Self {
        let workers = [("main".into(), WorkerSpec::default())].into();
        Self { id: name.clone(), version: "0.0.0".into(), name, permissions: Permissions::default(), workers }
    }

    fn check(&self) -> Result<(), String> {
        let Permissions { required, optional } = &self.permissions;
        let required: BTreeSet<_> = required.iter().collect();
        if let Some(both) = optional.iter().find(|permission| required.contains(permission)) {
            return Err(format!("the permission {both:?} is both required and optional; keep one"));
        }
        if self.workers.len() > MAX_WORKERS {
            return Err(format!("a plugin has at most {MAX_WORKERS} workers"));
        }
        for (id, worker) in &self.workers {
            if worker.mode == ModeName::Resident && worker.instances.is_some_and(|count| count.get() > 1) {
                return Err(format!(
                    "workers.{id}: a resident worker has one instance; for more, set mode = \"pooled\""
                ));
            }
        }
        Ok(())
    }

    pub(crate) fn declared_permissions(&self) -> impl Iterator<Item = &String> {
        self.permissions.required.iter().chain(&self.permissions.optional)
    }

    /// Everything that can be granted to the plugin.
    pub(crate) fn declared(&self) -> BTreeSet<String> {
        let policies = self.workers.values().flat_map(|worker| worker.policies.keys());
        self.declared_permissions()
            .cloned()
            .chain(policies.map(|name| format!("{}{}", grants::POLICY, name.0)))
            .collect()
    }
}

impl WorkerSpec {
    pub(crate) fn mode(&self) -> Mode {
        let instances = self.instances.unwrap_or(const { NonZeroU32::new(8).unwrap() });
        match self.mode {
            ModeName::Resident => Mode::Resident,
            ModeName::Pooled => Mode::Pooled(instances),
            ModeName::Fresh => Mode::Fresh(instances),
        }
    }
}

pub(crate) fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::PackageInvalid, problem).about(FILE)
}
