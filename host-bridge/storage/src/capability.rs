//! The doors to values and blobs: WIT imports and frame methods.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use witcell_core::store::Space;
use witcell_core::{
    Capability, Context, HostState, JsonText, Permission, PluginState, Registry, Result, SessionState, Tenant, anyone,
    invalid_request, method, wire,
};

use super::bindings::types::Json;
use super::bindings::{blobs, storage, storage_async};
use crate::blobs::{BlobState, Blobs, read_blob};
use crate::kv::{Kv, stored_json};
use crate::refs::{BlobName, LentBlobs, SessionBlobs, lent};
use crate::storage::{HeldInTrash, STORAGE_BLOB, STORAGE_KV, Storage, keep_sweeping};
use crate::store::KvEntry;
use crate::usage;
use crate::usage::Quota;
use crate::wasi::{self, BLOBSTORE, KEYVALUE};

const MAX_LENT: usize = 64;
/// A blob on its way to a bucket may take longer than the Bridge would wait.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(600);

#[async_trait::async_trait]
impl Capability for Storage {
    fn register(&self, registry: &mut Registry) {
        registry.permission(
            Permission::new(STORAGE_KV, "keep small values")
                .guarding("witcell:host/storage")
                .guarding("witcell:host/storage-async")
                .guarding(KEYVALUE),
        );
        registry
            .permission(Permission::new(STORAGE_BLOB, "keep files").guarding("witcell:host/blobs").guarding(BLOBSTORE));
        register_kv(registry);
        register_blob_imports(registry);
        register_blob_methods(registry);
        wasi::register(registry.imports());
    }

    async fn start(&self, host: &Arc<HostState>) -> Result<()> {
        self.sweep().await;
        host.spawn(keep_sweeping(Arc::downgrade(host)));
        Ok(())
    }

    fn warnings(&self, plugin: &PluginState) -> Vec<String> {
        let workspaces = plugin
            .manifest
            .workspaces
            .iter()
            .filter(|workspace| workspace.drops().is_some() && !plugin.manifest.declares(STORAGE_BLOB));
        workspaces
            .map(|workspace| {
                format!("the workspace `{}` takes drops, but cannot read them without `{STORAGE_BLOB}`", workspace.id)
            })
            .collect()
    }

    async fn lend(&self, caller: &Context, provider: &Context, items: &[Value]) -> Result<()> {
        if items.len() > MAX_LENT {
            return Err(invalid_request(format!("one call lends at most {MAX_LENT} blobs")));
        }
        Blobs::open(caller)?;
        let mut blobs = Vec::new();
        for item in items {
            let name = BlobName::deserialize(item).map_err(|problem| invalid_request(format!("`lend`: {problem}")))?;
            blobs.push(caller.own_blob(&String::from(name)).await?);
        }
        provider.state(|| LentBlobs(blobs));
        Ok(())
    }

    fn session_closed(&self, ctx: &Context) {
        ctx.existing_state().into_iter().for_each(BlobState::discard_all);
    }

    async fn before_purge(&self, tenant: &Tenant, space: &Space) -> Result<()> {
        if self.blobs.is_trash_held().await? {
            tenant.state::<HeldInTrash>().0.fetch_add(self.blobs.blob_usage(space).await?, Relaxed);
        }
        Ok(())
    }

    async fn after_purge(&self, _: &Tenant, space: &Space) -> Result<()> {
        self.kv.kv_purge(space).await?;
        self.blobs.blob_purge(space).await?;
        self.empty_blob_trash(None).await.map(drop)
    }
}

