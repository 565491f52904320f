//! The frames of the Agent binding that do not fit one line of the method table.

use futures_util::FutureExt;
use serde_json::json;

use super::methods::Request;
use super::{Connection, encode_plain};
use crate::agent::{Captures, Picture, Side, Snapshots};
use crate::wire::{Bytes, Fields};
use crate::{Result, invalid_request};

impl Connection {
    /// `admitted` is the verdict of the limits on frames, which the answer to an action passes.
    pub(super) fn publish(&self, mut params: Fields<'_>, admitted: Result<()>) -> Result<Request> {
        let (snapshots, format) = (Snapshots::open(&self.session.ctx, Side::Client)?, self.format);
        let (snapshot, action_id) = (params.raw("snapshot"), params.take("action_id")?);
        params.finish()?;
        let publish = snapshots.prepare(format, snapshot, action_id);
        admitted
            .or_else(|refusal| publish.as_ref().is_ok_and(|it| snapshots.spare(it)).then_some(()).ok_or(refusal))?;
        let publish = publish?;
        Ok(async move { Ok(encode_plain(format, &json!({ "version": snapshots.publish(publish)? }))) }.boxed())
    }

    pub(super) fn capture_complete(&self, mut params: Fields<'_>) -> Result<Request> {
        let (captures, format) = (Captures::open(&self.session.ctx)?, self.format);
        let (provider_id, capture_id): (String, Option<String>) =
            (params.take("provider_id")?, params.take("capture_id")?);
        let picture = match (params.take::<Option<Bytes>>("data")?, params.take::<Option<String>>("error")?) {
            (Some(png), None) => {
                Ok(Picture { png: png.0, width: params.take("width")?, height: params.take("height")? })
            }
            (None, Some(reason)) => Err(reason),
            _ => return Err(invalid_request("a capture has either `data`, `width` and `height`, or an `error`")),
        };
        params.finish()?;
        Ok(async move {
            let capture = captures.complete(Side::Client, &provider_id, capture_id.as_deref(), picture).await?;
            Ok(encode_plain(format, &capture))
        }
        .boxed())
    }
}
