//! Fetches against a pooled client, and calls over HTTP against the server's health check.

#[path = "../../tests/support/keep_alive.rs"]
mod keep_alive;

use std::io::BufRead;
use std::process::{Command, Stdio};

use futures_util::future::join_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use self::keep_alive::KeepAlive;
use crate::rig::guests::WITCELL;
use crate::{Bench, best_of, row};

const TOKEN: &str = "token-of-the-benchmark";

pub async fn fetches(bench: &Bench) {
    const COUNT: u32 = 100;
    let elsewhere = witcell_core::Threads::start("server", std::num::NonZeroUsize::MIN).unwrap();
    for protocol in ["http/1.1", "h2"] {
        let server = elsewhere.run(KeepAlive::start(protocol)).await;
        let builder = bench.builder().root_certificate(server.certificate.clone());
        let host = builder.allow_addresses(|address| address.is_loopback()).build().await.unwrap();
        let session = bench.session(&host, "client").await;
        let mut tls = witcell_net::tls::client_config(vec![server.certificate.clone().into()]).unwrap();
        tls.alpn_protocols = vec![protocol.into()];
        let client = reqwest::Client::builder().tls_backend_preconfigured(tls).no_proxy().build().unwrap();
        let bare = async || {
            for _ in 0..COUNT {
                assert_eq!(client.get(&server.url).send().await.unwrap().bytes().await.unwrap().len(), 8);
            }
        };
        let ours = async || {
            let fetched = session.call("fetch").typed::<_, (u32,)>((server.url.clone(), COUNT)).await;
            assert_eq!(fetched.result.unwrap().0, 8 * COUNT);
        };
        let [bare, ours] = best_of(100, bare, ours).await;
        assert_eq!(server.connections(), [2, 2]);
        let measured = format!("{:.2}x its time ({:.1} ms, against {:.1})", ours / bare, ours * 1e3, bare * 1e3);
        row(&format!("100 HTTPS fetches in a row over {protocol}, against a pooled reqwest client"), measured, "1.3x");
    }
}

/// Sends a request so many times on one connection, each after the answer to the last.
async fn repeat(connection: &mut BufReader<TcpStream>, (request, status): (&str, &str), times: usize) {
    let (mut head, mut body) = (String::new(), Vec::new());
    for _ in 0..times {
        connection.write_all(request.as_bytes()).await.unwrap();
        head.clear();
        while connection.read_line(&mut head).await.unwrap() > 2 {}
        assert!(head.split(' ').nth(1) == Some(status), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        body.resize(length.parse().unwrap(), 0);
        connection.read_exact(&mut body).await.unwrap();
    }
}

pub async fn http(bench: &Bench) {
    const CONNECTIONS: usize = 16;
    const EACH: usize = 400;
    let witcell = || {
        let mut command = Command::new(WITCELL);
        command.arg("--home").arg(bench.folder.path().join("home")).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    };
    let plugin = bench.folder.path().join("served");
    std::fs::create_dir_all(plugin.join("payload")).unwrap();
    std::fs::copy(&bench.guest, plugin.join("payload/main.wasm")).unwrap();
    let manifest = "id = 'served'\nversion = '1.0.0'\n[workers.main]\ncomponent = 'payload/main.wasm'\nmode = 'pooled'\ninstances = 16";
    std::fs::write(plugin.join("plugin.toml"), manifest).unwrap();
    assert!(witcell().arg("install").arg(plugin).arg("--allow-missing-imports").output().unwrap().status.success());
    let mut server = witcell().args(["serve", "--port", "0", "--token", TOKEN]).spawn().unwrap();
    let url = std::io::BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = url.trim_start_matches("http://");
    let load = async |line: &str, headers: &str, status: &'static str| {
        let request = format!("{line} HTTP/1.1\r\nhost: {address}\r\n{headers}\r\n");
        let connect = async |_| BufReader::new(TcpStream::connect(address).await.unwrap());
        let mut connections = join_all((0..CONNECTIONS).map(connect)).await;
        async move || drop(join_all(connections.iter_mut().map(|it| repeat(it, (&request, status), EACH))).await)
    };
    let token = format!("authorization: Bearer {TOKEN}\r\n");
    // The health check looks at the disk, so the cheapest answer is the one for a route that does not exist.
    for (path, status, target) in [("/healthz", "200", "0.8x"), ("/nothing", "404", "")] {
        let peer = load(&format!("GET {path}"), "", status).await;
        let calls = load("POST /v1/plugins/served/operations/empty", &token, "200").await;
        let [peer, calls] = best_of(20, peer, calls).await.map(|time| (CONNECTIONS * EACH) as f64 / time);
        let measured = format!("{:.2}x ({calls:.0} a second, against {peer:.0})", calls / peer);
        row(&format!("Empty calls over HTTP, against `{path}`"), measured, target);
    }
    server.kill().and_then(|()| server.wait()).unwrap();
}
