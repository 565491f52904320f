//! Accepting connections, closing them so that the client gets its answer, and draining them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::http::StatusCode;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;

use super::admission::{Admission, Connection, ConnectionLimits};
use super::{Server, ServerState, guard};

/// For a request's head, and for the next request on an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// For the first byte on a spare connection.
const SPARE_TIME: Duration = Duration::from_secs(1);
/// For a client that has stopped reading.
const WRITE_TIME: Duration = Duration::from_secs(30);
/// For a client to finish sending what was refused, and for each pause in that.
const LINGER_TIME: Duration = Duration::from_secs(120);
const LINGER_PAUSE: Duration = Duration::from_secs(2);
/// For the errors of the calls that outlast the drain to be sent.
const FAREWELL_TIME: Duration = Duration::from_secs(2);
const MAX_HEAD: usize = 64 << 10;
const FULL: &[u8] =
    b"HTTP/1.1 503 Too Many Connections\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

impl Server {
    /// Serves `routes` over HTTP/1.1, with time-outs and with `limits` on each tenant's connections, until `stop`
    /// returns. It then waits up to `drain` for what is running and fails the rest, unless `stop` returns again.
    pub async fn serve(
        &self,
        listener: TcpListener,
        routes: Router,
        limits: ConnectionLimits,
        drain: Duration,
        mut stop: impl AsyncFnMut(),
    ) {
        let server = &self.0;
        let not_found = Router::new().fallback(StatusCode::NOT_FOUND);
        let routes = routes.merge(not_found.layer(middleware::from_fn_with_state(server.clone(), guard::guard)));
        let admission = Admission::new(limits, server.members.are_several.clone());
        let accept = async {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        tokio::spawn(answer(stream, admission.admit().await, routes.clone(), server.clone()));
                    }
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        tokio::select! {
            () = accept => {}
            () = stop() => {}
        }
        drop(listener);
        server.draining.cancel();
        admission.open.close();
        let drained = async {
            if timeout(drain, admission.open.wait()).await.is_err() {
                server.stopping.cancel();
                // A client that does not read its error goes without it.
                let _ = timeout(FAREWELL_TIME, admission.open.wait()).await;
            }
        };
        tokio::select! {
            () = drained => {}
            () = stop() => {}
        }
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

async fn answer(mut stream: TcpStream, connection: Arc<Connection>, routes: Router, server: Arc<ServerState>) {
    // Without it the server is only slower.
    let _ = stream.set_nodelay(true);
    if connection.is_spare && timeout(SPARE_TIME, stream.peek(&mut [0])).await.is_err() {
        if server.tls.is_none() {
            let _ = stream.write_all(FULL).await;
        }
        return linger(stream, Some(&connection)).await;
    }
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIME));
    let stream: Box<dyn Stream> = match &server.tls {
        None => Box::new(Box::pin(stream)),
        Some(tls) => tokio::select! {
            shaken = timeout(HEAD_TIME, tls.acceptor().accept(Box::pin(stream))) => match shaken {
                Ok(Ok(stream)) => Box::new(stream),
                _ => return,
            },
            () = connection.evicted.cancelled() => return,
            () = server.draining.cancelled() => return,
        },
    };
    let (routes, has_asked) = (TowerToHyperService::new(routes), AtomicBool::new(false));
    let service = service_fn(|mut request| {
        has_asked.store(true, Relaxed);
        connection.touch();
        request.extensions_mut().insert(connection.clone());
        Box::pin(routes.call(request))
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_header_size(MAX_HEAD).max_buf_size(MAX_HEAD);
    // Otherwise hyper may copy an answer into a buffer that no tenant is charged for.
    builder.writev(true);
    let mut http = builder.serve_connection(TokioIo::new(stream), service).with_upgrades();
    // A failure here is the client's going away, or has been answered.
    tokio::select! {
        _ = &mut http => {}
        () = connection.evicted.cancelled() => {}
        () = server.draining.cancelled() => {
            Pin::new(&mut http).graceful_shutdown();
            let _ = (&mut http).await;
        }
    }
    // A session has taken it over if there are none.
    if let Some(mut stream) = http.into_parts().map(|parts| parts.io.into_inner()) {
        if connection.evicted.is_cancelled() && !has_asked.load(Relaxed) {
            let _ = stream.write_all(FULL).await;
        }
        linger(stream, Some(&connection)).await;
    }
}

/// Closes the stream once the client has stopped sending. With input unread, the system would reset the connection,
/// and a client that is still writing would see a broken pipe in place of its answer.
pub(super) async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin, connection: Option<&Connection>) {
    let discard = async {
        let (mut bytes, _) = (vec![0; 64 << 10], stream.shutdown().await);
        while let Ok(Ok(1..)) = timeout(LINGER_PAUSE, stream.read(&mut bytes)).await {
            connection.into_iter().for_each(Connection::touch);
        }
    };
    let evicted = connection.map(|connection| connection.evicted.clone()).unwrap_or_default();
    evicted.run_until_cancelled(timeout(LINGER_TIME, discard)).await;
}
