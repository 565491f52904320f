//! A call's work on the dedicated threads, which its caller can take back between two steps.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::clock::ThreadClock;
use super::queue::OVERDUE;
use super::scheduler::Shared;
use crate::Tenancy;

/// A step that takes this long without using the processor is blocked, and not merely put aside.
const BLOCKED: Duration = Duration::from_millis(250);

type Work = BoxFuture<'static, ()>;

pub(super) struct Task {
    pub tenancy: Tenancy,
    scheduler: Arc<Shared>,
    phase: Mutex<Phase>,
}

enum Phase {
    Queued(Work),
    Running(Running),
    Asleep(Work),
    /// It has ended, or its caller has taken it back.
    Gone,
}

struct Running {
    clock: ThreadClock,
    /// The clock's reading when the step began.
    began: Duration,
    is_woken: bool,
    /// Where the work goes after this step, if the caller wants it back.
    recall: Option<oneshot::Sender<Work>>,
}

/// The caller's end of a task. Dropping it drops the work, at once or after its running step.
pub(crate) struct Job<T> {
    task: Arc<Task>,
    output: oneshot::Receiver<std::thread::Result<T>>,
}

impl Task {
    pub fn new<T: Send + 'static>(
        scheduler: Arc<Shared>,
        tenancy: Tenancy,
        work: impl Future<Output = T> + Send + 'static,
    ) -> (Arc<Self>, Job<T>) {
        let (sender, output) = oneshot::channel();
        let work = AssertUnwindSafe(work).catch_unwind().map(|output| drop(sender.send(output)));
        let task = Arc::new(Self { tenancy, scheduler, phase: Mutex::new(Phase::Queued(Box::pin(work))) });
        (task.clone(), Job { task, output })
    }

    /// Polls the work once. Returns the task if it is ready for another step.
    pub fn step(self: Arc<Self>, clock: ThreadClock, began: Duration) -> Option<Arc<Self>> {
        let mut phase = self.phase.lock();
        let Phase::Queued(mut work) = std::mem::replace(&mut *phase, Phase::Gone) else { return None };
        *phase = Phase::Running(Running { clock, began, is_woken: false, recall: None });
        drop(phase);

        let has_ended = work.as_mut().poll(&mut Context::from_waker(&Waker::from(self.clone()))).is_ready();

        let mut phase = self.phase.lock();
        let Phase::Running(Running { is_woken, recall, .. }) = std::mem::replace(&mut *phase, Phase::Gone) else {
            unreachable!("only this thread ends the step")
        };
        if has_ended || recall.is_some() {
            // Dropping the work may wake this task, which takes the lock.
            drop(phase);
            if let Some(caller) = recall.filter(|_| !has_ended) {
                drop(caller.send(work));
            }
            return None;
        }
        *phase = if is_woken { Phase::Queued(work) } else { Phase::Asleep(work) };
        drop(phase);
        is_woken.then_some(self)
    }

    /// The work comes at once, or after its running step. It never comes if it has ended.
    fn recall(&self) -> oneshot::Receiver<Work> {
        let ((sender, work), mut phase) = (oneshot::channel(), self.phase.lock());
        match std::mem::replace(&mut *phase, Phase::Gone) {
            Phase::Queued(own) | Phase::Asleep(own) => drop(sender.send(own)),
            Phase::Running(running) => *phase = Phase::Running(Running { recall: Some(sender), ..running }),
            Phase::Gone => {}
        }
        work
    }

    /// By the thread's own clock, so that a step which the system has merely put aside is not taken for a long one.
    fn is_overdue(&self) -> bool {
        matches!(&*self.phase.lock(), Phase::Running(step) if step.clock.now().saturating_sub(step.began) > OVERDUE)
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        let mut phase = self.phase.lock();
        match std::mem::replace(&mut *phase, Phase::Gone) {
            Phase::Asleep(work) => {
                *phase = Phase::Queued(work);
                drop(phase);
                self.scheduler.push(self.clone());
            }
            Phase::Running(running) => *phase = Phase::Running(Running { is_woken: true, ..running }),
            other => *phase = other,
        }
    }
}

impl<T> Job<T> {
    /// Finishes work that has been told to stop, on the caller's own thread so that it waits in no queue.
    /// Returns `None` if it is in a step that is overdue or blocked, after which it will be dropped.
    pub async fn finish_here(mut self) -> Option<T> {
        let mut recalled = self.task.recall();
        let (began, waiting) = (Instant::now(), tokio::time::Instant::now());
        while !self.task.is_overdue() && began.elapsed() < BLOCKED {
            // The longer it has waited, the less often it looks.
            let pause = waiting.elapsed().max(OVERDUE) / 4;
            if let Ok(work) = tokio::time::timeout(pause, &mut recalled).await {
                if let Ok(work) = work {
                    work.await;
                }
                return Some((&mut self).await);
            }
        }
        None
    }
}

impl<T> Future for Job<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let output = std::task::ready!(self.output.poll_unpin(cx)).expect("only the job itself drops unfinished work");
        Poll::Ready(output.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        drop(self.task.recall());
    }
}
