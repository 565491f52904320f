//! A tenant's budget of fuel, and refusing its calls when that is spent.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use jiff::civil::Date;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use witcell_core::ids::TenantId;
use witcell_core::{Error, ErrorCode, Result, Tenant};

use super::control::Control;
use super::entry::{CallLog, Sampler};
use crate::time;

/// A part of a plan: the fuel that a tenant's calls and starts may take in each period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the meaning")]
pub struct Budget {
    pub fuel: u64,
    pub per: Period,
}

/// A day or a month of the calendar, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the meaning")]
pub enum Period {
    Day,
    Month,
}

/// A tenant's budget, and how much of it is spent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BudgetState {
    /// The fuel of each period.
    pub fuel: u64,
    /// That period.
    pub per: Period,
    /// The fuel of this one's calls and starts so far.
    pub spent: u64,
    /// When the next one begins, in RFC 3339.
    pub renews: String,
}

impl Period {
    /// The first day of the one that `day` is in, and that of the next.
    fn around(self, day: Date) -> (Date, Date) {
        let (first, last) = if self == Self::Day { (day, day) } else { (day.first_of_month(), day.last_of_month()) };
        (first, last.tomorrow().unwrap_or(last))
    }
}

impl Budget {
    pub(crate) fn state(self, day: Date, spent: u64) -> BudgetState {
        BudgetState { fuel: self.fuel, per: self.per, spent, renews: format!("{}T00:00:00Z", self.per.around(day).1) }
    }
}

/// What this host needs to know of a tenant at each call.
#[derive(Default)]
pub(crate) struct Standing {
    has_budget: AtomicBool,
    /// All the fuel that it has spent here under a budget.
    counted: AtomicU64,
    /// The count at which the budget is spent.
    threshold: AtomicU64,
    /// Also held while its calls are refused or let in.
    reading: Mutex<Option<Reading>>,
    pub sampler: Sampler,
}

/// What the store has last said of a tenant's spending.
#[derive(Clone, Copy)]
struct Reading {
    budget: Budget,
    day: Date,
    /// The part of the count that it included.
    counted: u64,
    at: Instant,
}

impl Standing {
    #[inline]
    pub fn spend(&self, fuel: u64, tenant: impl FnOnce() -> Tenant) {
        if self.has_budget.load(Relaxed) && self.counted.fetch_add(fuel, Relaxed) + fuel >= self.threshold.load(Relaxed)
        {
            self.follow_plan(&tenant());
        }
    }

    /// Refuses the tenant's calls or lets them in, by its account and its plan as they are now.
    pub fn follow_plan(&self, tenant: &Tenant) {
        let mut reading = self.reading.lock();
        let budget = tenant.plan_part::<Budget>();
        // A new budget holds from its first reading.
        if reading.take_if(|reading| Some(reading.budget) != budget).is_some() || reading.is_none() {
            self.threshold.store(u64::MAX, Relaxed);
        }
        self.has_budget.store(budget.is_some(), Relaxed);
        self.sampler.set_share(tenant.plan_part::<CallLog>().unwrap_or_default().share);
        let spent = reading.filter(|_| self.counted() >= self.threshold.load(Relaxed));
        let bar = Control::of(&tenant.host).directory.read().bar(&tenant.id);
        tenant.refuse_calls(bar.or_else(|| spent.map(|reading| exhausted(reading.budget, reading.day))));
    }

    pub fn counted(&self) -> u64 {
        self.counted.load(Relaxed)
    }

    /// For a tenant with a budget: when its spending was last read, or `None` if that reading will not do any more.
    pub fn read_at(&self, today: Date) -> Option<Option<Instant>> {
        let is_good = |reading: &Reading| reading.day == today && reading.counted == self.counted();
        self.has_budget.load(Relaxed).then(|| self.reading.lock().filter(is_good).map(|reading| reading.at))
    }

    pub fn is_unread(&self) -> bool {
        self.has_budget.load(Relaxed) && self.reading.lock().is_none()
    }
}

fn exhausted(budget: Budget, day: Date) -> Error {
    let BudgetState { fuel, per, renews, .. } = budget.state(day, 0);
    let period = if per == Period::Day { "day" } else { "month" };
    let message = format!("the tenant has spent its {fuel} fuel for this {period}; its budget renews at {renews}");
    Error::new(ErrorCode::BudgetExhausted, message).with_details(json!({ "fuel": fuel, "per": per, "renews": renews }))
}

impl Control {
    pub(crate) fn standing(&self, tenant: &TenantId) -> Arc<Standing> {
        self.standings.lock().entry(tenant.clone()).or_default().clone()
    }

    pub(crate) async fn spent(&self, tenant: &str, budget: Budget, day: Date) -> Result<u64> {
        let rows = self.store.usage(Some(tenant), budget.per.around(day).0.to_string()).await?;
        Ok(rows.iter().map(|usage| usage.fuel + usage.start_fuel).sum())
    }

    /// Reads what all hosts have spent of a tenant's budget. The store must have the first `counted` of this one's fuel.
    pub(crate) async fn read_spending(&self, tenant: &Tenant, counted: u64) -> Result<()> {
        let Some(budget) = tenant.plan_part::<Budget>() else { return Ok(()) };
        let (day, standing) = (time::day(time::now()), self.standing(&tenant.id));
        let left = budget.fuel.saturating_sub(self.spent(&tenant.id, budget, day).await?);
        let mut reading = standing.reading.lock();
        *reading = Some(Reading { budget, day, counted, at: Instant::now() });
        standing.threshold.store(counted.saturating_add(left), Relaxed);
        drop(reading);
        standing.follow_plan(tenant);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_renews_with_the_calendar() {
        for (per, day, first, renews) in [
            (Period::Day, "2028-02-28", "2028-02-28", "2028-02-29T00:00:00Z"),
            (Period::Month, "2028-02-29", "2028-02-01", "2028-03-01T00:00:00Z"),
            (Period::Month, "2026-12-01", "2026-12-01", "2027-01-01T00:00:00Z"),
        ] {
            let day = day.parse().unwrap();
            assert_eq!(
                (&*per.around(day).0.to_string(), &*Budget { fuel: 1, per }.state(day, 0).renews),
                (first, renews)
            );
        }
    }
}
