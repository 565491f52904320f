//! A plugin's open sessions.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use witcell_runtime::Scope;

use super::{Ctx, Ending};
use crate::LifecycleEvent;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<Roster>);

#[derive(Default)]
struct Roster {
    expired: Option<Ending>,
    /// Events that workers are handling now.
    handling: usize,
    open: HashMap<String, Weak<Scope>>,
    /// Those that anybody would hear an event in.
    listening: HashMap<String, Weak<Scope>>,
}

impl Sessions {
    pub(super) fn admit(&self, ctx: &Ctx) {
        let mut roster = self.0.lock();
        roster.open.insert(ctx.id.clone(), Arc::downgrade(&ctx.scope));
        let expired = roster.expired;
        drop(roster);
        if let Some(ending) = expired {
            ctx.close(ending);
        }
    }

    pub(super) fn subscribe(&self, ctx: &Ctx) {
        self.0.lock().listening.insert(ctx.id.clone(), Arc::downgrade(&ctx.scope));
    }

    pub(super) fn forget(&self, id: &str) {
        let mut roster = self.0.lock();
        roster.open.remove(id);
        roster.listening.remove(id);
    }

    pub fn open_ids(&self) -> Vec<String> {
        self.collect(|roster| &roster.open)
            .iter()
            .filter(|ctx| !ctx.scope.is_closed())
            .map(|ctx| ctx.id.clone())
            .collect()
    }

    /// Closes them all, and any that is opened later.
    pub fn expire(&self, ending: Ending) {
        self.0.lock().expired = Some(ending);
        self.collect(|roster| &roster.open).iter().for_each(|ctx| ctx.close(ending));
    }

    pub fn is_disabled(&self) -> bool {
        self.0.lock().expired == Some(Ending::Disabled)
    }

    pub fn announce_context(&self) {
        self.collect(|roster| &roster.listening).iter().for_each(Ctx::announce_context);
    }

    /// Runs a worker's handler. What the plugin causes meanwhile is kept from its handlers,
    /// or one could keep itself running for ever, with new fuel for each event.
    pub(super) async fn handle<T>(&self, handler: impl Future<Output = T>) -> T {
        self.0.lock().handling += 1;
        let outcome = handler.await;
        self.0.lock().handling -= 1;
        outcome
    }

    pub(super) fn is_handling(&self) -> bool {
        self.0.lock().handling > 0
    }

    pub fn announce_lifecycle(&self, event: &LifecycleEvent, to_workers: bool) {
        for ctx in self.collect(|roster| &roster.listening) {
            ctx.deliver("worker.lifecycle_changed", event, to_workers && !self.is_handling());
        }
    }

    /// Copied out, because dropping a session takes the lock.
    fn collect(&self, pick: fn(&Roster) -> &HashMap<String, Weak<Scope>>) -> Vec<Ctx> {
        pick(&self.0.lock()).values().filter_map(Weak::upgrade).map(|scope| Ctx { scope }).collect()
    }
}
