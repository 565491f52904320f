//! A loopback HTTP server for one test.
//!
//! | Path | Answer |
//! |---|---|
//! | `/bytes/N`, `/gzip/N` | N bytes, plain or compressed |
//! | `/STATUS/URL` | a redirect to URL |
//! | `/hops/N` | N redirects, then the echo |
//! | `/cookies` | two cookies |
//! | `/corrupt` | bytes that claim to be compressed |
//! | `/hang` | none |
//! | `/events` | two events, a moment apart, and then no end |
//! | any other | the request, as JSON |

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Map, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

pub struct Server {
    pub address: SocketAddr,
    pub counts: Arc<Counts>,
}

#[derive(Default)]
pub struct Counts {
    pub connections: AtomicUsize,
    /// Clients that are still waiting at `/hang`.
    pub hanging: AtomicUsize,
}

impl Server {
    pub async fn start() -> Self {
        Self::serve(None).await
    }

    /// With TLS for `localhost`. Also returns the certificate.
    pub async fn start_tls() -> (Self, Vec<u8>) {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "it takes the one provider that is compiled in")]
        let config = rustls::ServerConfig::builder().with_no_client_auth();
        let config = config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
        (Self::serve(Some(Arc::new(config).into())).await, made.cert.der().to_vec())
    }

    async fn serve(tls: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: listener.local_addr().unwrap(), counts: Arc::default() };
        let counts = server.counts.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                counts.connections.fetch_add(1, SeqCst);
                let (tls, counts) = (tls.clone(), counts.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => answer(tls.accept(stream).await?, &counts).await,
                        None => answer(stream, &counts).await,
                    }
                });
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    pub fn connections(&self) -> usize {
        self.counts.connections.load(SeqCst)
    }

    pub async fn until_hanging(&self, clients: usize) {
        super::eventually(async || self.counts.hanging.load(SeqCst) == clients).await;
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, counts: &Counts) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let [method, path, ..] = head.split(' ').collect::<Vec<_>>()[..] else { return Ok(()) };
    let headers: Map<_, _> = head
        .lines()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.as_str().unwrap().parse().unwrap())];
    stream.read_exact(&mut body).await?;

    let (route, rest) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
    let (status, header, body) = match (route, rest.parse::<usize>()) {
        ("bytes", Ok(size)) => ("200", String::new(), vec![b'x'; size]),
        ("gzip", Ok(size)) => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(&vec![b'x'; size])?;
            ("200", "content-encoding: gzip\r\n".into(), gzip.finish()?)
        }
        ("hops", Ok(left @ 1..)) => ("302", format!("location: /hops/{}\r\n", left - 1), Vec::new()),
        ("302" | "303" | "307", _) => (route, format!("location: {rest}\r\nset-cookie: hop=1\r\n"), Vec::new()),
        ("cookies", _) => ("200", "set-cookie: b=2\r\nset-cookie: a=1, x\r\n".into(), Vec::new()),
        ("corrupt", _) => ("200", "content-encoding: gzip\r\n".into(), vec![b'x'; 99]),
        ("hang" | "events", _) => {
            if route == "events" {
                stream.write_all(b"HTTP/1.1 200 -\r\n\r\ndata: 1\n\n").await?;
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                stream.write_all(b"data: 2\n\n").await?;
            }
            counts.hanging.fetch_add(1, SeqCst);
            let _ = stream.read_u8().await;
            counts.hanging.fetch_sub(1, SeqCst);
            return Ok(());
        }
        _ => {
            let request = json!({ "method": method, "headers": headers, "body": String::from_utf8_lossy(&body) });
            (if route == "missing" { "404" } else { "200" }, "x-echo: yes\r\n".into(), request.to_string().into())
        }
    };
    let head = format!("HTTP/1.1 {status} -\r\n{header}connection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), &body].concat()).await?;
    stream.shutdown().await
}
