//! A worker's limits: what its manifest asks for, under its tenant's plan.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use witcell_runtime::Limits;

use crate::manifest::{Asked, WorkerSpec};
use crate::state::plan::Plan;

pub(crate) struct WorkerLimits {
    asked: Asked,
    pub policies: BTreeMap<String, Asked>,
    /// The host's, in place of whatever a manifest says.
    overrides: Asked,
    /// The fuel, nanoseconds and memory of a call that names no policy. Each call reads them, so they have no lock.
    settled: [AtomicU64; 3],
}

impl WorkerLimits {
    pub fn new(spec: &WorkerSpec, overrides: Asked) -> Self {
        let policies = spec.policies.iter().map(|(name, asked)| (name.0.clone(), *asked)).collect();
        Self { asked: spec.limits.of_calls(), policies, overrides, settled: Default::default() }
    }

    /// Says what the manifest asks for beyond the plan's ceilings, if anything.
    pub fn check(&self, plan: &Plan) -> Result<(), String> {
        let (usual, ceilings) = (self.wanted(plan), self.overrides.over(plan.ceilings));
        within(usual, ceilings)?;
        self.policies.values().try_for_each(|asked| within(self.overrides.over(asked.over(usual)), ceilings))
    }

    pub fn settle(&self, plan: &Plan) {
        let Limits { fuel, timeout, memory, .. } = self.capped(self.wanted(plan), plan);
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        self.settled.iter().zip([fuel, nanoseconds, memory]).for_each(|(cell, value)| cell.store(value, Relaxed));
    }

    #[inline]
    pub fn usual(&self) -> Limits {
        let [fuel, nanoseconds, memory] = self.settled.each_ref().map(|cell| cell.load(Relaxed));
        Limits::new(
            fuel,
            if nanoseconds == u64::MAX { Duration::MAX } else { Duration::from_nanos(nanoseconds) },
            memory,
        )
    }

    pub fn of_policy(&self, name: &str, plan: &Plan) -> Option<Limits> {
        Some(self.capped(self.overrides.over(self.policies.get(name)?.over(self.usual())), plan))
    }

    fn wanted(&self, plan: &Plan) -> Limits {
        self.overrides.over(self.asked.over(Asked::from(plan.limits).under(plan.ceilings)))
    }

    fn capped(&self, limits: Limits, plan: &Plan) -> Limits {
        Asked::from(limits).under(self.overrides.over(plan.ceilings))
    }
}

fn within(limits: Limits, ceilings: Limits) -> Result<(), String> {
    let (asked, ceiling) = if limits.fuel > ceilings.fuel {
        (format!("{} units of fuel", limits.fuel), ceilings.fuel.to_string())
    } else if limits.timeout > ceilings.timeout {
        (format!("a time-out of {:?}", limits.timeout), format!("{:?}", ceilings.timeout))
    } else if limits.memory > ceilings.memory {
        (format!("{} bytes of memory", limits.memory), ceilings.memory.to_string())
    } else {
        return Ok(());
    };
    Err(format!("asks for {asked}, and this host allows at most {ceiling}"))
}
