//! Ties connecting to the request that has caused it.
//!
//! The client has one time-out for all requests. And if a kept connection comes free first, it goes on dialling in the
//! background, so a server that never answers could collect any number of half-open connections.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tower_service::Service;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

struct Request {
    limit: Duration,
    has_dialled: AtomicBool,
    /// Closes when the request has its response, has failed or is dropped.
    is_waiting: watch::Receiver<()>,
}

tokio::task_local! {
    static REQUEST: Arc<Request>;
}

/// Sends a request that may take `limit` to look up its host, to connect, and to set up TLS. Also returns whether that
/// has happened or failed. If not, it has gone out on a kept connection.
pub(crate) async fn within<T>(limit: Option<Duration>, send: impl Future<Output = T>) -> (T, bool) {
    let (_waiting, is_waiting) = watch::channel(());
    let request = Arc::new(Request { limit: limit.unwrap_or(Duration::MAX), has_dialled: false.into(), is_waiting });
    (REQUEST.scope(request.clone(), send).await, request.has_dialled.load(Relaxed))
}

#[derive(Debug)]
pub(crate) struct TimedOut;

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("connecting took longer than the request allows")
    }
}

impl std::error::Error for TimedOut {}

/// Goes around the client's connector.
#[derive(Clone)]
pub(crate) struct Limited<S>(pub S);

impl<R, S: Service<R, Error = BoxError, Future: Send + 'static>> Service<R> for Limited<S> {
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, target: R) -> Self::Future {
        let connecting = self.0.call(target);
        let Ok(request) = REQUEST.try_get() else { return Box::pin(connecting) };
        Box::pin(async move {
            let mut is_waiting = request.is_waiting.clone();
            let connected = tokio::select! {
                connected = tokio::time::timeout(request.limit, connecting) => connected,
                _ = is_waiting.changed() => return Err("its request has ended".into()),
            };
            request.has_dialled.store(true, Relaxed);
            connected.map_err(|_| TimedOut)?
        })
    }
}

#[cfg(test)]
mod tests {
    use std::future::{Pending, pending};

    use super::*;

    struct Silent;

    impl Service<()> for Silent {
        type Response = ();
        type Error = BoxError;
        type Future = Pending<Result<(), BoxError>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, (): ()) -> Self::Future {
            pending()
        }
    }

    #[tokio::test]
    async fn dialling_ends_with_its_request() {
        let (left_behind, has_dialled) = within(None, async { Some(Limited(Silent).call(())) }).await;
        assert!(!has_dialled);
        assert_eq!(left_behind.unwrap().await.unwrap_err().to_string(), "its request has ended");
    }
}
