//! Pictures of a workspace: asking for one, checking it, and storing it.

use std::collections::HashMap;
use std::io::Cursor;

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use witcell_core::ids::random_id;
use witcell_core::{Context, Error, ErrorCode, File, Result, Workspace};
use witcell_storage::{Blob, Blobs, STORAGE_BLOB, StorageQuotas, import_files};

use super::bindings::agent::Picture;
use crate::session::{SessionAgent, Side};
use crate::settings::{AGENT_CAPTURE, WINDOW};

/// A PNG picture of a workspace. It serializes without its bytes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Capture {
    /// One of the workspace's `capture_providers`.
    pub provider_id: String,
    /// Where it is stored, among the plugin's blobs.
    #[serde(flatten)]
    pub blob: Blob,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    #[serde(skip)]
    png: Bytes,
}

impl Capture {
    /// The picture's file.
    pub fn png(&self) -> &[u8] {
        &self.png
    }
}

/// The host's open requests by id, each with its provider.
type Requests = Mutex<HashMap<String, (String, oneshot::Sender<Result<Capture>>)>>;

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::CaptureFailed, message)
}

/// Asks a session's workspace for a picture from one of its `capture_providers`.
pub async fn request_capture(ctx: &Context, provider_id: &str) -> Result<Capture> {
    Captures::open(ctx)?.request(provider_id).await
}

pub(crate) struct Captures(Context);

impl Captures {
    pub fn open(ctx: &Context) -> Result<Self> {
        ctx.require(AGENT_CAPTURE)?;
        ctx.require(STORAGE_BLOB)?;
        Ok(Self(ctx.clone()))
    }

    /// Asks the session's owner for a picture.
    pub async fn request(&self, provider_id: &str) -> Result<Capture> {
        let (ctx, max_long_edge) = (&self.0, self.max_long_edge(provider_id)?);
        let (id, (sender, answer)) = (random_id(), oneshot::channel());
        {
            let mut open = ctx.state(Requests::default).lock();
            open.retain(|_, (_, waiter)| !waiter.is_closed());
            open.insert(id.clone(), (provider_id.into(), sender));
        }
        let request = json!({ "capture_id": id, "provider_id": provider_id, "max_long_edge": max_long_edge });
        let (deadline, waiter) = (Instant::now() + WINDOW, ctx.ask_owner("host.capture_requested", &request));
        ctx.while_open(async {
            let handled = waiter.finish(deadline).await;
            // A worker has had its chance when its handler ends.
            let deadline = if ctx.owner() == Side::Client { deadline } else { Instant::now() };
            timeout_at(deadline, answer).await.ok().and_then(Result::ok).unwrap_or_else(|| {
                let cause = handled
                    .and_then(Result::err)
                    .map(|code| format!(": its handler failed with {code}"))
                    .unwrap_or_default();
                Err(failure(format!("the provider `{provider_id}` gave no picture{cause}")))
            })
        })
        .await
    }

    /// Stores a provider's picture, or takes its word that there is none. With a `capture_id` it
    /// answers the host's request, and without one it is the plugin's own capture.
    pub async fn complete(
        &self,
        side: Side,
        provider_id: &str,
        capture_id: Option<&str>,
        picture: Result<Picture, String>,
    ) -> Result<Capture> {
        self.0.check_owner(side)?;
        let waiter = capture_id.map(|id| self.claim(id, provider_id)).transpose()?;
        let capture = match picture {
            Ok(picture) => self.store(provider_id, picture).await,
            Err(reason) => Err(failure(format!("the provider gave no picture: {reason:.200}"))),
        };
        if let Some(waiter) = waiter
            && let Err(Ok(unwanted)) = waiter.send(capture.clone())
        {
            self.discard(&unwanted).await;
            return Err(failure("the host no longer waits for this capture"));
        }
        capture
    }

    pub(crate) async fn discard(&self, capture: &Capture) {
        if let Err(cause) = async { Blobs::open(&self.0)?.delete(&capture.blob.blob_id).await }.await {
            tracing::warn!("an unused capture stays among the blobs of {}: {cause}", self.0.plugin.manifest.id);
        }
    }

    fn claim(&self, id: &str, provider_id: &str) -> Result<oneshot::Sender<Result<Capture>>> {
        let mut open = self.0.state(Requests::default).lock();
        open.retain(|_, (_, waiter)| !waiter.is_closed());
        match open.get(id).is_some_and(|(provider, _)| provider == provider_id).then(|| open.remove(id)).flatten() {
            Some((_, waiter)) => Ok(waiter),
            None => Err(failure(format!("the host waits for no capture \"{id:.64}\" of \"{provider_id:.64}\""))),
        }
    }

    fn max_long_edge(&self, provider_id: &str) -> Result<u32> {
        let mut providers = self.0.workspace().into_iter().flat_map(Workspace::capture_providers);
        let provider = providers.find(|(id, _)| *id == provider_id);
        provider.map(|(_, max_long_edge)| max_long_edge).ok_or_else(|| {
            failure(format!("\"{provider_id:.64}\" is not among the `capture_providers` of this session's workspace"))
        })
    }

    async fn store(&self, provider_id: &str, Picture { png, width, height }: Picture) -> Result<Capture> {
        let (limit, plugin) = (self.max_long_edge(provider_id)?, &self.0.plugin);
        if width.max(height) > limit {
            return Err(failure(format!("{width} by {height} pixels is more than the `max_long_edge` of {limit}")));
        }
        let (png, most) = (Bytes::from(png), StorageQuotas::of(&plugin.tenant).blob);
        if png.len() as u64 > most {
            return Err(failure(format!("the picture has more than the {most} bytes that a blob may have")));
        }
        let bytes = png.clone();
        plugin.tenant.offload(move || check_png(&bytes, (width, height))).await.map_err(failure)?;
        let file = File::new(format!("capture-{provider_id}.png"), Cursor::new(png.clone()));
        match import_files(&self.0, vec![file], &["png".into()], None).await {
            Ok(mut blobs) => Ok(Capture { provider_id: provider_id.into(), blob: blobs.remove(0), width, height, png }),
            Err(cause) => {
                let error = failure(format!("cannot store the picture: {}", cause.message()))
                    .with_details(json!({ "cause": cause.code() }));
                Err(if cause.code() == ErrorCode::RequestFailed { error.retryable() } else { error })
            }
        }
    }
}

/// Decodes every row, keeping none.
fn check_png(bytes: &[u8], claimed: (u32, u32)) -> Result<(), String> {
    let broken = |cause: png::DecodingError| format!("the picture is not a valid PNG: {cause}");
    let (mut options, mut file) = (png::DecodeOptions::default(), Cursor::new(bytes));
    options.set_ignore_adler32(false);
    options.set_ignore_text_chunk(true);
    options.set_ignore_iccp_chunk(true);
    let mut decoder = png::Decoder::new_with_options(&mut file, options);
    // This is what makes it look at the palette.
    decoder.set_transformations(png::Transformations::EXPAND);
    let (width, height) = decoder.read_header_info().map_err(broken)?.size();
    if (width, height) != claimed {
        return Err(format!("the PNG has {width} by {height} pixels, not {} by {}", claimed.0, claimed.1));
    }
    let mut reader = decoder.read_info().map_err(broken)?;
    while reader.next_row().map_err(broken)?.is_some() {}
    reader.finish().map_err(broken)?;
    drop(reader);
    if file.position() == bytes.len() as u64 { Ok(()) } else { Err("the PNG has bytes after its end".into()) }
}
