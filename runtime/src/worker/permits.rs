//! How many calls of a worker run at once, and the order of the rest.
//!
//! While nobody waits, the free permits are a number in the worker's state, so a call
//! takes one under the lock that it needs anyway. Otherwise they pass through a
//! semaphore, which serves waiters in order.

use tokio::sync::Semaphore;
use tokio::task::coop::unconstrained;

use super::WorkerInner;

pub(super) struct CallPermits {
    /// Zero while anybody waits.
    spare: u32,
    waiting: u32,
}

impl CallPermits {
    pub fn new(count: u32) -> Self {
        Self { spare: count, waiting: 0 }
    }

    /// Takes a free permit, or else joins the queue.
    pub fn take<'a>(&mut self, worker: &'a WorkerInner) -> Result<(), Waiter<'a>> {
        if self.take_or_wait() { Ok(()) } else { Err(Waiter(worker)) }
    }

    /// Takes a free permit, if there is one.
    pub fn take_spare(&mut self) -> bool {
        let is_free = self.spare > 0;
        self.spare -= u32::from(is_free);
        is_free
    }

    fn take_or_wait(&mut self) -> bool {
        let is_free = self.take_spare();
        self.waiting += u32::from(!is_free);
        is_free
    }

    fn stop_waiting(&mut self, queue: &Semaphore) {
        self.waiting -= 1;
        if self.waiting == 0 {
            self.spare += queue.forget_permits(usize::MAX) as u32;
        }
    }

    pub fn spare(&self) -> u32 {
        self.spare
    }

    pub fn is_wanted(&self) -> bool {
        self.waiting > 0
    }

    pub fn give_back(&mut self, queue: &Semaphore) {
        if self.is_wanted() { queue.add_permits(1) } else { self.spare += 1 }
    }
}

/// Dropping it takes the worker's lock.
pub(super) struct Waiter<'a>(&'a WorkerInner);

impl Waiter<'_> {
    pub async fn wait(self) {
        // Unconstrained, so that the call has its place after its first poll.
        unconstrained(self.0.queue.acquire()).await.expect("never closed").forget();
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.state.lock().permits.stop_waiting(&self.0.queue);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permit_goes_to_a_waiter_first_and_is_not_lost_if_that_gives_up() {
        let (mut permits, queue) = (CallPermits::new(1), Semaphore::new(0));
        assert_eq!([permits.take_or_wait(), permits.take_or_wait()], [true, false]);
        permits.give_back(&queue);
        assert_eq!((permits.spare(), queue.available_permits(), permits.take_or_wait()), (0, 1, false));
        permits.stop_waiting(&queue);
        permits.stop_waiting(&queue);
        assert_eq!((permits.spare(), queue.available_permits(), permits.is_wanted()), (1, 0, false));
    }
}
