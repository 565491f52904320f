//! Workspaces and activity that last as long as their host.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use witcell_core::Result;
use witcell_core::ids::TenantId;
use witcell_core::store::Revision;

use super::{Activity, ActivityStore, Edit, Filter, Group, GroupBy, Hit, Page, StoredRecord, WorkspaceStore, stems};

/// A [`WorkspaceStore`] in memory.
#[derive(Default)]
pub struct MemoryWorkspace(Mutex<HashMap<TenantId, Contents>>);

#[derive(Default)]
struct Contents {
    settings: HashMap<&'static str, String>,
    revision: Revision,
    records: Vec<StoredRecord>,
    passages: Vec<Passage>,
}

struct Passage {
    base: String,
    file: String,
    position: i64,
    text: String,
    stems: Vec<String>,
}

impl MemoryWorkspace {
    fn with<T>(&self, tenant: &TenantId, work: impl FnOnce(&mut Contents) -> T) -> Result<T> {
        Ok(work(self.0.lock().entry(tenant.clone()).or_default()))
    }
}

impl Contents {
    fn apply(&mut self, edit: Edit) {
        self.revision += 1;
        for (kind, id, record) in edit.records {
            match (self.records.iter().position(|stored| stored.0 == kind && stored.1 == id), record) {
                (Some(position), Some(record)) => self.records[position].2 = record,
                (None, Some(record)) => self.records.push((kind, id, record)),
                (position, None) => {
                    position.map(|position| self.records.remove(position));
                    self.passages.retain(|passage| passage.file != id);
                }
            }
        }
        if let Some(document) = edit.document {
            for ((text, terms), position) in document.passages.into_iter().zip(0..) {
                let stems = stems::of_passage(&terms).split_whitespace().map(String::from).collect();
                self.passages.push(Passage {
                    base: document.base.clone(),
                    file: document.file.clone(),
                    position,
                    text,
                    stems,
                });
            }
        }
    }

    /// BM25 with the constants of SQLite's FTS5, over all of the tenant's passages.
    fn search(&self, base: &str, wanted: &[String]) -> Vec<Hit> {
        let count = self.passages.len() as f64;
        let usual_length = self.passages.iter().map(|passage| passage.stems.len() as f64).sum::<f64>() / count;
        let weights = Vec::from_iter(wanted.iter().map(|stem| {
            let spread = self.passages.iter().filter(|passage| passage.stems.contains(stem)).count() as f64;
            ((count - spread + 0.5) / (spread + 0.5)).ln().max(1e-6)
        }));
        let hits = self.passages.iter().filter(|passage| passage.base == base).map(
            |Passage { file, position, text, stems, .. }| {
                let scores = wanted.iter().zip(&weights).map(|(stem, weight)| {
                    let here = stems.iter().filter(|own| *own == stem).count() as f64;
                    weight * here * 2.2 / (here + 1.2 * (0.25 + 0.75 * stems.len() as f64 / usual_length))
                });
                Hit { file: file.clone(), position: *position, text: text.clone(), score: scores.sum() }
            },
        );
        let mut hits = Vec::from_iter(hits.filter(|hit| hit.score > 0.0));
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits
    }
}

#[async_trait::async_trait]
impl WorkspaceStore for MemoryWorkspace {
    async fn setting(&self, tenant: &TenantId, name: &'static str) -> Result<Option<String>> {
        self.with(tenant, |contents| contents.settings.get(name).cloned())
    }

    async fn set_setting(&self, tenant: &TenantId, name: &'static str, value: Option<String>) -> Result<()> {
        self.with(tenant, |contents| {
            contents.settings.remove(name);
            contents.settings.extend(value.map(|value| (name, value)));
        })
    }

    async fn records(&self, tenant: &TenantId) -> Result<(Revision, Vec<StoredRecord>)> {
        self.with(tenant, |contents| (contents.revision, contents.records.clone()))
    }

    async fn record(&self, tenant: &TenantId, kind: &str, id: &str) -> Result<Option<String>> {
        self.with(tenant, |contents| {
            contents.records.iter().find(|stored| stored.0 == kind && stored.1 == id).map(|stored| stored.2.clone())
        })
    }

    async fn edit_records(&self, tenant: &TenantId, edit: Edit) -> Result<bool> {
        self.with(tenant, |contents| (contents.revision == edit.revision).then(|| contents.apply(edit)).is_some())
    }

