//! Which keys were read a moment ago. Their pages are in the system's cache, so reading them again waits for no disk.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use witcell_core::store::Space;

const SLOTS: usize = 1 << 14;
/// A key counts for the rest of the period in which it was read, and for the next.
const PERIOD_SECONDS: u64 = 10;

pub(crate) struct RecentKeys {
    /// Each has the stamp of one key. A key takes the place of another with the same slot.
    slots: Box<[AtomicU64]>,
    hasher: RandomState,
    origin: Instant,
}

/// One key, at one moment.
pub(crate) struct Mark<'a> {
    slot: &'a AtomicU64,
    /// The key's hash plus the number of the period.
    stamp: u64,
}

impl Default for RecentKeys {
    fn default() -> Self {
        let slots = std::iter::repeat_with(AtomicU64::default).take(SLOTS).collect();
        Self { slots, hasher: RandomState::new(), origin: Instant::now() }
    }
}

impl RecentKeys {
    pub fn mark(&self, space: &Space, key: &str, now: Instant) -> Mark<'_> {
        let hash = self.hasher.hash_one((&*space.tenant, &*space.owner, key));
        let period = (now - self.origin).as_secs() / PERIOD_SECONDS;
        Mark { slot: &self.slots[hash as usize % SLOTS], stamp: hash.wrapping_add(period) }
    }
}

impl Mark<'_> {
    pub fn is_recent(&self) -> bool {
        self.stamp.wrapping_sub(self.slot.load(Relaxed)) <= 1
    }

    pub fn note_read(&self) {
        self.slot.store(self.stamp, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_key_is_recent_only_in_its_own_space_and_for_a_while() {
        let space = |owner: &str| Space { tenant: Default::default(), owner: owner.into(), is_installed: false };
        let keys = RecentKeys::default();
        let mark = |owner, key, seconds| keys.mark(&space(owner), key, keys.origin + Duration::from_secs(seconds));
        mark("a", "k", 5).note_read();
        let marks = [mark("a", "k", 19), mark("a", "k", 20), mark("b", "k", 5), mark("a", "l", 5)];
        assert_eq!(marks.map(|mark| mark.is_recent()), [true, false, false, false]);
    }
}