fn register_kv(registry: &mut Registry) {
    fn entries(entries: Vec<(String, Option<Json>)>) -> Vec<KvEntry> {
        entries.into_iter().map(|(key, value)| (key, value.map(|json| json.text))).collect()
    }

    macro_rules! both_forms {
        ($function:ident, $run:expr) => {
            registry.guarded_func(storage::$function, Kv::open, $run);
            registry.guarded_concurrent_func(storage_async::$function, Kv::open, $run);
        };
    }
    both_forms!(GET, |kv, (key,)| async move { Ok(kv.get(key).await?.map(|text| Json { text })) });
    both_forms!(SET, |kv, (key, value)| async move { kv.set(key, value.text).await });
    both_forms!(DELETE, |kv, (key,)| async move { kv.delete(key).await });
    both_forms!(KEYS, |kv, (prefix, after, limit)| async move { kv.keys(prefix, after, limit).await });
    both_forms!(SCAN, |kv, (prefix, after, limit)| async move {
        Ok(kv.scan(prefix, after, limit).await?.into_iter().map(|(key, text)| (key, Json { text })).collect())
    });
    both_forms!(BATCH, |kv, (expect, writes)| async move { kv.batch(entries(expect), entries(writes)).await });
    registry.guarded_func(storage::USAGE, anyone, |ctx, ()| async move {
        let quota = |Quota { used, limit }| storage::Quota { used, limit };
        usage(ctx).await.map(|usage| storage::Totals { kv: quota(usage.kv), blob: quota(usage.blob) })
    });

    registry
        .method("storage.get", method!(kv = Kv::open, |key: String| kv.get(key).await?.map(stored_json).transpose()?))
        .ordered();
    registry
        .method("storage.set", method!(kv = Kv::open, |key: String, value: JsonText| kv.set(key, value.into()).await?))
        .ordered();
    registry.method("storage.delete", method!(kv = Kv::open, |key: String| kv.delete(key).await?)).ordered();
    registry.method("storage.usage", method!(ctx = anyone, || usage(ctx).await?)).ordered();
}

fn register_blob_imports(registry: &mut Registry) {
    registry.guarded_func(blobs::BEGIN, Blobs::open, |blobs, (media_type, filename)| async move {
        blobs.begin(media_type, filename).await
    });
    registry.guarded_func(blobs::CHUNK, Blobs::open, |blobs, (upload, data)| async move {
        blobs.chunk(&upload, data, None).await
    });
    registry.guarded_func(blobs::COMMIT, Blobs::open, |blobs, (upload,)| async move {
        blobs.commit(&upload, None).await.map(Into::into)
    });
    registry.guarded_func(blobs::ABORT, Blobs::open, |blobs, (upload,)| async move { blobs.abort(&upload).await });
    registry.guarded_func(blobs::LIST, Blobs::open, |blobs, ()| async move {
        Ok(blobs.list().await?.into_iter().map(Into::into).collect())
    });
    registry.guarded_func(blobs::RESOLVE, Blobs::open, |blobs, (blob,)| async move {
        blobs.resolve(&blob).await.map(Into::into)
    });
    registry.guarded_func(blobs::DELETE, Blobs::open, |blobs, (blob,)| async move { blobs.delete(&blob).await });
    registry.guarded_func(blobs::READ, anyone, |ctx, (blob, offset, length)| read_blob(ctx, blob, offset, length));
    registry.func(blobs::LENT, |call, ()| {
        let session = SessionState::of(call.scope());
        (lent(session).iter().map(|blob| session.describe_blob(blob.clone()).into()).collect(),)
    });
}

fn register_blob_methods(registry: &mut Registry) {
    let begin = method!(blobs = Blobs::open, |media_type: Option<String>, filename: Option<String>| {
        json!({ "upload_id": blobs.begin(media_type, filename).await? })
    });
    let chunk = method!(blobs = Blobs::open, |upload_id: String, data: wire::Bytes, offset: Option<u64>| {
        blobs.chunk(&upload_id, data.0, offset).await?
    });
    let commit =
        method!(blobs = Blobs::open, |upload_id: String, size: Option<u64>| { blobs.commit(&upload_id, size).await? });
    let abort = method!(blobs = Blobs::open, |upload_id: String| blobs.abort(&upload_id).await?);
    let delete = method!(blobs = Blobs::open, |blob_id: String| blobs.delete(&blob_id).await?);
    let resolve = method!(blobs = Blobs::open, |blob_id: String| blobs.resolve(&blob_id).await?);
    registry.method("storage.blob_begin", begin).ordered();
    registry.method("storage.blob_chunk", chunk).ordered();
    registry.method("storage.blob_commit", commit).ordered().timeout(COMMIT_TIMEOUT);
    registry.method("storage.blob_abort", abort).ordered();
    registry.method("storage.blob_delete", delete).ordered();
    registry.method("storage.blob_list", method!(blobs = Blobs::open, || blobs.list().await?)).ordered();
    registry.method("storage.blob_resolve", resolve).ordered();
}
