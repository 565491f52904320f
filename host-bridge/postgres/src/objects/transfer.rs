//! Requests to an object store, which fail when they stall and not when they are merely slow.
//!
//! The HTTP client's own read time-out runs until the answer's head, and so through all of an upload.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use object_store::client::{HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody, HttpService};
use tokio::sync::Notify;
use tokio::time::timeout;
use witcell_core::{Result, causes};

/// An upload is handed over in pieces of this size, and each that is taken counts as progress.
const PIECE: usize = 64 << 10;

#[derive(Clone, Debug)]
pub(crate) struct Transfers {
    pub client: reqwest::Client,
    pub stall: Duration,
    pub allows_http: bool,
}

#[async_trait::async_trait]
impl HttpService for Transfers {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let ((head, body), progress, stall) = (request.into_parts(), Arc::new(Notify::new()), self.stall);
        if !self.allows_http && head.uri.scheme_str() != Some("https") {
            return Err(HttpError::new(HttpErrorKind::Unknown, io::Error::other("the request would go without TLS")));
        }
        let mut request = self.client.request(head.method, head.uri.to_string()).headers(head.headers);
        request = match body.content_length() {
            0 => request.body(Bytes::new()),
            length => {
                let progress = progress.clone();
                let pieces = body.into_data_stream().map_ok(|bytes| stream::iter(pieces(bytes))).try_flatten();
                let pieces = pieces.inspect(move |_| progress.notify_one()).map_ok(Frame::data);
                let length = http::HeaderMap::from_iter([(http::header::CONTENT_LENGTH, length.into())]);
                request.headers(length).body(reqwest::Body::wrap(StreamBody::new(pieces)))
            }
        };
        let response = tokio::select! {
            response = request.send() => response.map_err(failed)?,
            () = async { while timeout(stall, progress.notified()).await.is_ok() {} } => return Err(stalled(stall)),
        };
        let (head, body) = http::Response::<reqwest::Body>::from(response).into_parts();
        let frames = stream::try_unfold(body, move |mut body| async move {
            let frame = timeout(stall, body.frame()).await.map_err(|_| stalled(stall))?;
            Ok(frame.transpose().map_err(failed)?.map(|frame| (frame, body)))
        });
        Ok(HttpResponse::from_parts(head, HttpResponseBody::new(StreamBody::new(frames))))
    }
}

fn pieces(mut bytes: Bytes) -> impl Iterator<Item = Result<Bytes, HttpError>> {
    std::iter::from_fn(move || (!bytes.is_empty()).then(|| Ok(bytes.split_to(PIECE.min(bytes.len())))))
}

fn stalled(time: Duration) -> HttpError {
    HttpError::new(HttpErrorKind::Timeout, io::Error::other(format!("it made no progress for {time:?}")))
}

/// The kind decides what is tried again: a failure to connect always, and the others if the request is idempotent.
fn failed(cause: reqwest::Error) -> HttpError {
    let kind = match () {
        () if cause.is_connect() => HttpErrorKind::Connect,
        () if cause.is_timeout() => HttpErrorKind::Timeout,
        () if cause.is_builder() => HttpErrorKind::Unknown,
        () if cause.is_request() => HttpErrorKind::Request,
        () => HttpErrorKind::Interrupted,
    };
    HttpError::new(kind, io::Error::other(causes(&cause.without_url())))
}
