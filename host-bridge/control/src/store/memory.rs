//! A store that lasts as long as its host.

use std::collections::{BTreeMap, HashMap, VecDeque};

use parking_lot::Mutex;
use witcell_core::Result;

use super::{
    AccountChange, AccountRow, Batch, CallFilter, CallRow, ControlStore, LogKey, ScheduleKey, TokenRow, Usage,
};

/// A [`ControlStore`] in memory.
#[derive(Default)]
pub struct MemoryControl(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    marks: HashMap<&'static str, String>,
    accounts: BTreeMap<String, AccountRow>,
    tokens: Vec<TokenRow>,
    /// The number of each one's last batch.
    writers: HashMap<String, i64>,
    usage: BTreeMap<[String; 3], Usage>,
    logs: BTreeMap<LogKey, VecDeque<CallRow>>,
    /// When the latest run was due, and until when it holds the schedule.
    runs: HashMap<ScheduleKey, (i64, i64)>,
}

impl Contents {
    /// Those that have not expired, the latest first.
    fn calls(&self, tenant: &str, now: i64) -> Vec<(&LogKey, &CallRow)> {
        let logs = self.logs.iter().filter(|(key, _)| key.tenant == tenant);
        let mut calls = Vec::from_iter(logs.flat_map(|(key, calls)| calls.iter().rev().map(move |call| (key, call))));
        calls.retain(|(_, call)| call.expires > now);
        calls.sort_by_key(|(_, call)| -call.time);
        calls
    }
}

#[async_trait::async_trait]
impl ControlStore for MemoryControl {
    async fn mark(&self, name: &'static str) -> Result<Option<String>> {
        Ok(self.0.lock().marks.get(name).cloned())
    }

    async fn set_mark(&self, name: &'static str, value: String) -> Result<()> {
        self.0.lock().marks.insert(name, value);
        Ok(())
    }

    async fn accounts(&self) -> Result<Vec<AccountRow>> {
        Ok(self.0.lock().accounts.values().cloned().collect())
    }

    async fn change_account(&self, tenant: &str, change: AccountChange, mark: (&'static str, String)) -> Result<()> {
        let Contents { accounts, marks, .. } = &mut *self.0.lock();
        let account =
            accounts.entry(tenant.into()).or_insert(AccountRow { tenant: tenant.into(), plan: None, is_enabled: true });
        match change {
            AccountChange::Plan(plan) => account.plan = plan,
            AccountChange::Enabled(is_enabled) => account.is_enabled = is_enabled,
        }
        marks.extend([mark]);
        Ok(())
    }

    async fn tenants(&self) -> Result<Vec<String>> {
        let contents = self.0.lock();
        Ok(contents.accounts.keys().chain(contents.tokens.iter().flat_map(|token| &token.tenant)).cloned().collect())
    }

    async fn add_token(&self, token: TokenRow) -> Result<()> {
        self.0.lock().tokens.push(token);
        Ok(())
    }

    async fn tokens(&self, hash: Option<String>) -> Result<Vec<TokenRow>> {
        Ok(self
            .0
            .lock()
            .tokens
            .iter()
            .filter(|it| hash.as_ref().is_none_or(|hash| *hash == it.hash))
            .cloned()
            .collect())
    }

    async fn delete_token(&self, id: &str) -> Result<bool> {
        Ok(self.0.lock().tokens.extract_if(.., |token| token.id == id).count() > 0)
    }

    async fn write_batch(&self, batch: &Batch) -> Result<()> {
        let mut contents = self.0.lock();
        if contents.writers.insert(batch.writer.clone(), batch.number) == Some(batch.number) {
            return Ok(());
        }
        for more in &batch.usage {
            let key = [&more.tenant, &more.day, &more.plugin_id].map(String::clone);
            contents.usage.entry(key).and_modify(|usage| usage.add(more)).or_insert_with(|| more.clone());
        }
        for (key, calls, max_bytes) in &batch.logs {
            let log = contents.logs.entry(key.clone()).or_default();
            log.extend(calls.iter().cloned());
            let mut bytes: u64 = log.iter().map(CallRow::size).sum();
            while bytes > *max_bytes {
                bytes -= log.pop_front().map_or(bytes, |call| call.size());
            }
        }
        Ok(())
    }

    async fn usage(&self, tenant: Option<&str>, since: String) -> Result<Vec<Usage>> {
        let is_wanted = |usage: &&Usage| tenant.is_none_or(|tenant| tenant == usage.tenant) && usage.day >= since;
        Ok(self.0.lock().usage.values().filter(is_wanted).cloned().collect())
    }

    async fn calls(&self, tenant: &str, filter: CallFilter) -> Result<Vec<String>> {
        let (contents, mut bytes) = (self.0.lock(), 0);
        let wanted = contents.calls(tenant, filter.now).into_iter().filter(|(key, call)| {
            filter.plugin.as_ref().is_none_or(|plugin| *plugin == key.plugin)
                && filter.request_id.as_ref().is_none_or(|id| *id == call.request_id)
                && (key.has_failures || !filter.only_failures)
                && filter.times.contains(&call.time)
        });
        let entries = wanted.take(filter.limit as usize).map(|(_, call)| call.entry.clone());
        let fits = |entry: &String| {
            let before = bytes;
            bytes += entry.len() as u64;
            before < filter.max_bytes
        };
        Ok(entries.take_while(fits).collect())
    }

    async fn recording(&self, tenant: &str, request_id: &str, now: i64) -> Result<Option<(String, String)>> {
        let contents = self.0.lock();
        let mut calls = contents.calls(tenant, now).into_iter().filter(|(_, call)| call.request_id == request_id);
        Ok(calls.find_map(|(_, call)| Some((call.entry.clone(), call.recording.clone()?))))
    }

    async fn delete_calls(&self, tenant: &str, owner: &str) -> Result<()> {
        self.0.lock().logs.retain(|key, _| key.tenant != tenant || key.owner != owner);
        Ok(())
    }

    async fn delete_expired(&self, now: i64) -> Result<()> {
        self.0.lock().logs.retain(|_, calls| {
            calls.retain(|call| call.expires > now);
            !calls.is_empty()
        });
        Ok(())
    }

    async fn claim_run(&self, schedule: &ScheduleKey, due: i64, now: i64, until: i64) -> Result<bool> {
        let mut contents = self.0.lock();
        let run = contents.runs.entry(schedule.clone()).or_default();
        let is_free = run.0 < due && run.1 <= now;
        if is_free {
            *run = (due, until);
        }
        Ok(is_free)
    }

    async fn release_run(&self, schedule: &ScheduleKey, due: i64) -> Result<()> {
        if let Some(run) = self.0.lock().runs.get_mut(schedule).filter(|run| run.0 == due) {
            run.1 = 0;
        }
        Ok(())
    }
}
