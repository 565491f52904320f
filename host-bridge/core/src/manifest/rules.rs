//! The rules that hold between a manifest's keys.

use std::collections::BTreeSet;

use witcell_runtime::{Mode, Result};

use super::contributions::{I18n, Title};
use super::hosts::pattern_covers;
use super::{Manifest, Workspace};

const MAX_WORKERS: usize = 64;
const MAX_MOUNTS: usize = 16;
const MAX_SKILLS: usize = 8;

type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($problem:tt)*) => {
        if !$holds {
            return Err(format!($($problem)*));
        }
    };
}

pub(super) fn check(manifest: &Manifest) -> Verdict {
    permissions(manifest)?;
    workers(manifest)?;
    for (key, spec) in &manifest.config {
        require!(spec.default.iter().all(|value| spec.fits(value)), "config.{key}: the default is not of its type");
    }
    unique("workspace", manifest.workspaces.iter().map(|workspace| workspace.id.clone()))?;
    for each in &manifest.workspaces {
        workspace(manifest, each).map_err(|problem| format!("the workspace `{}` {problem}", each.id))?;
    }
    require!(manifest.skills.len() <= MAX_SKILLS, "a plugin has at most {MAX_SKILLS} skill files");
    unique("skill", manifest.skills.iter().map(|skill| skill.path.0.clone()))?;
    manifest.i18n.iter().try_for_each(i18n)
}

fn unique(what: &str, names: impl Iterator<Item = String>) -> Verdict {
    let mut seen = BTreeSet::new();
    for name in names {
        require!(seen.insert(name.to_lowercase()), "the {what} {name:?} is listed twice; keep one");
    }
    Ok(())
}

fn permissions(manifest: &Manifest) -> Verdict {
    let hosts = &manifest.permissions.hosts;
    require!(
        manifest.permissions.workspace_operations.len() <= 1000,
        "`workspace_operations` has at most 1,000 entries"
    );
    unique("permission", manifest.declared_permissions().cloned())?;
    for (name, secret) in &manifest.secrets {
        let is_covered =
            secret.origin.parse().is_ok_and(|url| hosts.iter().any(|pattern| pattern_covers(pattern, &url)));
        require!(is_covered, "secrets.{name}: {} is not among the `hosts` of [permissions]", secret.origin);
    }
    Ok(())
}

fn workers(manifest: &Manifest) -> Verdict {
    require!(manifest.workers.len() <= MAX_WORKERS, "a plugin has at most {MAX_WORKERS} workers");
    unique(
        "provided service",
        manifest.workers.values().flat_map(|worker| worker.provides.keys().map(|id| id.0.clone())),
    )?;
    for (id, worker) in &manifest.workers {
        require!(
            worker.mode() != Mode::Resident || worker.instances.is_none_or(|count| count.get() == 1),
            "workers.{id}: a resident worker has one instance; for more, set mode = \"pooled\""
        );
        require!(worker.mounts.len() <= MAX_MOUNTS, "workers.{id}: a worker has at most {MAX_MOUNTS} mounts");
        for service in &worker.requires {
            require!(
                manifest.provider_of(service).is_none(),
                "workers.{id} requires {service}, which this plugin provides itself and can call without asking"
            );
        }
    }
    Ok(())
}

fn workspace(manifest: &Manifest, workspace: &Workspace) -> Verdict {
    if let Some(worker) = &workspace.worker {
        require!(manifest.workers.contains_key(&worker.0), "names the worker `{}`, which is not declared", worker.0);
    }
    require!(!workspace.allowed_placements.is_empty(), "allows no placement");
    require!(workspace.drops.iter().all(|drops| !drops.extensions.is_empty()), "takes drops of no extension");
    require!(
        !matches!(&workspace.title, Some(Title::ByLocale(titles)) if titles.is_empty()),
        "has an empty table of titles"
    );
    unique("capture provider", workspace.capture_providers.iter().map(|provider| provider.id.0.clone()))
        .map_err(|problem| format!("is wrong: {problem}"))
}

fn i18n(i18n: &I18n) -> Verdict {
    unique("locale", i18n.locales.iter().map(|spec| spec.locale.0.clone()))?;
    require!(
        i18n.locales.iter().any(|spec| spec.locale.0.eq_ignore_ascii_case(&i18n.default.0)),
        "the default locale {:?} is not among the `locales`",
        i18n.default.0
    );
    for spec in &i18n.locales {
        let place = format!("payload/i18n/{}.json", spec.locale.0);
        require!(
            spec.ui_catalog.iter().all(|path| path.0.eq_ignore_ascii_case(&place)),
            "the catalog of {:?} must be {place}",
            spec.locale.0
        );
    }
    Ok(())
}
