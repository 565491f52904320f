//! The connections that the host keeps for a plugin's requests.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Host, Package, Plugin, Settings};

use crate::support::client::{Client, Door};
use crate::support::keep_alive::KeepAlive;
use crate::support::{Lab, eventually, unbase64};

/// The plugin `a` of the default tenant may reach loopback, and with `is_open` all others too.
async fn host(lab: &Lab, servers: &[KeepAlive], is_open: bool) -> Host {
    let settings = "[[installations]]\ntenant = 'default'\nid = 'a'\nallow_addresses = ['127.0.0.0/8']";
    let builder = lab.builder().settings(Settings::parse(settings).unwrap());
    let builder = builder.allow_addresses(move |address| is_open && address.is_loopback());
    let trusting = servers.iter().fold(builder, |builder, server| builder.root_certificate(server.certificate.clone()));
    trusting.build().await.unwrap()
}

fn package(lab: &Lab, id: &str) -> Package {
    Package::read(lab.door_plugin(id, "[permissions]\noptional = ['net.fetch']\nhosts = ['localhost']")).unwrap()
}

async fn install(lab: &Lab, host: &Host, id: &str) -> Plugin {
    host.install(&package(lab, id), Consent::default().all()).await.unwrap();
    host.plugin(id).await.unwrap()
}

/// The whole answer, in a session of its own.
async fn fetch(plugin: &Plugin, params: Value) -> Value {
    let request = json!({ "service_id": "host.net_fetch", "method": "fetch", "params": params });
    Client::open(plugin.session(), Door::Imports).await.ask("services.invoke", request).await
}

async fn ask(plugin: &Plugin, method: &str, url: &str) -> Value {
    fetch(plugin, json!({ "method": method, "url": url })).await
}

async fn get(plugin: &Plugin, url: &str) -> String {
    let answer = ask(plugin, "GET", url).await;
    assert_eq!(answer["ok"], true, "{answer}");
    String::from_utf8(unbase64(&answer["result"]["body"])).unwrap()
}

#[tokio::test]
async fn a_plugin_keeps_its_connection_and_shares_it_with_no_other() {
    for (protocol, version) in [("http/1.1", "HTTP/1.1"), ("h2", "HTTP/2.0")] {
        let (lab, servers) = (Lab::new(), [KeepAlive::start(protocol).await]);
        let host = host(&lab, &servers, true).await;
        for (count, (tenant, id)) in (1..).zip([("default", "a"), ("default", "b"), ("other", "a")]) {
            let plugin = install(&lab, &host.tenant(tenant).unwrap(), id).await;
            for _ in 0..10 {
                assert_eq!(get(&plugin, &servers[0].url).await, version);
            }
            assert_eq!(servers[0].connections(), [count, count]);
        }
    }
}

#[tokio::test]
async fn whatever_expires_a_plugin_closes_its_connections() {
    for protocol in ["http/1.1", "h2"] {
        let (lab, servers) = (Lab::new(), [KeepAlive::start(protocol).await]);
        let host = host(&lab, &servers, true).await;
        for (count, change) in (1..).zip(["revoke", "disable", "uninstall", "upgrade"]) {
            // The handle keeps the plugin's state alive.
            let plugin = install(&lab, &host, change).await;
            get(&plugin, &servers[0].url).await;
            assert_eq!(servers[0].connections(), [count, 1]);
            match change {
                "revoke" => drop(host.revoke(change, &["host:localhost"]).await.unwrap()),
                "disable" => drop(host.disable(change).await.unwrap()),
                "uninstall" => host.uninstall(change).await.unwrap(),
                _ => drop(host.upgrade(&package(&lab, change), Consent::default()).await.unwrap()),
            }
            eventually(async || servers[0].connections() == [count, 0]).await;
        }
    }
}

#[tokio::test]
async fn a_kept_connection_does_not_reach_an_address_that_is_no_longer_allowed() {
    let (lab, servers) = (Lab::new(), [KeepAlive::start("h2").await]);
    let host = host(&lab, &servers, false).await;
    let plugin = install(&lab, &host, "a").await;
    get(&plugin, &servers[0].url).await;
    host.reload(&Settings::parse("").unwrap()).await.unwrap();
    assert_eq!(ask(&plugin, "GET", &servers[0].url).await["error"]["details"]["reason"], "address");
}

#[tokio::test]
async fn a_plugin_and_a_tenant_keep_connections_to_only_so_many_origins() {
    let (lab, mut servers) = (Lab::new(), Vec::new());
    for _ in 0..6 {
        servers.push(KeepAlive::start("http/1.1").await);
    }
    let host = host(&lab, &servers, true).await;
    let visit = async |host: &Host, id: &str, open: [usize; 6]| {
        let plugin = install(&lab, host, id).await;
        for server in &servers {
            get(&plugin, &server.url).await;
        }
        eventually(async || servers.iter().map(|server| server.connections()[1]).eq(open)).await;
    };
    for (id, open) in [("a", 1), ("b", 2), ("c", 3), ("d", 4), ("e", 4)] {
        visit(&host, id, [0, 0, open, open, open, open]).await;
    }
    visit(&host.tenant("other").unwrap(), "a", [0, 0, 5, 5, 5, 5]).await;
}

#[tokio::test]
async fn a_request_that_meets_a_closing_connection_is_sent_again_if_it_is_idempotent() {
    let (lab, servers) = (Lab::new(), [KeepAlive::start("http/1.1").await]);
    let (host, url) = (host(&lab, &servers, true).await, format!("{}/first", servers[0].url));
    let plugin = install(&lab, &host, "a").await;
    for _ in 0..3 {
        assert_eq!(get(&plugin, &url).await, "HTTP/1.1");
    }
    let error = ask(&plugin, "POST", &url).await["error"].take();
    assert_eq!(
        (&error["code"], &error["details"]["reason"]),
        (&ErrorCode::RequestFailed.as_str().into(), &"network".into())
    );
    assert_eq!(servers[0].connections()[0], 3);
}

#[tokio::test]
async fn a_body_that_its_server_never_takes_goes_on_counting_as_a_request() {
    let (lab, servers) = (Lab::new(), [KeepAlive::start("h2").await]);
    let host = host(&lab, &servers, true).await;
    let (plugin, other) = (install(&lab, &host, "a").await, install(&lab, &host, "b").await);
    get(&plugin, &servers[0].url).await;
    let post =
        |timeout_ms| json!({ "method": "POST", "url": servers[0].url, "body_text": "tea", "timeout_ms": timeout_ms });
    for _ in 0..16 {
        assert_eq!(fetch(&plugin, post(20_000)).await["result"]["status"], 200);
    }
    assert_eq!(fetch(&plugin, post(200)).await["error"]["details"]["reason"], "timeout");
    assert_eq!(get(&other, &servers[0].url).await, "HTTP/2.0");
}

#[test]
fn a_request_does_not_wait_for_a_runtime_that_stands_still() {
    let (lab, background) = (Lab::new(), tokio::runtime::Runtime::new().unwrap());
    let servers = [background.block_on(KeepAlive::start("h2"))];
    let host = background.block_on(host(&lab, &servers, true));
    let plugin = background.block_on(install(&lab, &host, "a"));
    let callers = [(); 2].map(|()| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    for caller in callers.iter().chain(&callers) {
        assert_eq!(caller.block_on(get(&plugin, &servers[0].url)), "HTTP/2.0");
    }
    assert_eq!(servers[0].connections()[0], 2);
}
