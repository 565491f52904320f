//! Running the schedules of installed plugins. Every node tries each run, and the store gives it to one.

mod grants;
mod timing;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use witcell_core::ids::{PluginId, TenantId};
use witcell_core::store::Revision;
use witcell_core::{Call, Host, HostState, Result};

pub(crate) use self::grants::check;
use self::grants::grant;
use self::timing::Timing;
use crate::accounts::check_account;
use crate::state::control::Control;
use crate::store::ScheduleKey;
use crate::time;

const TICK: Duration = Duration::from_millis(250);
/// A run holds its schedule for this long past its deadline, since nodes' clocks may differ.
const MARGIN: Duration = Duration::from_secs(5);

struct Schedule {
    key: ScheduleKey,
    timing: Timing,
    next: Option<i64>,
}

/// The granted schedules of all enabled installations.
#[derive(Default)]
struct Timetable {
    plugins: HashMap<(String, String), Vec<Schedule>>,
    revision: Revision,
    reconnections: u64,
}

impl Timetable {
    /// A schedule that it has not known is due from `since` on.
    async fn catch_up(&mut self, host: &Arc<HostState>, since: i64) -> Result<()> {
        let reconnections = host.store().cluster().map_or(0, |cluster| cluster.reconnections());
        if std::mem::replace(&mut self.reconnections, reconnections) != reconnections {
            self.revision = 0;
        }
        for (revision, tenant, id) in host.store().changes_after(self.revision).await? {
            let Some((tenant_id, plugin_id)) = TenantId::parse(&tenant).ok().zip(PluginId::parse(&id)) else {
                continue;
            };
            let installed = match host.tenant(tenant_id).installation(&plugin_id).await {
                Err(cause) if cause.is_retryable() => return Err(cause),
                // A damaged record must not hold up the others.
                found => found.ok().flatten().filter(|(installation, _)| installation.enabled),
            };
            let mut schedules = Vec::new();
            for (installation, manifest) in installed.iter() {
                for (name, spec) in
                    manifest.schedules.iter().filter(|(name, _)| installation.grants.contains(&grant(name).to_string()))
                {
                    let key = [&tenant, &id, name].map(String::clone);
                    schedules.extend(Timing::of(spec).map(|timing| Schedule {
                        next: timing.after(since, &key),
                        key,
                        timing,
                    }));
                }
            }
            match schedules.is_empty() {
                true => self.plugins.remove(&(tenant, id)),
                false => self.plugins.insert((tenant, id), schedules),
            };
            self.revision = revision;
        }
        Ok(())
    }
}

/// Runs the schedules of all tenants until `stop` is ready, and then waits for the calls that it has begun.
pub async fn run_schedules(host: &Host, stop: impl Future<Output = ()>) -> Result<()> {
    Control::for_owner(host)?;
    let (mut stop, mut timetable, mut calls) = (pin!(stop), Timetable::default(), JoinSet::new());
    let (mut running, mut last_look) = (HashMap::<_, ScheduleKey>::new(), time::now());
    loop {
        tokio::select! {
            () = &mut stop => break,
            () = tokio::time::sleep(TICK) => {}
        }
        if let Err(cause) = timetable.catch_up(&host.state().host, last_look).await {
            tracing::debug!("cannot look for changed schedules: {cause}");
        }
        while let Some(ended) = calls.try_join_next_with_id() {
            running.remove(&ended.map_or_else(|failure| failure.id(), |(id, ())| id));
        }
        last_look = time::now();
        for Schedule { key, timing, next } in timetable.plugins.values_mut().flatten() {
            let Some(due) = next.filter(|due| *due <= last_look) else { continue };
            *next = timing.after(last_look, key);
            if running.values().all(|other| other != key) {
                running.insert(calls.spawn(run(host.clone(), key.clone(), due)).id(), key.clone());
            }
        }
    }
    calls.join_all().await;
    Ok(())
}

/// A call that fails is in the call log. One that is refused is not worth a warning each time.
async fn run(host: Host, key: ScheduleKey, due: i64) {
    if let Err(cause) = try_run(&host, &key, due).await {
        let [tenant, plugin, name] = &key;
        tracing::debug!(tenant, plugin, "the schedule {name} was not run: {cause}");
    }
}

async fn try_run(host: &Host, key: &ScheduleKey, due: i64) -> Result<()> {
    let [tenant, id, name] = key;
    let host = host.tenant(tenant)?;
    check_account(&host)?;
    let plugin = host.plugin(id).await?;
    host.state().check_calls()?;
    let Some(spec) = plugin.manifest().schedules.get(name).filter(|_| plugin.state().has_grant(&grant(name))) else {
        return Ok(());
    };
    let timeout = plugin.state().worker(spec.worker.as_deref(), &spec.operation)?.limits().timeout;
    // The call cannot outlast its deadline, so the hold needs no renewing, and a node that dies leaves none for good.
    let (store, now) = (&Control::of(&host.state().host).store, time::now());
    if !store.claim_run(key, due, now, time::later(now, timeout.saturating_add(MARGIN))).await? {
        return Ok(());
    }
    let (session, request_id) = (plugin.session().outlast_upgrades().open()?, format!("{name}@{}", time::text(due)));
    let left =
        timeout.saturating_sub(Duration::from_micros((time::now() - now).max(0) as u64).saturating_sub(MARGIN / 2));
    let call = spec.worker.as_deref().into_iter().fold(session.call(&spec.operation), Call::worker);
    let input = spec.input.to_string();
    drop(call.request_id(&request_id).timeout(left).json(input.as_bytes()).await);
    session.close();
    store.release_run(key, due).await
}
