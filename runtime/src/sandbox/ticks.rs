//! Tells that next to no time has passed, at a fraction of the cost of reading the clock.

/// At most 30 µs on any processor of 1 GHz or more.
const MOMENT: u64 = 30_000;

/// A reading of the processor's time stamp counter.
#[derive(Default)]
pub(super) struct Ticks(u64);

impl Ticks {
    /// Returns true, and takes a new reading, unless the last was a moment ago. A counter that jumps, as it may
    /// between cores, gives true.
    #[inline]
    pub fn have_advanced(&mut self) -> bool {
        let Some(now) = counter() else { return true };
        let have_advanced = now.wrapping_sub(self.0) > MOMENT;
        if have_advanced {
            self.0 = now;
        }
        have_advanced
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "no safe wrapper reads the counter")]
#[inline]
fn counter() -> Option<u64> {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    Some(unsafe { std::arch::x86_64::_rdtsc() })
}

#[cfg(not(target_arch = "x86_64"))]
fn counter() -> Option<u64> {
    None
}
