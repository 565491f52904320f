//! `wit/net.wit`, `wit/services.wit` and `wasi:http`.

use witcell_runtime::Imports;

use super::types::{Failure, Json, record};
use super::{Door, caller};
use crate::capability::net::{Net, Request};
use crate::capability::services;
use crate::session::Ctx;
use crate::{Format, Quotas};

record!(Response { status: u16, url: String, headers: Vec<(String, String)>, body: Vec<u8> });

type Fetch = (String, String, Vec<(String, String)>, Vec<u8>, Option<u64>);

pub(super) fn define(imports: &mut Imports, quotas: &Quotas) {
    let mut door = Door { imports, interface: "witcell:host/net@1.0.0", open: Net::open };
    door.func("fetch", |net, (method, url, headers, body, timeout_ms): Fetch| async move {
        let response = net.fetch(Request::new(&method, &url, headers, body.into())?, timeout_ms).await?;
        let headers = response.header_pairs().collect();
        Ok(Response { status: response.status.as_u16(), url: response.url.into(), headers, body: response.body })
    });
    imports.http(quotas.fetch_body, |scope, request| {
        Box::pin(async { Net::open(&Ctx { scope })?.fetch_http(request).await })
    });

    imports.async_func("witcell:host/services@1.0.0", "invoke", |call, (service, method, params): (_, _, Json)| {
        let answer = services::invoke(caller(&call), service, method, Format::Json, params.text.into());
        async { (answer.await.map(Json::from_bytes).map_err(Failure::from),) }
    });
}
