//! Services of the host: the built-in ones, and those that it registers.

use futures_util::future::BoxFuture;

use super::net::Net;
use crate::workspace::{self, Gate};
use crate::{Caller, Error, ErrorCode, Format, JsonText, Result, invalid_request, wire};

const NET_FETCH: &str = "host.net_fetch";

type Handler = Box<dyn Fn(Caller, String, JsonText) -> BoxFuture<'static, Result<JsonText>> + Send + Sync>;

pub(crate) struct Service {
    pub permission: String,
    pub handler: Handler,
}

/// Takes `params`, and gives the answer, in `format`.
pub(crate) async fn invoke(
    caller: Caller,
    service_id: String,
    method: String,
    format: Format,
    params: Vec<u8>,
) -> Result<Vec<u8>> {
    let ctx = caller.ctx.clone();
    if service_id == workspace::SERVICE {
        let gate = Gate(caller);
        return if method == "list" {
            wire::encode(format, &gate.list().await)
        } else {
            Ok(gate.call(&method, format, params).await)
        };
    }
    super::check_length("a method's name", &method, 256)?;
    if service_id == NET_FETCH {
        let net = Net::open(&ctx)?;
        if method != "fetch" {
            return Err(invalid_request(format!("{NET_FETCH} has only the method `fetch`")));
        }
        return net.fetch_encoded(format, &params).await;
    }
    let service = ctx.plugin.host().settings.services.get(&service_id);
    let service = service.ok_or_else(|| invalid_request(format!("this host has no service \"{service_id:.128}\"")))?;
    ctx.require(&service.permission)?;
    let limit = ctx.plugin.host().runtime.bounds().input;
    if params.len() > limit {
        return Err(Error::new(ErrorCode::PayloadTooLarge, format!("`params` has more than {limit} bytes")));
    }
    let params = match &params[..] {
        [] => serde_json::Value::Null.into(),
        bytes => wire::decode(format, bytes).map_err(|problem| invalid_request(format!("`params`: {problem:.200}")))?,
    };
    wire::encode(format, &(service.handler)(caller, method, params).await?)
}
