//! The quotas that the core enforces. Each capability has its own.

/// How much of the host a session and a tenant may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quotas {
    /// A session's frames each second. It may send twice as many in a burst.
    pub frame_rate: u32,
    /// Bytes of answers and events that a client may leave unread.
    pub unread_frames: usize,
    /// Bytes of compiled code, mounted files and pages that all of a tenant's loaded plugins keep in memory.
    pub loaded_total: u64,
    /// Plugins that a tenant may have installed.
    pub installations: u64,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { frame_rate: 1000, unread_frames: 512 << 20, loaded_total: 4 << 30, installations: u64::MAX }
    }
}
