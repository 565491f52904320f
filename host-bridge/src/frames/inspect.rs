//! What a trusted client is told of its session.

use serde::Serialize;
use serde_json::{Value, json};

use super::methods::stored;
use crate::capability::usage::{Usage, usage};
use crate::session::Ctx;
use crate::{Binding, Blob, JsonText, Result};

/// Of values, and of blobs.
const MAX_LISTED: usize = 500;

/// The payload of `control.opened`.
pub(super) fn opening(ctx: &Ctx, files: &str) -> Value {
    let entry = ctx.workspace().and_then(|workspace| workspace.entry.as_ref());
    let workspace = ctx.workspace().map(|workspace| {
        let providers: Vec<_> = workspace.capture_providers.iter().map(|provider| &provider.id.0).collect();
        json!({
            "id": workspace.id, "has_page": entry.is_some(),
            "allowed_placements": workspace.allowed_placements, "capture_providers": providers,
        })
    });
    json!({ "workspace": workspace, "files": files, "entry": entry.map(|entry| &entry.0) })
}

#[derive(Serialize)]
pub(super) struct Inspection {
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
pub(super) async fn inspect(ctx: &Ctx, prefix: String) -> Result<Inspection> {
    let (store, space) = (&ctx.plugin.host().store, &ctx.plugin.space);
    let (keys, mut values) = (store.kv_keys(space, prefix, String::new(), MAX_LISTED as u32 + 1).await?, Vec::new());
    for key in keys.iter().take(MAX_LISTED).cloned() {
        if let Some(text) = store.kv_get(space, key.clone()).await? {
            values.push(Entry { key, value: stored(text)? });
        }
    }
    let blobs = store.blobs(space, None).await?;
    Ok(Inspection {
        usage: usage(ctx.clone()).await?,
        binding: ctx.binding(),
        snapshot: ctx.snapshot().map(|snapshot| snapshot.text.clone()),
        values_cut: keys.len() > MAX_LISTED,
        blobs_cut: blobs.len() > MAX_LISTED,
        blobs: blobs.into_iter().take(MAX_LISTED).map(|blob| ctx.describe(blob)).collect(),
        values,
    })
}
