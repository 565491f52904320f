//! The Bridge's methods: each decodes its params, calls a capability and encodes the result.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;

use super::{Answer, Connection, Work, encode_plain, method, unknown_method};
use crate::agent::{self, Side};
use crate::capability::blobs::Blobs;
use crate::capability::files::Files;
use crate::capability::kv::Kv;
use crate::capability::services;
use crate::capability::ui::Ui;
use crate::capability::usage::usage;
use crate::capability::workers::{self, BRIDGE_TIMEOUT, Invocation, bridge_timeout};
use crate::wire::{self, Bytes, Fields};
use crate::{Caller, Error, ErrorCode, JsonText, Outcome, Result, Run, random_id, workspace};

/// A person may take longer over a dialog than the Bridge would wait for a machine, and so may a blob on its way to a bucket.
const LONG_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) type Request = BoxFuture<'static, Result<Vec<u8>>>;

/// A blob by its id or ref, or as the object that other methods return.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a blob, its `blob_id` or its `ref`")]
enum BlobName {
    Name(String),
    Id { blob_id: String },
    Ref { r#ref: String },
}

impl From<BlobName> for String {
    fn from(blob: BlobName) -> Self {
        let (BlobName::Name(name) | BlobName::Id { blob_id: name } | BlobName::Ref { r#ref: name }) = blob;
        name
    }
}

impl Connection {
    /// `admitted` is the verdict of the limits on frames.
    pub(super) fn dispatch(&self, name: &str, params: Fields<'_>, admitted: Result<()>) -> Result<Work> {
        let request = match name {
            "worker.invoke" => return admitted.and_then(|()| self.invoke(params, None)),
            "host.service.invoke" if params.is("service_id", workspace::SERVICE) => {
                // It answers with an envelope of its own when time is up, or the session ends.
                return Ok(admitted.and_then(|()| self.request(name, params))?.map(Answer::from).boxed());
            }
            "context.publish" => self.publish(params, admitted)?,
            _ => admitted.and_then(|()| self.request(name, params))?,
        };
        let ctx = self.session.ctx.clone();
        let lane = (name.starts_with("storage.") || name.starts_with("context.")).then(|| self.storage.clone());
        let patience =
            if name.starts_with("files.") || name == "storage.blob_commit" { LONG_TIMEOUT } else { BRIDGE_TIMEOUT };
        let request = async move {
            let Some(lane) = lane else { return ctx.while_open(request).await };
            // Once a write has begun, it gets its real answer even if the session closes.
            let _turn = lane.lock().await;
            ctx.check_open()?;
            request.await
        };
        Ok(Box::pin(async move {
            tokio::time::timeout(patience, request).await.unwrap_or_else(|_| Err(bridge_timeout(patience))).into()
        }))
    }

    fn request(&self, name: &str, mut params: Fields<'_>) -> Result<Request> {
        let (ctx, format) = (self.session.ctx.clone(), self.format);
        // With the capability opened first, so that a denial comes before any other complaint.
        macro_rules! with {
            ($handle:ident = $capability:ty, $($method:tt)*) => {{
                let $handle = <$capability>::open(&ctx)?;
                method!(format, params, $($method)*)
            }};
        }
        Ok(match name {
            "bridge.ready" => method!(format, params, || ctx.context()),
            "context.refreshed" => method!(format, params, |refresh_id: Option<u64>| ctx.note_refreshed(refresh_id)),
            "events.emit" => with!(ui = Ui, |name: String, payload: Option<JsonText>| {
                ui.emit(name, payload.as_ref().map_or("null", JsonText::as_str)).await?
            }),
            "storage.get" => with!(kv = Kv, |key: String| kv.get(key).await?.map(stored).transpose()?),
            "storage.set" => with!(kv = Kv, |key: String, value: JsonText| kv.set(key, value.into()).await?),
            "storage.delete" => with!(kv = Kv, |key: String| kv.delete(key).await?),
            "storage.usage" => method!(format, params, || usage(ctx).await?),
            "storage.blob_begin" => with!(blobs = Blobs, |media_type: Option<String>, filename: Option<String>| {
                json!({ "upload_id": blobs.begin(media_type, filename).await? })
            }),
            "storage.blob_chunk" => with!(blobs = Blobs, |upload_id: String, data: Bytes, offset: Option<u64>| {
                blobs.chunk(&upload_id, data.0, offset).await?
            }),
            "storage.blob_commit" => {
                with!(blobs = Blobs, |upload_id: String, size: Option<u64>| { blobs.commit(&upload_id, size).await? })
            }
            "storage.blob_abort" => with!(blobs = Blobs, |upload_id: String| blobs.abort(&upload_id).await?),
            "storage.blob_delete" => with!(blobs = Blobs, |blob_id: String| blobs.delete(&blob_id).await?),
            "storage.blob_list" => with!(blobs = Blobs, || blobs.list().await?),
            "storage.blob_resolve" => with!(blobs = Blobs, |blob_id: String| blobs.resolve(&blob_id).await?),
            "files.open_file" => {
                with!(files = Files, |extensions: Vec<String>, max_bytes: Option<u64>, title: Option<String>| {
                    files.open_file(extensions, max_bytes, title).await?
                })
            }
            "files.export_blob" => with!(files = Files, |blob: BlobName, suggested_filename: Option<String>| {
                json!({ "saved": files.export_blob(&String::from(blob), suggested_filename).await? })
            }),
            "files.export_data" => {
                with!(files = Files, |data: Bytes, media_type: Option<String>, suggested_filename: Option<String>| {
                    json!({ "saved": files.export_data(data.0, media_type, suggested_filename).await? })
                })
            }
            "worker.status" => {
                method!(format, params, |request_id: String| json!({ "state": ctx.scope.status(&request_id) }))
            }
            "worker.cancel" => {
                method!(format, params, |request_id: String| json!({ "state": ctx.scope.cancel(&request_id) }))
            }
            "host.service.invoke" => {
                let (service_id, method, inner) =
                    (params.take("service_id")?, params.take("method")?, params.raw("params"));
                params.finish()?;
                services::invoke(Caller { ctx, run: None }, service_id, method, format, inner.into()).boxed()
            }
            "ui.set_title" => with!(ui = Ui, |title: String| ui.set_title(title).await?),
            "ui.set_dirty" => with!(ui = Ui, |dirty: bool| ui.set_dirty(dirty).await?),
            "ui.request_placement" => with!(ui = Ui, |placement: String| ui.request_placement(&placement).await?),
            "ui.report_crash" => with!(ui = Ui, |message: String| ui.report_crash(message).await?),
            "ui.open_external" => with!(ui = Ui, |url: String, user_activated: Option<bool>| {
                ui.open_external(&url, user_activated == Some(true)).await?
            }),
            "ui.capture_complete" => self.capture_complete(params)?,
            "agent.trigger" => method!(format, params, |message: String, capture_provider_id: Option<String>| {
                agent::trigger(ctx, Side::Client, message, capture_provider_id, None).await?
            }),
            "ui.close" => with!(ui = Ui, || ui.close()),
            _ => return Err(unknown_method(name)),
        })
    }

    pub(super) fn invoke(&self, mut params: Fields<'_>, run: Option<Run>) -> Result<Work> {
        let (ctx, format) = (self.session.ctx.clone(), self.format);
        let request_id = params.take::<Option<String>>("request_id")?.unwrap_or_else(random_id);
        let mut invocation = Invocation {
            target: params.take("target")?,
            operation: params.take("operation")?,
            input: params.raw("input").into(),
            timeout_ms: params.take("timeout_ms")?,
            policy: params.take("policy")?,
            lend: params.take::<Option<Vec<BlobName>>>("lend")?.into_iter().flatten().map(String::from).collect(),
            format,
            ticket: None,
            parent: None,
            run,
        };
        params.finish()?;
        invocation.ticket = Some(ctx.scope.ticket(&request_id)?);
        Ok(Box::pin(async move {
            let Outcome { result, receipt } = workers::invoke(ctx, invocation).await;
            let (request_id, receipt) = (encode_plain(format, &request_id), encode_plain(format, &receipt));
            match result {
                Ok(output) => {
                    let fields = vec![("request_id", request_id), ("output", output), ("receipt", receipt)];
                    Ok(wire::object(format, fields)).into()
                }
                Err(error) => Answer(Err(error), vec![("request_id", request_id), ("receipt", receipt)]),
            }
        }))
    }
}

pub(super) fn stored(text: String) -> Result<JsonText> {
    JsonText::parse(&text)
        .map_err(|cause| Error::new(ErrorCode::RequestFailed, format!("the stored value is damaged: {cause}")))
}