    async fn search(&self, tenant: &TenantId, base: String, terms: Vec<String>, limit: usize) -> Result<Vec<Hit>> {
        self.with(tenant, |contents| contents.search(&base, &stems::of_query(&terms)).into_iter().take(limit).collect())
    }
}

/// An [`ActivityStore`] in memory.
#[derive(Default)]
pub struct MemoryActivity(Mutex<HashMap<TenantId, Log>>);

#[derive(Default)]
struct Log {
    rows: BTreeMap<i64, Activity>,
    /// The ids of the rows of each owner and class, oldest first.
    classes: HashMap<(String, String), std::collections::VecDeque<i64>>,
    calls: i64,
}

impl MemoryActivity {
    fn with<T>(&self, tenant: &TenantId, work: impl FnOnce(&mut Log) -> T) -> Result<T> {
        Ok(work(self.0.lock().entry(tenant.clone()).or_default()))
    }
}

fn passes(filter: &Filter, row: &Activity) -> bool {
    let is_among =
        |list: &Option<Vec<String>>, value: &str| list.as_ref().is_none_or(|list| list.iter().any(|it| it == value));
    filter.source.is_none_or(|source| source == row.source)
        && is_among(&filter.plugins, &row.plugin)
        && is_among(&filter.sessions, &row.session)
        && is_among(&filter.statuses, row.status())
        && (filter.run.is_none() || filter.run == row.run)
        && filter.after_id.is_none_or(|id| row.id > id)
        && filter.before_id.is_none_or(|id| row.id < id)
        && filter.since.is_none_or(|time| row.time >= time)
        && filter.until.is_none_or(|time| row.time <= time)
}

#[async_trait::async_trait]
impl ActivityStore for MemoryActivity {
    async fn log(&self, tenant: &TenantId, rows: Vec<Activity>, keep: u64) -> Result<i64> {
        self.with(tenant, |log| {
            let mut id = log.rows.last_key_value().map_or(0, |(id, _)| *id);
            for row in rows {
                id += 1;
                let class = log.classes.entry((row.owner.clone(), row.class.clone())).or_default();
                class.push_back(id);
                log.rows.insert(id, Activity { id, ..row });
                while class.len() as u64 > keep.max(1) {
                    class.pop_front().map(|oldest| log.rows.remove(&oldest));
                }
            }
            id
        })
    }

    async fn log_outcome(&self, tenant: &TenantId, row: Activity) -> Result<()> {
        self.with(tenant, |log| {
            if let Some(stored) = log.rows.get_mut(&row.id) {
                (stored.outcome, stored.details, stored.duration_us) = (row.outcome, row.details, row.duration_us);
            }
        })
    }

    async fn activity(&self, tenant: &TenantId, filter: Filter, page: Page) -> Result<(Vec<Activity>, i64)> {
        self.with(tenant, |log| {
            let mut rows = Vec::from_iter(log.rows.values().filter(|row| passes(&filter, row)));
            if !page.oldest_first {
                rows.reverse();
            }
            (rows.iter().skip(page.offset).take(page.limit).copied().cloned().collect(), rows.len() as i64)
        })
    }

    async fn activity_groups(&self, tenant: &TenantId, filter: Filter, by: GroupBy) -> Result<Vec<Group>> {
        self.with(tenant, |log| {
            let mut groups = HashMap::new();
            for row in log.rows.values().filter(|row| passes(&filter, row)) {
                let key = match by {
                    GroupBy::Plugin => Some(&row.plugin),
                    GroupBy::Session => Some(&row.session),
                    GroupBy::Run => row.run.as_ref(),
                };
                let Some(key) = key else { continue };
                let group = groups.entry(key).or_insert_with(|| Group {
                    key: key.clone(),
                    plugin: row.plugin.clone(),
                    last_id: 0,
                    first_time: row.time,
                    last_time: row.time,
                    calls: 0,
                    failures: 0,
                });
                group.plugin = row.plugin.clone().min(std::mem::take(&mut group.plugin));
                (group.last_id, group.first_time, group.last_time) =
                    (row.id, group.first_time.min(row.time), group.last_time.max(row.time));
                group.calls += 1;
                group.failures += i64::from(row.status() == "failed");
            }
            let mut groups = Vec::from_iter(groups.into_values());
            groups.sort_by_key(|group| -group.last_id);
            groups
        })
    }

    async fn count_calls(&self, tenant: &TenantId, more: u64) -> Result<()> {
        self.with(tenant, |log| log.calls += more as i64)
    }

    async fn calls(&self, tenant: &TenantId) -> Result<i64> {
        self.with(tenant, |log| log.calls)
    }
}
