//! The processor time of a thread. Unlike the wall clock, it stands still while the system runs something else.

use std::time::Duration;

#[derive(Clone, Copy)]
pub(super) struct ThreadClock(#[cfg(target_os = "linux")] libc::clockid_t);

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no safe wrapper reads the clock of another thread")]
impl ThreadClock {
    pub fn of_this_thread() -> Self {
        let mut id = libc::CLOCK_MONOTONIC;
        // SAFETY: the thread must be alive, and it is the caller. The pointer is valid for writing one id.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut id) };
        Self(id)
    }

    /// From any thread. It is zero once the thread has ended.
    pub fn now(self) -> Duration {
        let mut time = libc::timespec::default();
        // SAFETY: the pointer is valid for writing one `timespec`. The kernel refuses an id that names no clock.
        unsafe { libc::clock_gettime(self.0, &raw mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

/// Elsewhere the wall clock stands in for it.
#[cfg(not(target_os = "linux"))]
impl ThreadClock {
    pub fn of_this_thread() -> Self {
        Self()
    }

    pub fn now(self) -> Duration {
        static ORIGIN: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
        ORIGIN.elapsed()
    }
}
