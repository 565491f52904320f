//! `wasi:http`, and what the conformance suite leaves out of the network policy.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode};

use crate::support::client::{Client, Door};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, call, unbase64};

async fn client(lab: &Lab, server: &Server, consent: Consent, allow_loopback: bool) -> Client {
    let permissions = format!("[permissions]\noptional = ['net.fetch']\nhosts = ['{}']", server.address);
    let folder = lab.door_plugin(
        "a",
        &format!("{permissions}\n[secrets]\nkey = {{ host = '{}', header = 'x-key' }}", server.url("")),
    );
    let builder =
        if allow_loopback { lab.builder().allow_addresses(|address| address.is_loopback()) } else { lab.builder() };
    Client::open(builder.build().await.unwrap().load(folder).consent(consent).await.unwrap().session(), Door::Imports)
        .await
}

fn request(server: &Server, path: &str) -> Value {
    json!({ "authority": server.address.to_string(), "path": path, "count": 9, "linger_ms": 300 })
}

#[tokio::test]
async fn wasi_http_gets_the_same_secrets_redirects_and_decompression() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let client = client(&lab, &server, Consent::default().grant("net.fetch").secret("key", "k"), true).await;
    let response = client.ok("http", request(&server, "/307//")).await;
    let got: Value = serde_json::from_slice(&unbase64(&response["body"])).unwrap();
    assert_eq!(response["status"], 200);
    assert_eq!(
        [&got["method"], &got["body"], &got["headers"]["x-from"], &got["headers"]["x-key"]],
        ["POST", "ping", "wasi", "k"]
    );
    assert_eq!(unbase64(&client.ok("http", request(&server, "/gzip/3")).await["body"]), b"xxx");

    let through_services =
        json!({ "service_id": "host.net_fetch", "method": "fetch", "params": { "url": server.url("bytes/1") } });
    assert_eq!(client.ok("services.invoke", through_services).await["body"], "eA==");
}

#[tokio::test]
async fn wasi_http_is_denied_without_the_permission_the_host_or_the_address() {
    let (lab, server, other) = (Lab::new(), Server::start().await, Server::start().await);
    for (consent, allow_loopback, target, words) in [
        (Consent::default(), true, &server, "`net.fetch` is not granted"),
        (Consent::default().all(), true, &other, "is not declared"),
        (Consent::default().all(), false, &server, "loopback"),
    ] {
        let client = client(&lab, &server, consent, allow_loopback).await;
        let outcome =
            call(&client.session, "relay.run", json!({ "method": "http", "params": request(target, "/") })).await;
        assert_eq!(outcome.result.unwrap()["result"]["error"], "ErrorCode::HttpRequestDenied");
        assert_says(&outcome.receipt.logs[0].message, words);
    }
    assert_eq!(server.connections() + other.connections(), 0);
}

#[tokio::test]
async fn a_request_that_a_call_leaves_running_ends_with_it() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let client = client(&lab, &server, Consent::default().all(), true).await;
    // The first request sets up the client, which may take longer than the next one lingers.
    client.ok("http", request(&server, "/")).await;
    client.ok("http.abandon", request(&server, "/hang")).await;
    assert_eq!(server.connections(), 2);
    let again = call(&client.session, "private", Value::Null).await;
    assert!(!again.receipt.cold);
    server.until_hanging(0).await;
}

#[tokio::test]
async fn what_wasi_http_keeps_for_a_guest_is_bounded() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let client = client(&lab, &server, Consent::default().all(), true).await;
    for _ in 0..2 {
        assert_eq!(client.ok("http.hoard", request(&server, "/bytes/1")).await, 8);
    }
    assert_eq!(client.ok("http.method", json!({ "size": 64 })).await, true);
    assert_eq!(client.ok("http.method", json!({ "size": 65 })).await, false);
}

/// Only Linux answers on all of 127.0.0.0/8.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_address_is_checked_again_after_a_redirect() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let refused = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    let folder = lab.door_plugin("a", "[permissions]\noptional = ['net.fetch']\nhosts = ['127.0.0.1', '127.0.0.2']");
    let allowed = server.address.ip();
    let host = lab.builder().allow_addresses(move |address| address == allowed).build().await.unwrap();
    let client = Client::open(host.load(folder).grant_all().await.unwrap().session(), Door::Json).await;
    let url = server.url(&format!("302/http://{}/", refused.local_addr().unwrap()));
    let fetch = json!({ "service_id": "host.net_fetch", "method": "fetch", "params": { "url": url } });
    assert_eq!(
        client.fails("host.service.invoke", fetch, ErrorCode::PermissionDenied).await["details"]["reason"],
        "address"
    );
    assert_eq!(server.connections(), 1);
}
