//! A loopback server that keeps its connections open, in HTTP/1.1 or HTTP/2.
//!
//! It answers with the request's version of HTTP. At `/first` it answers only a connection's first request, and closes it
//! on any later one. In HTTP/2 it takes no byte of a request's body, and never refuses one either.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

pub struct KeepAlive {
    /// Without a `/` at its end.
    pub url: String,
    /// For `localhost`.
    pub certificate: Vec<u8>,
    counts: Arc<[AtomicUsize; 2]>,
}

impl KeepAlive {
    /// `protocol` is what it offers in the TLS handshake: `h2` or `http/1.1`.
    pub async fn start(protocol: &'static str) -> Self {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
        let config = rustls::ServerConfig::builder().with_no_client_auth();
        let mut config = config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
        config.alpn_protocols = vec![protocol.into()];
        let (tls, listener) = (TlsAcceptor::from(Arc::new(config)), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
        let server = Self { url, certificate: made.cert.der().to_vec(), counts: Arc::default() };
        let counts = server.counts.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                counts.iter().for_each(|count| _ = count.fetch_add(1, SeqCst));
                let (handshake, counts) = (tls.accept(stream), counts.clone());
                tokio::spawn(async move {
                    if let Ok(stream) = handshake.await {
                        let _ = serve(TokioIo::new(stream), protocol).await;
                    }
                    counts[1].fetch_sub(1, SeqCst);
                });
            }
        });
        server
    }

    /// How many it has accepted, and how many of those are open.
    pub fn connections(&self) -> [usize; 2] {
        self.counts.each_ref().map(|count| count.load(SeqCst))
    }
}

async fn serve(stream: impl hyper::rt::Read + hyper::rt::Write + Unpin + 'static, protocol: &str) -> hyper::Result<()> {
    let requests = AtomicUsize::new(0);
    let answer = service_fn(move |request: http::Request<hyper::body::Incoming>| {
        let is_refused = requests.fetch_add(1, SeqCst) > 0 && request.uri().path() == "/first";
        let version = format!("{:?}", request.version());
        if protocol == "h2" && request.method() == "POST" {
            std::mem::forget(request);
        }
        std::future::ready(if is_refused { Err("closed") } else { Ok(http::Response::new(version)) })
    });
    match protocol {
        "h2" => {
            http2::Builder::new(TokioExecutor::new())
                .initial_stream_window_size(0)
                .serve_connection(stream, answer)
                .await
        }
        _ => http1::Builder::new().serve_connection(stream, answer).await,
    }
}
