//! `[workers.ID]`.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;
use witcell_runtime::{Mode, Recycle};

use super::Asked;
use super::fields::{self, Id, MountPoint, Name, PayloadFolder, PayloadPath};
use super::limits::WorkerLimits;

/// One `[workers.ID]` table.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WorkerSpec {
    /// The component's path in the plugin, under `payload/`.
    #[serde(deserialize_with = "fields::one::<_, PayloadPath>")]
    pub component: String,
    /// The folder that `witcell build` compiles, relative to the plugin.
    pub source: Option<String>,
    #[serde(default)]
    mode: ModeName,
    pub(crate) instances: Option<NonZeroU32>,
    #[serde(default)]
    recycle: Recycling,
    #[serde(default)]
    pub(crate) limits: WorkerLimits,
    #[serde(default)]
    pub(crate) policies: BTreeMap<Name, Asked>,
    #[serde(default)]
    pub(crate) mounts: BTreeMap<MountPoint, PayloadFolder>,
    /// The interface that each service exposes.
    #[serde(default)]
    pub(crate) provides: BTreeMap<Id, String>,
    #[serde(default, deserialize_with = "fields::each::<_, Id>")]
    pub(crate) requires: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ModeName {
    #[default]
    Resident,
    Pooled,
    Fresh,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table like { calls = 5000, memory = \"128MiB\" }")]
struct Recycling {
    calls: Option<NonZeroU64>,
    #[serde(deserialize_with = "super::limits::size")]
    memory: Option<u64>,
}

impl WorkerSpec {
    pub(crate) fn fresh() -> Self {
        Self { mode: ModeName::Fresh, ..Self::default() }
    }

    pub(crate) fn recycle(&self) -> Recycle {
        Recycle { calls: self.recycle.calls.map(NonZeroU64::get), memory: self.recycle.memory }
    }

    pub(crate) fn mode(&self) -> Mode {
        let instances = self.instances.unwrap_or(const { NonZeroU32::new(8).unwrap() });
        match self.mode {
            ModeName::Resident => Mode::Resident,
            ModeName::Pooled => Mode::Pooled(instances),
            ModeName::Fresh => Mode::Fresh(instances),
        }
    }
}
