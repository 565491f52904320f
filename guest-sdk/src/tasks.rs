//! The imports that wait, for `async func` operations. Up to 16 run at once.
//!
//! ```no_run
//! use witcell_guest::net::Request;
//!
//! # async fn read() -> witcell_guest::Result<()> {
//! let (response, mut body) = Request::get("https://api.example.com/tokens").open().await?;
//! while let Some(bytes) = body.next().await? {
//!     witcell_guest::log::info!("{} more bytes with the status {}", bytes.len(), response.status);
//! }
//! # Ok(())
//! # }
//! ```

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
/// Runs a future beside the operation, such as the one that writes its stream. It ends with the call.
pub use wit_bindgen::spawn_local as spawn;
pub use wit_bindgen::{FutureReader, FutureWriter, StreamReader, StreamWriter};

use self::bindings::witcell::host::{clock_async, net_async, storage_async, workers_async};
use crate::net::{Request, Response};
use crate::workers::Call;
use crate::{Result, from_json, host, millis, to_json};

#[allow(unsafe_code, missing_docs, clippy::all)]
mod bindings {
    wit_bindgen::generate!({
        path: concat!(env!("OUT_DIR"), "/wit"),
        world: "async-imports",
        with: {
            "witcell:host/net@1.0.0": crate::host::net,
            "witcell:host/types@1.0.0": crate::host::types,
            "witcell:host/workers@1.0.0": crate::host::workers,
        },
    });
}

/// The most bytes of a body that are read at once.
const CHUNK: usize = 64 << 10;

/// Waits while other tasks run.
pub async fn sleep(duration: Duration) {
    clock_async::sleep(duration.as_nanos().try_into().unwrap_or(u64::MAX)).await;
}

/// Like [`storage::get`](crate::storage::get).
pub async fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    storage_async::get(key.into()).await?.map(from_json).transpose()
}

/// Like [`storage::set`](crate::storage::set).
pub async fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
    Ok(storage_async::set(key.into(), to_json(value)?).await?)
}

/// Like [`storage::delete`](crate::storage::delete).
pub async fn delete(key: &str) -> Result<()> {
    Ok(storage_async::delete(key.into()).await?)
}

impl Call<'_> {
    /// Like [`invoke`](Self::invoke). It may spend a sixteenth of the fuel that this call has left.
    pub async fn invoke_async<T: DeserializeOwned>(self, input: &impl Serialize) -> Result<T> {
        let Self { target, operation, timeout, policy, request_id, lend } = self;
        let (input, policy, request_id) = (to_json(input)?, policy.map(String::from), request_id.map(String::from));
        from_json(
            workers_async::invoke(target, operation.into(), input, timeout.map(millis), policy, request_id, lend)
                .await?,
        )
    }
}

impl Request {
    /// Like [`send`](Self::send).
    pub async fn send_async(self) -> Result<Response> {
        Ok(net_async::fetch(self.method, self.url, self.headers, self.body, self.timeout.map(millis)).await?)
    }

    /// Returns once the response's head has come. Its `body` is empty, and the [`Body`] has the bytes.
    pub async fn open(self) -> Result<(Response, Body)> {
        let opening = net_async::open(self.method, self.url, self.headers, self.body, self.timeout.map(millis));
        let (response, bytes, failure) = opening.await?;
        Ok((response, Body { bytes, failure: Some(failure) }))
    }
}

/// A response's body, as it arrives.
pub struct Body {
    bytes: StreamReader<u8>,
    /// `None` once it has ended.
    failure: Option<FutureReader<Option<host::types::Error>>>,
}

impl Body {
    /// The next bytes, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.failure.is_some() {
            let (status, bytes) = self.bytes.read(Vec::with_capacity(CHUNK)).await;
            if !bytes.is_empty() {
                return Ok(Some(bytes));
            }
            if let Some(failure) = self.failure.take_if(|_| status == wit_bindgen::StreamResult::Dropped) {
                return failure.await.map_or(Ok(None), |error| Err(error.into()));
            }
        }
        Ok(None)
    }
}
