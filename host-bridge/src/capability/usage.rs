//! How much a plugin has stored. It needs no permission.

use serde::Serialize;

use crate::Result;
use crate::session::Ctx;

#[derive(Serialize)]
pub(crate) struct Usage {
    pub kv: Quota,
    pub blob: Quota,
}

#[derive(Serialize)]
pub(crate) struct Quota {
    pub used: u64,
    pub limit: u64,
}

pub(crate) async fn usage(ctx: Ctx) -> Result<Usage> {
    let host = ctx.plugin.host();
    let ((kv, blob), quotas) = (host.store.usage(&ctx.plugin.space).await?, &host.settings.quotas);
    Ok(Usage { kv: Quota { used: kv, limit: quotas.kv_total }, blob: Quota { used: blob, limit: quotas.blob_total } })
}
