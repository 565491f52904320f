//! Calls of the host's services.

use serde_json::Value;
use witcell_runtime::{Error, ErrorCode, Format, JsonText, Result};

use crate::error::invalid_request;
use crate::state::caller::Caller;
use crate::state::registry::Registry;
use crate::wire;
use crate::wire::check_length;

/// Takes `params`, and gives the answer, in `format`.
pub(crate) async fn invoke_service(
    caller: Caller,
    id: String,
    method: String,
    format: Format,
    params: Vec<u8>,
) -> Result<Vec<u8>> {
    let host = caller.ctx.plugin.host().clone();
    let service = host.services.get(&id);
    if service.is_none_or(|service| !service.always_answers) {
        check_length("a method's name", &method, 256)?;
    }
    let service = service.ok_or_else(|| invalid_request(format!("this host has no service \"{id:.128}\"")))?;
    (service.handler)(caller, method, format, params).await
}

/// Defines a service that needs one permission, and takes and gives JSON.
pub(crate) fn define<F>(
    registry: &mut Registry,
    id: &str,
    permission: &str,
    serve: impl Fn(Caller, String, JsonText) -> F + Send + Sync + 'static,
) where
    F: Future<Output = Result<JsonText>> + Send + 'static,
{
    let permission = permission.to_owned();
    registry.service(id, move |caller, method, format, params| {
        let params = caller.require(&permission).and_then(|()| decode_params(&caller, format, &params));
        let answer = params.map(|params| serve(caller, method, params));
        Box::pin(async move { wire::encode(format, &answer?.await?) })
    });
}

fn decode_params(caller: &Caller, format: Format, params: &[u8]) -> Result<JsonText> {
    let limit = caller.ctx.plugin.host().runtime.bounds().input;
    match params {
        [] => Ok(Value::Null.into()),
        bytes if bytes.len() > limit => {
            Err(Error::new(ErrorCode::PayloadTooLarge, format!("`params` has more than {limit} bytes")))
        }
        bytes => wire::decode(format, bytes).map_err(|problem| invalid_request(format!("`params`: {problem:.200}"))),
    }
}
