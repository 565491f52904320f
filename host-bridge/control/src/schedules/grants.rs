//! A schedule as something that a manifest asks for.

use witcell_core::{Ask, Grant, GrantRules, Manifest, PluginState, Result, ScheduleSpec, invalid_package};

use super::timing::Timing;
use crate::state::control::Control;
use crate::time;

const KIND: &str = "schedule";
const MAX_SCHEDULES: usize = 16;

pub(super) fn grant(name: &str) -> Grant {
    Grant::scoped(KIND, name)
}

fn name_of(grant: &Grant) -> Option<&str> {
    grant.strip_prefix(KIND)?.strip_prefix(':')
}

impl GrantRules for Control {
    fn asks(&self, manifest: &Manifest) -> Vec<Ask> {
        let ask = |(name, spec): (&String, &ScheduleSpec)| {
            let when = match (spec.every, &spec.cron) {
                (Some(interval), _) => format!("every {}", humantime::format_duration(interval)),
                (None, line) => format!("at {:?} in UTC", line.as_deref().unwrap_or_default()),
            };
            Ask::new(grant(name), format!("have {:?} called {when}", spec.operation))
        };
        manifest.schedules.iter().map(ask).collect()
    }

    /// Other times can cost much more.
    fn carries_over(&self, old: &Manifest, new: &Manifest, grant: &Grant) -> bool {
        let times =
            |manifest: &Manifest, name| manifest.schedules.get(name).map(|spec| (spec.every, spec.cron.clone()));
        name_of(grant).is_none_or(|name| times(old, name) == times(new, name))
    }

    fn is_held_by_calls(&self, grant: &Grant) -> bool {
        name_of(grant).is_none()
    }
}

/// Refuses a plugin with a schedule that could never run.
pub(crate) fn check(plugin: &PluginState) -> Result<()> {
    if plugin.manifest.schedules.len() > MAX_SCHEDULES {
        return Err(invalid_package(format!("plugin.toml: a plugin has at most {MAX_SCHEDULES} schedules")));
    }
    plugin.manifest.schedules.iter().try_for_each(|(name, spec)| {
        check_one(plugin, spec).map_err(|problem| invalid_package(format!("plugin.toml: schedules.{name} {problem}")))
    })
}

fn check_one(plugin: &PluginState, spec: &ScheduleSpec) -> Result<(), String> {
    Timing::of(spec)?.after(time::now(), &Default::default()).ok_or("has a `cron` whose time never comes")?;
    let cannot_call = |error: witcell_core::Error| format!("cannot be called: {}", error.message());
    let worker = plugin.worker(spec.worker.as_deref(), &spec.operation).map_err(cannot_call)?;
    let operation = worker.operations().iter().find(|it| [it.name(), it.wit_name()].contains(&&*spec.operation));
    let unknown =
        || format!("names \"{:.120}\", which is no operation of the worker `{}`", spec.operation, worker.id());
    operation.ok_or_else(unknown)?.input(&spec.input).map(drop).map_err(cannot_call)
}
