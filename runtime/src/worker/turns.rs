//! How many calls of a worker run at once, and the order of the rest.
//!
//! While nobody waits, the free turns are a number in the worker's state, so a call
//! takes one under the lock that it needs anyway. Otherwise they pass through a
//! semaphore, which serves waiters in order.

use tokio::task::coop::unconstrained;

use super::Crew;

pub(super) struct Turns {
    /// Zero while anybody waits.
    spare: u32,
    waiting: u32,
}

impl Turns {
    pub fn new(count: u32) -> Self {
        Self { spare: count, waiting: 0 }
    }

    /// Takes a free turn, or else joins the line.
    pub fn take<'a>(&mut self, crew: &'a Crew) -> Result<(), Waiter<'a>> {
        if self.spare == 0 {
            self.waiting += 1;
            return Err(Waiter(crew));
        }
        self.spare -= 1;
        Ok(())
    }

    pub fn spare(&self) -> u32 {
        self.spare
    }

    pub fn is_wanted(&self) -> bool {
        self.waiting > 0
    }

    pub fn give_back(&mut self, crew: &Crew) {
        if self.is_wanted() { crew.line.add_permits(1) } else { self.spare += 1 }
    }
}

/// Dropping it takes the worker's lock.
pub(super) struct Waiter<'a>(&'a Crew);

impl Waiter<'_> {
    pub async fn wait(self) {
        // Unconstrained, so that the call has its place after its first poll.
        unconstrained(self.0.line.acquire()).await.expect("never closed").forget();
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let turns = &mut self.0.state.lock().turns;
        turns.waiting -= 1;
        if turns.waiting == 0 {
            turns.spare += self.0.line.forget_permits(usize::MAX) as u32;
        }
    }
}
