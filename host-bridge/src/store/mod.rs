//! Durable state, behind one trait.
//!
//! Each method is one whole transaction and carries its quota in, so that a
//! database shared by several nodes can enforce it. No SQL type crosses this line.

pub(crate) mod sqlite;

use std::sync::Arc;

use crate::{Error, ErrorCode, Result};

/// Whose data it is. Every query is confined to one.
#[derive(Clone)]
pub(crate) struct Space {
    pub tenant: Arc<str>,
    pub owner: Arc<str>,
}

pub(crate) struct KvWrite {
    pub key: String,
    /// Compact JSON, or `None` to delete.
    pub value: Option<String>,
}

#[async_trait::async_trait]
pub(crate) trait Store: Send + Sync {
    async fn kv_get(&self, space: &Space, key: String) -> Result<Option<String>>;

    /// Applies all the writes or none, and returns once they are durable.
    async fn kv_write(&self, space: &Space, writes: Vec<KvWrite>, quota: u64) -> Result<()>;
}

/// A write that frees room always passes, so data over a lowered quota can shrink.
fn check_kv_total(before: u64, after: u64, quota: u64) -> Result<()> {
    if after > quota && after > before {
        let message = format!("the stored keys and values would take {after} bytes, and the limit is {quota}");
        return Err(Error::new(ErrorCode::KvTotalQuotaExceeded, message));
    }
    Ok(())
}
