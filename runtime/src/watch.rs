//! Stops a call at its deadline or when it is cancelled.

use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::executor::Pacer;
use crate::scope::{Request, Signal};
use crate::tally::Tally;
use crate::tenancy::{Claim, Running};
use crate::threads::yield_ready;
use crate::{Error, ErrorCode, Result, Scope, Tag, follow};

/// Stands in for longer time-outs, which the clock cannot represent.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 24 * 3600);

/// The reasons for which one call may have to stop.
#[derive(Clone)]
pub(crate) struct Watch {
    pub started: Instant,
    timeout: Duration,
    pub scope: Arc<Scope>,
    pub request: Option<Arc<Request>>,
    /// What the calls that are waiting for this one hold.
    pub ancestors: Option<Arc<[Claim]>>,
    pub tag: Option<Tag>,
    /// What the starts that it causes may spend, if a parent has used some of that.
    pub start_fuel: Option<u64>,
    pub tally: Option<Arc<Tally>>,
    pub feed: Option<Arc<follow::Shared>>,
}

/// What a call holds from its first yield or wait on an instance.
pub(crate) struct ProcessorShare<'a> {
    pub _running: Running<'a>,
    /// Only for a call that shares its caller's thread, and has no parent that is paced for it.
    pub pacer: Option<Pacer<'a>>,
}

impl Watch {
    #[inline]
    pub fn new(started: Instant, timeout: Duration, scope: Arc<Scope>, request: Option<Arc<Request>>) -> Self {
        Self { started, timeout, scope, request, ancestors: None, tag: None, start_fuel: None, tally: None, feed: None }
    }

    pub fn deadline(&self) -> Instant {
        self.started + self.timeout.min(FOREVER)
    }

    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.scope.is_closed()
            || self.request.as_ref().is_some_and(|request| request.cancelled.has_fired())
            || self.feed.as_ref().is_some_and(|feed| feed.is_left.has_fired())
        {
            return Err(self.cancellation());
        }
        Ok(())
    }

    #[cold]
    fn cancellation(&self) -> Error {
        self.scope.reason.get().cloned().unwrap_or_else(cancelled)
    }

    #[inline]
    pub fn check(&self, now: Instant) -> Result<()> {
        self.check_after(now - self.started)
    }

    #[inline]
    pub fn check_after(&self, elapsed: Duration) -> Result<()> {
        self.check_cancelled()?;
        if elapsed >= self.timeout { Err(timed_out(self.timeout)) } else { Ok(()) }
    }

    /// Runs `work` until it ends or the call must stop. Work that never waits costs no timer and no allocation.
    pub async fn guard<F: Future>(&self, mut work: Pin<&mut F>) -> Result<F::Output> {
        match poll_fn(|cx| Poll::Ready(work.as_mut().poll(cx))).await {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => Box::pin(self.guard_waiting(work, None)).await,
        }
    }

    /// Like [`Watch::guard`], for work that waits for its turn before its next step, with this `share`.
    ///
    /// The engine yields by waking itself, which tokio serves ahead of its timers and
    /// I/O. So `work` gets a waker of ours, and we turn that into tokio's own yield.
    pub async fn guard_waiting<F: Future>(
        &self,
        mut work: Pin<&mut F>,
        mut share: Option<ProcessorShare<'_>>,
    ) -> Result<F::Output> {
        let relay = Arc::new(Relay(Notify::new()));
        let waker = Waker::from(relay.clone());
        let mut stop = pin!(self.must_stop().fuse());
        let (mut pacer, mut is_ready) = (share.as_mut().and_then(|share| share.pacer.as_mut()), true);
        loop {
            match (is_ready, &self.ancestors) {
                (true, None) => tokio::task::yield_now().await,
                (true, Some(_)) => yield_ready().await,
                (false, _) => {
                    pacer.iter_mut().for_each(|pacer| pacer.sleep());
                    tokio::select! {
                        () = relay.0.notified() => {}
                        () = &mut stop => {}
                    }
                }
            }
            is_ready = true;
            pacer.iter_mut().for_each(|pacer| pacer.begin_round());
            // Within a round, the hook looks at the deadline after each slice of fuel.
            self.check(Instant::now())?;
            let mut began = std::time::Instant::now();
            while is_ready {
                self.check_cancelled()?;
                if pacer.as_ref().is_some_and(|pacer| !pacer.has_credit()) {
                    break;
                }
                let step = work.as_mut().poll(&mut Context::from_waker(&waker));
                if let Some(pacer) = &mut pacer {
                    let now = std::time::Instant::now();
                    pacer.spend(now - std::mem::replace(&mut began, now));
                }
                if let Poll::Ready(output) = step {
                    return Ok(output);
                }
                is_ready = pin!(relay.0.notified()).enable();
                if pacer.is_none() {
                    break;
                }
            }
        }
    }

    pub async fn must_stop(&self) {
        async fn fired(signal: Option<&Signal>) {
            match signal {
                Some(signal) => signal.fired().await,
                None => pending().await,
            }
        }
        tokio::select! {
            () = fired(self.request.as_ref().map(|request| &request.cancelled)) => {}
            () = fired(self.feed.as_ref().map(|feed| &feed.is_left)) => {}
            () = self.scope.closed.fired() => {}
            () = tokio::time::sleep_until(self.deadline()) => {}
        }
    }
}

#[cold]
pub(crate) fn timed_out(timeout: Duration) -> Error {
    Error::new(ErrorCode::Timeout, format!("the call did not finish within {timeout:?}"))
}

pub(crate) fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "the call was cancelled")
}

struct Relay(Notify);

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
