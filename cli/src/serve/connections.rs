//! Accepting a bounded number of connections, and draining them.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutStream;

use super::{Server, guard};

/// For a request's head, and for the next request on an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// For a client that has stopped reading.
const WRITE_TIME: Duration = Duration::from_secs(30);
const MAX_HEAD: usize = 64 << 10;
const FULL: &[u8] =
    b"HTTP/1.1 503 Too Many Connections\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// A connection's place among those allowed. Whatever takes a connection over must keep it.
#[derive(Clone)]
pub struct Place(#[expect(dead_code, reason = "it is only held")] Arc<OwnedSemaphorePermit>);

pub async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}; pass another --port, or 0 for any free one"))
}

/// Calls `announce` once it is ready, and serves until a signal comes. It then waits up to `drain` for what is
/// running, or until a second one.
pub async fn serve(
    listener: TcpListener,
    (server, routes): (Arc<Server>, Router<Arc<Server>>),
    (most, drain): (u32, Duration),
    announce: impl FnOnce() -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let routes = routes.layer(middleware::from_fn_with_state(server.clone(), guard::guard)).with_state(server.clone());
    let (places, mut signals) = (Arc::new(Semaphore::new(most as usize)), signals()?);
    announce()?;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = signals() => break,
        };
        match (accepted, places.clone().try_acquire_owned()) {
            (Ok((stream, _)), Ok(place)) => {
                drop(tokio::spawn(connection(stream, Place(Arc::new(place)), routes.clone(), server.clone())));
            }
            (Ok((mut stream, _)), Err(_)) => drop(stream.write_all(FULL).await),
            (Err(cause), _) => {
                tracing::warn!("cannot accept a connection: {cause}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    server.draining.cancel();
    tokio::select! {
        _ = tokio::time::timeout(drain, places.acquire_many(most)) => {}
        () = signals() => {}
    }
    Ok(())
}

async fn connection(stream: TcpStream, place: Place, routes: Router, server: Arc<Server>) {
    // Without it the server is only slower.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIME));
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request| {
        request.extensions_mut().insert(place.clone());
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service).with_upgrades());
    tokio::select! {
        _ = connection.as_mut() => return,
        () = server.draining() => connection.as_mut().graceful_shutdown(),
    }
    // A failure here is the client's going away.
    let _ = connection.await;
}

/// Returns what waits for the next request to stop.
#[cfg(unix)]
fn signals() -> std::io::Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signals() -> std::io::Result<impl AsyncFnMut()> {
    Ok(async || drop(tokio::signal::ctrl_c().await))
}
