//! A response's body as it arrives, within the limits of its fetch.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use witcell_core::{Error, Result};

use crate::failure::{explain, failure};
use crate::mask::Mask;

/// The time for a whole fetch.
#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    began: Instant,
    time: Duration,
}

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self { began: Instant::now(), time }
    }

    pub async fn limit<T>(self, work: impl Future<Output = T>) -> Result<T> {
        let timed_out =
            |_| failure("timeout", format!("the request did not finish within {:?}", self.time)).retryable();
        tokio::time::timeout(self.time.saturating_sub(self.began.elapsed()), work).await.map_err(timed_out)
    }
}

pub(crate) struct Body {
    /// With the fetch's place among its plugin's. `None` once it has ended.
    response: Option<(reqwest::Response, Arc<OwnedSemaphorePermit>)>,
    received: usize,
    limit: usize,
    deadline: Deadline,
    mask: Mask,
}

impl Body {
    pub fn new(
        response: reqwest::Response,
        limit: usize,
        deadline: Deadline,
        mask: Mask,
        turn: Arc<OwnedSemaphorePermit>,
    ) -> Result<Self> {
        if response.content_length().is_some_and(|length| length > limit as u64) {
            return Err(too_large(limit));
        }
        Ok(Self { response: Some((response, turn)), received: 0, limit, deadline, mask })
    }

    /// The next chunk, which may be empty.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let Some((response, _)) = &mut self.response else { return Ok(None) };
        let Some(chunk) = self.deadline.limit(response.chunk()).await?.map_err(explain)? else {
            self.response = None;
            return Ok(Some(self.mask.rest()));
        };
        self.received += chunk.len();
        if self.received > self.limit {
            return Err(too_large(self.limit));
        }
        Ok(Some(self.mask.chunk(chunk)))
    }
}

fn too_large(limit: usize) -> Error {
    failure("body_too_large", format!("the response's body has more than {limit} bytes"))
}
