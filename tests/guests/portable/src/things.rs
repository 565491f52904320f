//! Exported resources.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wasip2::clocks::monotonic_clock;
use wasip2::random::random;

use crate::exports::test::portable::things::{self, CounterBorrow, Guest, GuestCounter, GuestStubborn};
use crate::wasi::logging::logging::{Level, log};

static LIVE: AtomicU32 = AtomicU32::new(0);

impl Guest for crate::Portable {
    type Counter = Counter;
    type Stubborn = Stubborn;

    fn live() -> u32 {
        LIVE.load(Relaxed)
    }

    fn crash() {
        panic!("as asked");
    }
}

pub struct Counter(Cell<u32>);

impl GuestCounter for Counter {
    fn new(start: u32) -> Self {
        LIVE.fetch_add(1, Relaxed);
        Self(start.into())
    }

    fn add(&self, more: u32) -> u32 {
        self.0.update(|count| count + more);
        self.0.get()
    }

    fn merge(&self, other: CounterBorrow<'_>) -> u32 {
        self.add(other.get::<Self>().0.get())
    }

    fn nap(&self, milliseconds: u32) -> u64 {
        static INSTANCE: OnceLock<u64> = OnceLock::new();
        monotonic_clock::subscribe_duration(u64::from(milliseconds) * 1_000_000).block();
        *INSTANCE.get_or_init(random::get_random_u64)
    }

    fn sum(all: Vec<things::Counter>, kept: Option<CounterBorrow<'_>>) -> u32 {
        all.iter().map(|it| it.get::<Self>().0.get()).chain(kept.map(|it| it.get::<Self>().0.get())).sum()
    }

    fn many(count: u32) -> Vec<(String, Option<things::Counter>)> {
        let made = (0..count).map(|start| (start.to_string(), Some(things::Counter::new(Self::new(start)))));
        made.chain([("none".into(), None)]).collect()
    }

    fn bytes(&self, count: u32) -> Vec<u8> {
        vec![self.0.get() as u8; count as usize]
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        LIVE.fetch_sub(1, Relaxed);
        log(Level::Critical, "counter", "dropped");
    }
}

pub struct Stubborn;

impl GuestStubborn for Stubborn {
    fn new() -> Self {
        Self
    }
}

impl Drop for Stubborn {
    fn drop(&mut self) {
        loop {
            std::hint::black_box(());
        }
    }
}
