//! Who may hold the server's connections.
//!
//! A connection belongs to a tenant while one of that tenant's requests is being read, run or answered, and for all of
//! a session. Any other is idle, and the one that has been idle longest is closed when a new one needs its room. The
//! server keeps more connections open than it lets tenants hold, so a health check always finds one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use witcell::{Error, ErrorCode};

use super::reply::{Refusal, Reply};

/// Connections besides those that tenants may hold.
const SPARE: usize = 64;
/// A new connection is not closed sooner than this, so that a burst cannot push it out before its request is read.
const GRACE: Duration = Duration::from_millis(100);

/// How many connections [`Server::serve`](super::Server::serve) lets tenants hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ConnectionLimits {
    /// Those of all tenants' requests and sessions together. The default is 512.
    pub max_connections: u32,
    /// Those of one tenant. By default it may hold all if it is the only one, and else as many as it leaves free.
    pub tenant_connections: Option<u32>,
    /// Those of one tenant's that are sessions. By default all if it is the only one, and else half as many as are free.
    pub tenant_sessions: Option<u32>,
}

impl Default for ConnectionLimits {
    fn default() -> Self {
        Self { max_connections: 512, tenant_connections: None, tenant_sessions: None }
    }
}

pub struct Admission {
    limits: ConnectionLimits,
    has_several_tenants: Arc<AtomicBool>,
    state: Mutex<State>,
    /// Counts the open connections.
    pub open: TaskTracker,
}

#[derive(Default)]
struct State {
    /// The longest idle first, each with what closes it.
    idle: BTreeMap<IdleKey, CancellationToken>,
    next_key: u64,
    held: u32,
    tenants: HashMap<String, Held>,
}

type IdleKey = (Instant, u64);

#[derive(Default)]
struct Held {
    connections: u32,
    sessions: u32,
}

/// An open connection.
pub struct Connection {
    admission: Arc<Admission>,
    /// Fires when it must make room.
    pub evicted: CancellationToken,
    /// Whether the server had no room for it but a spare one.
    pub is_spare: bool,
    /// Its key while it is idle, and its places. A client that sends ahead can have two.
    state: Mutex<(Option<IdleKey>, u32)>,
    _open: TaskTrackerToken,
}

/// A tenant's hold on a connection, and an extension of each guarded request that is from a member. A handler that
/// takes the connection over, as for a WebSocket, must keep it.
#[derive(Clone, Default)]
pub struct ConnectionHold(Option<Arc<Hold>>);

struct Hold {
    connection: Arc<Connection>,
    tenant: String,
    is_session: Mutex<bool>,
}

impl Admission {
    pub fn new(limits: ConnectionLimits, has_several_tenants: Arc<AtomicBool>) -> Arc<Self> {
        Arc::new(Self { limits, has_several_tenants, state: Mutex::default(), open: TaskTracker::new() })
    }

    /// Makes room for a connection that has just been accepted.
    pub async fn admit(self: &Arc<Self>) -> Arc<Connection> {
        let most = self.limits.max_connections as usize;
        let count = loop {
            let old_enough_at = {
                let mut state = self.state.lock();
                let count = state.idle.len() + state.held as usize;
                match state.idle.first_entry().filter(|_| count >= most + SPARE) {
                    None => break count,
                    Some(oldest) if oldest.key().0.elapsed() < GRACE => oldest.key().0 + GRACE,
                    Some(oldest) => {
                        oldest.remove().cancel();
                        break count;
                    }
                }
            };
            tokio::time::sleep_until(old_enough_at).await;
        };
        let connection = Arc::new(Connection {
            admission: self.clone(),
            evicted: CancellationToken::new(),
            is_spare: count >= most,
            state: Mutex::default(),
            _open: self.open.token(),
        });
        connection.touch();
        connection
    }

    /// Whether a tenant that holds `own` may take one more. With no `limit`, each leaves `weight` times its own free.
    fn has_share(&self, state: &State, own: u32, limit: Option<u32>, weight: u32) -> bool {
        match limit {
            Some(limit) => own < limit,
            None => {
                !self.has_several_tenants.load(Relaxed)
                    || own == 0
                    || own * weight < self.limits.max_connections - state.held
            }
        }
    }
}

impl Connection {
    /// Makes it the most recent of the idle connections, unless a tenant holds it.
    pub fn touch(&self) {
        self.change_places(&mut self.admission.state.lock(), 0);
    }

    fn change_places(&self, all: &mut State, change: i32) {
        let (key, places) = &mut *self.state.lock();
        if let Some(key) = key.take() {
            all.idle.remove(&key);
        }
        *places = places.strict_add_signed(change);
        if *places == 0 && !self.evicted.is_cancelled() {
            all.next_key += 1;
            all.idle.insert(*key.insert((Instant::now(), all.next_key)), self.evicted.clone());
        }
    }

    pub fn hold(self: &Arc<Self>, tenant: &str) -> Reply<ConnectionHold> {
        let (admission, mut state) = (&self.admission, self.admission.state.lock());
        let own = state.tenants.get(tenant).map_or(0, |held| held.connections);
        if state.held >= admission.limits.max_connections || self.evicted.is_cancelled() {
            let message = format!("all {} of the server's connections are in use", admission.limits.max_connections);
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, Error::new(ErrorCode::Busy, message)));
        }
        if !admission.has_share(&state, own, admission.limits.tenant_connections, 1) {
            return Err(Error::new(ErrorCode::Busy, format!("the tenant holds its share of {own} connections")).into());
        }
        state.held += 1;
        state.tenants.entry(tenant.into()).or_default().connections += 1;
        self.change_places(&mut state, 1);
        Ok(ConnectionHold(Some(Arc::new(Hold {
            connection: self.clone(),
            tenant: tenant.into(),
            is_session: false.into(),
        }))))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(key) = self.state.get_mut().0 {
            self.admission.state.lock().idle.remove(&key);
        }
    }
}

impl ConnectionHold {
    /// Lets go of the connection, which is idle again once all clones are gone.
    pub(super) fn release(self) -> Option<Arc<Connection>> {
        self.0.map(|hold| hold.connection.clone())
    }

    pub(super) fn begin_session(&self) -> Reply<()> {
        let Some(Hold { connection, tenant, is_session }) = self.0.as_deref() else { return Ok(()) };
        let (admission, mut state) = (&connection.admission, connection.admission.state.lock());
        let own = state.tenants[tenant].sessions;
        if !admission.has_share(&state, own, admission.limits.tenant_sessions, 2) {
            return Err(Error::new(ErrorCode::Busy, format!("the tenant has its share of {own} sessions")).into());
        }
        state.tenants.get_mut(tenant).expect("it holds this connection").sessions += 1;
        *is_session.lock() = true;
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.connection.admission.state.lock();
        let own = state.tenants.get_mut(&self.tenant).expect("it holds this connection");
        own.connections -= 1;
        own.sessions -= u32::from(*self.is_session.get_mut());
        state.held -= 1;
        self.connection.change_places(&mut state, -1);
    }
}
