//! How much a plugin has stored. It needs no permission.

use serde::Serialize;
use witcell_core::{Context, Result};

use crate::storage::{Storage, StorageQuotas};

/// The bytes that a plugin has stored, and its quotas. It serializes as the answer to `storage.usage`.
#[derive(Serialize)]
pub struct Usage {
    pub(crate) kv: Quota,
    pub(crate) blob: Quota,
}

#[derive(Serialize)]
pub(crate) struct Quota {
    pub(crate) used: u64,
    pub(crate) limit: u64,
}

/// Reads the usage of a session's plugin.
pub async fn usage(ctx: Context) -> Result<Usage> {
    let (Storage { kv, blobs, .. }, space) = (ctx.plugin.host().capability()?, &ctx.plugin.space);
    let (kv, blob) = (kv.kv_usage(space).await?, blobs.blob_usage(space).await?);
    let quotas = StorageQuotas::of(&ctx.plugin.tenant);
    Ok(Usage { kv: Quota { used: kv, limit: quotas.kv_total }, blob: Quota { used: blob, limit: quotas.blob_total } })
}
