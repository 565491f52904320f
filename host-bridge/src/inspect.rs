//! `control.inspect`, which tells a trusted client what several capabilities know of its session.

use serde::Serialize;
use witcell_agent::{Binding, binding_of, snapshot_of};
use witcell_core::{Capability, Context, JsonText, Registry, Result, anyone, method};
use witcell_storage::{Blob, SessionBlobs, Storage, Usage, stored_json, usage};

/// Of values, and of blobs.
const MAX_LISTED: usize = 500;

pub(crate) struct Inspector;

impl Capability for Inspector {
    fn register(&self, registry: &mut Registry) {
        registry.method(
            "control.inspect",
            method!(ctx = anyone, |prefix: Option<String>| inspect(&ctx, prefix.unwrap_or_default()).await?),
        );
    }
}

#[derive(Serialize)]
struct Inspection {
    binding: Binding,
    snapshot: Option<JsonText>,
    usage: Usage,
    values: Vec<Entry>,
    blobs: Vec<Blob>,
    /// Whether there are more than these.
    values_cut: bool,
    blobs_cut: bool,
}

#[derive(Serialize)]
struct Entry {
    key: String,
    value: JsonText,
}

/// It is the host that looks, so no grant is needed. Only values whose keys begin with `prefix` are listed.
async fn inspect(ctx: &Context, prefix: String) -> Result<Inspection> {
    let (Storage { kv, blobs, .. }, space) = (ctx.plugin.host().capability()?, &ctx.plugin.space);
    let values = kv.kv_scan(space, prefix, String::new(), MAX_LISTED as u32 + 1).await?;
    let entry = |(key, text)| Ok(Entry { key, value: stored_json(text)? });
    let blobs = blobs.blobs(space, None).await?;
    Ok(Inspection {
        usage: usage(ctx.clone()).await?,
        binding: binding_of(ctx),
        snapshot: snapshot_of(ctx),
        values_cut: values.len() > MAX_LISTED,
        blobs_cut: blobs.len() > MAX_LISTED,
        blobs: blobs.into_iter().take(MAX_LISTED).map(|blob| ctx.describe_blob(blob)).collect(),
        values: values.into_iter().take(MAX_LISTED).map(entry).collect::<Result<_>>()?,
    })
}
