//! Decides whose step runs next on the dedicated threads: that of the tenant who has had the least time.
//!
//! A step is one poll of a call, and nearly always ends within a fraction of a millisecond. But fuel does not bound
//! all time: a guest may touch a new page with every instruction, or have the engine copy a huge value. A step that
//! is overdue still counts against its own tenant's threads and no longer against the others', which go on beside it.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::Tenancy;

pub(super) const OVERDUE: Duration = Duration::from_millis(1);

pub(super) struct RunQueue<T> {
    /// How many steps run at once, as long as none is overdue.
    width: usize,
    /// The tenants that have ready tasks, each with those in their order.
    ready: Vec<(Tenancy, VecDeque<T>)>,
    running: Vec<Step>,
    /// The virtual time of the tenant that was picked last. One that has been away starts from here.
    floor: u64,
    next_id: u64,
}

struct Step {
    id: u64,
    tenancy: Tenancy,
    began: Instant,
}

impl<T> RunQueue<T> {
    pub fn new(width: usize) -> Self {
        Self { width, ready: Vec::new(), running: Vec::new(), floor: 0, next_id: 0 }
    }

    pub fn push(&mut self, tenancy: &Tenancy, task: T) {
        match self.ready.iter_mut().find(|(other, _)| other.is(tenancy)) {
            Some((_, tasks)) => tasks.push_back(task),
            None => {
                tenancy.0.virtual_time.fetch_max(self.floor, Relaxed);
                self.ready.push((tenancy.clone(), [task].into()));
            }
        }
    }

    /// The next task, and the id of its step for [`RunQueue::end`].
    pub fn begin(&mut self, now: Instant) -> Option<(T, u64)> {
        let position = self.next(now)?;
        let (tenancy, tasks) = &mut self.ready[position];
        let task = tasks.pop_front().expect("a tenant without tasks is taken out");
        self.floor = self.floor.max(tenancy.0.virtual_time.load(Relaxed));
        self.next_id += 1;
        self.running.push(Step { id: self.next_id, tenancy: tenancy.clone(), began: now });
        if tasks.is_empty() {
            self.ready.remove(position);
        }
        Some((task, self.next_id))
    }

    pub fn end(&mut self, id: u64, took: Duration) {
        let position = self.running.iter().position(|step| step.id == id).expect("it has begun");
        self.running.swap_remove(position).tenancy.0.virtual_time.fetch_add(took.as_nanos() as u64, Relaxed);
    }

    pub fn clear(&mut self) {
        self.ready.clear();
    }

    pub fn can_begin(&self, now: Instant) -> bool {
        self.next(now).is_some()
    }

    /// Whether a task could begin once the running steps are overdue, though none of them has ended.
    pub fn is_waiting_for_others(&self) -> bool {
        self.ready.iter().any(|(tenancy, _)| self.steps_of(tenancy).count() < self.width)
    }

    fn next(&self, now: Instant) -> Option<usize> {
        let has_room = |tenancy: &Tenancy| {
            let counted = self.running.iter().filter(|step| step.tenancy.is(tenancy) || now - step.began < OVERDUE);
            counted.count() < self.width
        };
        let time = |tenancy: &Tenancy| {
            let unfinished: Duration = self.steps_of(tenancy).map(|step| now - step.began).sum();
            tenancy.0.virtual_time.load(Relaxed) + unfinished.as_nanos() as u64
        };
        let candidates = self.ready.iter().enumerate().filter(|(_, (tenancy, _))| has_room(tenancy));
        candidates.min_by_key(|(_, (tenancy, _))| time(tenancy)).map(|(position, _)| position)
    }

    fn steps_of(&self, tenancy: &Tenancy) -> impl Iterator<Item = &Step> {
        self.running.iter().filter(move |step| step.tenancy.is(tenancy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs steps on one thread for 900 ms, and returns each tenant's milliseconds. A task is its tenant's number
    /// and the microseconds of its steps.
    fn run(queue: &mut RunQueue<(usize, u64)>, tenants: &[Tenancy; 3]) -> [u64; 3] {
        let (mut used, now) = ([0; 3], Instant::now());
        while used.iter().sum::<u64>() < 900_000 {
            let ((tenant, step), id) = queue.begin(now).unwrap();
            queue.end(id, Duration::from_micros(step));
            queue.push(&tenants[tenant], (tenant, step));
            used[tenant] += step;
        }
        used.map(|used| (used + 5000) / 10_000 * 10)
    }

    #[test]
    fn tenants_get_equal_time_and_none_for_having_been_away() {
        let (mut queue, tenants) = (RunQueue::new(1), <[Tenancy; 3]>::default());
        (0..8).for_each(|_| queue.push(&tenants[0], (0, 100)));
        assert_eq!(run(&mut queue, &tenants), [900, 0, 0]);
        queue.push(&tenants[1], (1, 20));
        (0..3).for_each(|_| queue.push(&tenants[2], (2, 3000)));
        assert_eq!(run(&mut queue, &tenants), [300, 300, 300]);
    }

    #[test]
    fn overdue_steps_hold_up_only_their_own_tenant() {
        let (mut queue, [hostile, other], now) = (RunQueue::new(2), <[Tenancy; 2]>::default(), Instant::now());
        let begin = |queue: &mut RunQueue<_>, now| queue.begin(now).map(|(task, _)| task);
        (1..=3).for_each(|task| queue.push(&hostile, task));
        assert_eq!([begin(&mut queue, now), begin(&mut queue, now), begin(&mut queue, now)], [Some(1), Some(2), None]);
        assert!(!queue.is_waiting_for_others());
        queue.push(&other, 4);
        assert_eq!((begin(&mut queue, now), queue.is_waiting_for_others()), (None, true));
        assert_eq!([begin(&mut queue, now + OVERDUE), begin(&mut queue, now + 9 * OVERDUE)], [Some(4), None]);
    }
}
