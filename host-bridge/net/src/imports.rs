//! The functions of `witcell:host/net` and `net-async`.

use futures_util::{FutureExt, stream};
use tokio::sync::oneshot;
use witcell_core::{Items, Later, Result};

use crate::bindings::{net, types};
use crate::fetch::{Net, Request, Response};

type Params = (String, String, Vec<(String, String)>, Vec<u8>, Option<u64>);
type Opened = (net::Response, Items<u8>, Later<Option<types::Error>>);

pub(crate) async fn fetch(net: Net, (method, url, headers, body, timeout_ms): Params) -> Result<net::Response> {
    Ok(for_guest(net.fetch(Request::new(&method, &url, headers, body.into())?, timeout_ms).await?))
}

pub(crate) async fn open(net: Net, (method, url, headers, body, timeout_ms): Params) -> Result<Opened> {
    let request = Request::new(&method, &url, headers, body.into())?;
    let (Response { status, url, headers, body }, (failure, failed)) =
        (net.begin(request, timeout_ms).await?, oneshot::channel());
    let chunks = stream::unfold((body, failure), async |(mut body, failure)| match body.next().await {
        Ok(chunk) => chunk.map(|chunk| (chunk.to_vec(), (body, failure))),
        Err(error) => {
            // The guest need not wait for it.
            let _ = failure.send(types::Error::from(error));
            None
        }
    });
    let head = for_guest(Response { status, url, headers, body: Vec::new() });
    Ok((head, Items::new(chunks), Later::new(failed.map(Result::ok))))
}

fn for_guest(response: Response) -> net::Response {
    let headers = response.header_pairs().collect();
    net::Response { status: response.status.as_u16(), url: response.url.into(), headers, body: response.body }
}
