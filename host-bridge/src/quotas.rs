//! How much a plugin may store.

/// How much one plugin may store in one tenant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quotas {
    /// Bytes of one key.
    pub kv_key: u64,
    /// Bytes of one value, as compact JSON.
    pub kv_value: u64,
    /// Bytes of all keys and values.
    pub kv_total: u64,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { kv_key: 256, kv_value: 64 << 10, kv_total: 1 << 20 }
    }
}
