//! Calls of the host's services.

use std::sync::Arc;

use serde_json::Value;
use witcell_runtime::{Error, ErrorCode, Format, GuestValue, JsonText, Parent, Result};

use crate::error::invalid_request;
use crate::state::caller::Caller;
use crate::state::definitions::{Definition, another_requests};
use crate::state::registry::Registry;
use crate::state::request::{Answered, HostRequest, Subject};
use crate::wire;
use crate::wire::check_length;

/// Takes `params`, and gives the answer, in `format`. `parent` is the worker's call, if a worker is calling.
pub(crate) async fn invoke_service(
    (caller, parent): (Caller, Option<Parent>),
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
    match (service, host.definitions.service(&id)) {
        (Some(service), _) => (service.handler)(caller, method, format, params).await,
        (None, Some(definition)) => invoke_defined(definition, (caller, parent), method, format, params).await,
        (None, None) => Err(invalid_request(format!("this host has no service \"{id:.128}\""))),
    }
}

async fn invoke_defined(
    definition: Arc<Definition>,
    (caller, parent): (Caller, Option<Parent>),
    method: String,
    format: Format,
    params: Vec<u8>,
) -> Result<Vec<u8>> {
    definition.permission.iter().try_for_each(|permission| caller.require(permission))?;
    let params = decode_params(&caller, format, &params)?;
    if !GuestValue::admits_json(params.as_str().len(), caller.ctx.plugin.tenant.plan().bounds.input) {
        return Err(Error::new(
            ErrorCode::PayloadTooLarge,
            "`params` would take too much memory as the host's objects",
        ));
    }
    let subject = Subject::Service { name: definition.name.clone(), method, params };
    match definition.serve(HostRequest { caller, subject, parent: parent.map(Arc::new) }).await? {
        Answered::Service(result) => wire::encode(format, &result),
        Answered::Function(_) => Err(another_requests()),
    }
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
    let limit = caller.ctx.plugin.tenant.plan().bounds.input;
    match params {
        [] => Ok(Value::Null.into()),
        bytes if bytes.len() > limit => {
            Err(Error::new(ErrorCode::PayloadTooLarge, format!("`params` has more than {limit} bytes")))
        }
        bytes => wire::decode(format, bytes).map_err(|problem| invalid_request(format!("`params`: {problem:.200}"))),
    }
}
