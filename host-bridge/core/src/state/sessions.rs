//! A plugin's open sessions.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use witcell_runtime::Scope;

use crate::state::ending::Ending;
use crate::state::plugin::LifecycleEvent;
use crate::state::session::Context;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<Registered>);

#[derive(Default)]
struct Registered {
    expired: Option<Ending>,
    /// Set once another version has taken its place.
    replaced: Option<Ending>,
    /// Events that workers are handling now.
    handling: usize,
    open: HashMap<String, Weak<Scope>>,
    /// Those that anybody would hear an event in.
    listening: HashMap<String, Weak<Scope>>,
}

impl Sessions {
    pub(crate) fn admit(&self, ctx: &Context) {
        let mut registered = self.0.lock();
        registered.open.insert(ctx.id.clone(), Arc::downgrade(&ctx.scope));
        let expired = registered.expired.or(registered.replaced.filter(|_| !ctx.outlasts_upgrades));
        drop(registered);
        if let Some(ending) = expired {
            ctx.end(ending);
        }
    }

    pub(crate) fn subscribe(&self, ctx: &Context) {
        self.0.lock().listening.insert(ctx.id.clone(), Arc::downgrade(&ctx.scope));
    }

    pub(crate) fn forget(&self, id: &str) {
        let mut registered = self.0.lock();
        registered.open.remove(id);
        registered.listening.remove(id);
    }

    pub fn open_ids(&self) -> Vec<String> {
        self.collect(|registered| &registered.open)
            .iter()
            .filter(|ctx| !ctx.scope.is_closed())
            .map(|ctx| ctx.id.clone())
            .collect()
    }

    /// Closes them all, and any that is opened later.
    pub fn expire(&self, ending: Ending) {
        self.0.lock().expired = Some(ending);
        self.collect(|registered| &registered.open).iter().for_each(|ctx| ctx.end(ending));
    }

    /// The same, but it lets their calls finish, and spares those that outlast upgrades.
    pub fn drain(&self, ending: Ending) {
        self.0.lock().replaced = Some(ending);
        let open = self.collect(|registered| &registered.open);
        open.iter().filter(|ctx| !ctx.outlasts_upgrades).for_each(|ctx| ctx.drain(ending));
    }

    pub fn has_expired(&self) -> bool {
        let registered = self.0.lock();
        registered.expired.or(registered.replaced).is_some()
    }

    pub fn is_disabled(&self) -> bool {
        self.0.lock().expired == Some(Ending::Disabled)
    }

    pub fn announce_context(&self) {
        self.collect(|registered| &registered.listening).iter().for_each(Context::announce_context);
    }

    /// Runs a worker's handler. What the plugin causes meanwhile is kept from its handlers,
    /// or one could keep itself running for ever, with new fuel for each event.
    pub(crate) async fn handle<T>(&self, handler: impl Future<Output = T>) -> T {
        self.0.lock().handling += 1;
        let outcome = handler.await;
        self.0.lock().handling -= 1;
        outcome
    }

    pub(crate) fn is_handling(&self) -> bool {
        self.0.lock().handling > 0
    }

    pub fn announce_lifecycle(&self, event: &LifecycleEvent, to_workers: bool) {
        for ctx in self.collect(|registered| &registered.listening) {
            ctx.deliver("worker.lifecycle_changed", event, to_workers && !self.is_handling());
        }
    }

    /// Copied out, because dropping a session takes the lock.
    fn collect(&self, pick: fn(&Registered) -> &HashMap<String, Weak<Scope>>) -> Vec<Context> {
        pick(&self.0.lock()).values().filter_map(Weak::upgrade).map(|scope| Context { scope }).collect()
    }
}
