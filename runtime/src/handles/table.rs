//! One caller's handles in one worker.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::time::Instant;
use wasmtime::component::ResourceAny;

use super::token::{self, Origin};
use crate::tenancy::out_of_memory;
use crate::value::HandleType;
use crate::{Error, ErrorCode, Reservation, Result};

/// About the bytes of one handle, here and in the engine.
const ENTRY: usize = 256;

/// What the tables know of the instance that their resources live in.
#[derive(Default)]
pub(crate) struct Residence {
    /// Of all tables.
    handles: AtomicUsize,
    pub has_ended: AtomicBool,
    /// Whether it has resources that nobody will drop.
    pub has_leaks: AtomicBool,
}

impl Residence {
    pub fn is_held(&self) -> bool {
        self.handles.load(SeqCst) > 0
    }
}

pub(crate) struct Table {
    origin: Origin,
    entries: HashMap<Box<str>, Entry>,
    /// It means something only while there are entries.
    residence: Arc<Residence>,
    next_serial: u64,
    /// Handles with a lower serial number were made in an instance that has ended.
    expired_below: u64,
    memory: Reservation,
}

struct Entry {
    value: ResourceAny,
    ty: HandleType,
    serial: u64,
    used: Instant,
}

impl Table {
    pub(super) fn new(origin: Origin, memory: Reservation) -> Self {
        Self { origin, entries: HashMap::new(), residence: Arc::default(), next_serial: 0, expired_below: 0, memory }
    }

    /// The instance that has its resources, if it has any. Those of one that has ended are forgotten.
    pub fn residence(&mut self) -> Option<Arc<Residence>> {
        if !self.entries.is_empty() && self.residence.has_ended.load(SeqCst) {
            self.expired_below = self.next_serial;
            self.forget_all();
        }
        (!self.entries.is_empty()).then(|| self.residence.clone())
    }

    pub fn check_room(&self, most: usize) -> Result<()> {
        if self.entries.len() < most {
            return Ok(());
        }
        let message = format!("the session holds {most} handles in this worker, which is the most; drop some first");
        Err(Error::new(ErrorCode::TooManyHandles, message))
    }

    /// The resources behind a call's handles. Those that are given away leave the table, unless one of them is refused.
    pub fn resolve(&mut self, given: &[(HandleType, Box<str>)]) -> Result<Vec<ResourceAny>> {
        let (now, mut seen, mut owned) = (Instant::now(), HashSet::new(), HashSet::new());
        let mut values = Vec::new();
        for (ty, text) in given {
            let Some(entry) = self.entries.get_mut(text) else { return Err(self.explain(text)) };
            if entry.ty.resource != ty.resource {
                let (has, wants) = (&entry.ty.name, &ty.name);
                return Err(invalid(format!("the handle {text:?} is of a `{has:.120}`, and not of a `{wants:.120}`")));
            }
            if !seen.insert(text) && (ty.is_owned || owned.contains(text)) {
                return Err(invalid(format!(
                    "the handle {text:?} is given away, and given once more in the same call"
                )));
            }
            owned.extend(ty.is_owned.then_some(text));
            entry.used = now;
            values.push(entry.value);
        }
        owned.into_iter().for_each(|text| self.remove(text));
        Ok(values)
    }

    fn explain(&self, text: &str) -> Error {
        let foreign = |whose| Error::new(ErrorCode::HandleForeign, format!("the handle {text:?} belongs to {whose}"));
        match token::read(text) {
            None => invalid(format!("{text:?} is no handle that this host has given out since it started")),
            Some((origin, _)) if origin.owner != self.origin.owner => foreign("another session"),
            Some((origin, _)) if origin.table != self.origin.table => foreign("another worker"),
            Some((_, serial)) if serial >= self.expired_below => {
                invalid(format!("the resource of the handle {text:?} was dropped, or given away to the worker"))
            }
            Some(_) => Error::new(
                ErrorCode::HandleExpired,
                format!(
                    "the handle {text:?} has ended with its instance, as after a crash, a limit or a cancelled call, \
                     or in `fresh` mode; make the resource again"
                ),
            ),
        }
    }

    /// Returns its handle, which in a replay is the `recorded` one.
    pub fn add(
        &mut self,
        (value, ty): (ResourceAny, &HandleType),
        residence: &Arc<Residence>,
        recorded: Option<Box<str>>,
    ) -> Result<Box<str>> {
        self.memory.resize((self.entries.len() + 1) * ENTRY).map_err(out_of_memory)?;
        let (serial, text) =
            (self.next_serial, recorded.unwrap_or_else(|| token::write(self.origin, self.next_serial)));
        (self.next_serial, self.residence) = (serial + 1, residence.clone());
        self.entries.insert(text.clone(), Entry { value, ty: ty.clone(), serial, used: Instant::now() });
        residence.handles.fetch_add(1, SeqCst);
        Ok(text)
    }

    fn remove(&mut self, text: &str) {
        if self.entries.remove(text).is_some() {
            self.residence.handles.fetch_sub(1, SeqCst);
            self.memory.resize(self.entries.len() * ENTRY).expect("it shrinks");
        }
    }

    /// The handles that no call has used for so long, each with its resource's position. The newest come first, since
    /// they may refer to older ones.
    pub fn unused_for(&self, time: Duration) -> Vec<(Box<str>, usize)> {
        let mut unused = Vec::from_iter(self.entries.iter().filter(|(_, entry)| entry.used.elapsed() >= time));
        unused.sort_by_key(|(_, entry)| std::cmp::Reverse(entry.serial));
        unused.into_iter().map(|(text, entry)| (text.clone(), entry.ty.resource)).collect()
    }

    /// Removes a handle without running its destructor. Its instance is replaced once nobody has a handle in it.
    pub fn forget(&mut self, text: &str) {
        self.residence.has_leaks.fetch_or(self.entries.contains_key(text), SeqCst);
        self.remove(text);
    }

    fn forget_all(&mut self) {
        Vec::from_iter(self.entries.keys().cloned()).iter().for_each(|text| self.forget(text));
        self.entries.shrink_to_fit();
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.forget_all();
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::HandleInvalid, message)
}
