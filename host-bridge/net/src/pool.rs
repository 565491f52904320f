//! The connections that are kept between a plugin's requests. No other plugin ever gets one.
//!
//! A kept connection takes a file descriptor while nothing runs, so a plugin, a tenant and the host each keep them to
//! only so many origins. A request for which there is no room gets a connection of its own.

use std::sync::{Arc, Weak};
use std::time::Duration;

use ipnet::IpNet;
use parking_lot::Mutex;
use tokio::runtime::{self, Handle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use url::{Origin, Url};
use witcell_core::{PluginState, Result};

pub(crate) const IDLE_TIME: Duration = Duration::from_secs(30);
pub(crate) const IDLE_PER_ORIGIN: usize = 4;
const PLUGIN_ORIGINS: usize = 4;

pub(crate) type HostOrigins = Origins<64>;
type TenantOrigins = Origins<16>;

/// A permit for each origin that connections are kept to.
pub(crate) struct Origins<const MOST: usize>(Arc<Semaphore>);

impl<const MOST: usize> Default for Origins<MOST> {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MOST)))
    }
}

#[derive(Default)]
pub(crate) struct Pool(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The one that was used last is last.
    kept: Vec<Kept>,
    is_swept: bool,
    is_closed: bool,
}

/// A client that is used for one origin only.
struct Kept {
    key: Key,
    client: reqwest::Client,
    used: Instant,
    _permits: [OwnedSemaphorePermit; 2],
}

#[derive(PartialEq)]
struct Key {
    origin: Origin,
    /// An address is checked as it is dialled, so a connection is good only under the ranges of that moment.
    ranges: Arc<[IpNet]>,
    /// A connection is served by the runtime that has opened it, which may stand still while another makes a request.
    runtime: runtime::Id,
}

impl Pool {
    /// The plugin's client for a URL, unless there is no room for one. `build` makes a new one.
    pub fn client(
        (plugin, host): (&PluginState, &HostOrigins),
        (url, ranges): (&Url, Arc<[IpNet]>),
        build: impl FnOnce() -> Result<reqwest::Client>,
    ) -> Result<Option<reqwest::Client>> {
        let (pool, key) =
            (plugin.state::<Self>(), Key { origin: url.origin(), ranges, runtime: Handle::current().id() });
        let mut state = pool.0.lock();
        let kept = match state.kept.iter().position(|kept| kept.key == key) {
            Some(position) => Kept { used: Instant::now(), ..state.kept.remove(position) },
            None if state.is_closed => return Ok(None),
            None => {
                if state.kept.len() == PLUGIN_ORIGINS {
                    state.kept.remove(0);
                }
                let shared = [&plugin.tenant.state::<TenantOrigins>().0, &host.0];
                let [Ok(tenant), Ok(host)] = shared.map(|origins| origins.clone().try_acquire_owned()) else {
                    return Ok(None);
                };
                Kept { key, client: build()?, used: Instant::now(), _permits: [tenant, host] }
            }
        };
        if !std::mem::replace(&mut state.is_swept, true) {
            plugin.host().spawn(sweep(Arc::downgrade(&pool.0)));
        }
        Ok(Some(state.kept.push_mut(kept).client.clone()))
    }

    /// Closes the idle connections now, and the others as their requests end.
    pub fn close(&self) {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.kept.clear();
    }
}

/// Gives up each origin once it has been idle for long enough.
async fn sweep(pool: Weak<Mutex<State>>) {
    let next_due = || {
        let pool = pool.upgrade()?;
        let mut state = pool.lock();
        state.kept.retain(|kept| kept.used.elapsed() < IDLE_TIME);
        state.is_swept = !state.kept.is_empty();
        state.kept.first().map(|oldest| oldest.used + IDLE_TIME)
    };
    while let Some(due) = next_due() {
        tokio::time::sleep_until(due).await;
    }
}
