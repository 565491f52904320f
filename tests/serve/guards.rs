//! Tokens, names, origins and bounds.

use tokio::net::TcpStream;

use super::{Answer, OPERATIONS, OPERATOR, OWNER, Served, VIEWER, bearer};
use crate::support::{Lab, eventually, run, wat};

#[tokio::test]
async fn every_route_needs_a_token_with_its_role() {
    let served = Served::new(&[]);
    let document = served.raw("GET /openapi.json", "").await.json();
    let mut allowed = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/healthz") {
        for method in methods.as_object().unwrap().keys() {
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            for answer in [served.raw(&line, "").await, served.ask("token-of-nobody-at-all", &line, "").await] {
                assert_eq!(answer.refusal(), (401, "PLUGIN_WORKSPACE_PERMISSION_DENIED".into()), "{line}");
            }
            let statuses = [served.ask(VIEWER, &line, "").await.status, served.ask(OPERATOR, &line, "").await.status];
            allowed.extend(statuses.iter().position(|status| *status != 403).map(|lowest| format!("{lowest} {line}")));
        }
    }
    allowed.sort();
    let expected = [
        "0 GET /v1/calls",
        "0 GET /v1/calls/request_id",
        "0 GET /v1/plugins",
        "0 GET /v1/plugins/id",
        "0 GET /v1/plugins/id/operations",
        "0 GET /v1/tenant",
        "0 GET /v1/usage",
        "1 GET /v1/plugins/id/session",
        "1 POST /v1/calls/request_id/cancel",
        "1 POST /v1/plugins/id/operations/operation",
    ];
    assert_eq!(allowed, expected);
}

#[tokio::test]
async fn only_its_own_names_and_the_allowed_origins_are_answered() {
    let served = Served::new(&["--public-url", "https://plugins.example", "--allow-origin", "https://App.example/"]);
    let own = format!("origin: http://{}", served.address);
    for (headers, status) in [
        ("host: localhost:1", 200),
        ("host: [::1]:1", 200),
        ("host: Plugins.example\r\norigin: https://plugins.example", 200),
        (&own, 200),
        ("origin: https://app.example", 200),
        ("host: rebound.example", 403),
        ("host: localhost.rebound.example", 403),
        ("host: localhost/; script-src *", 403),
        ("origin: null", 403),
        ("origin: http://127.0.0.1:1", 403),
        ("origin: https://app.example.evil.example", 403),
    ] {
        assert_eq!(
            served.raw("GET /v1/plugins", &format!("{}{headers}\r\n", bearer(OWNER))).await.status,
            status,
            "{headers}"
        );
    }
    let preflight = served.raw("OPTIONS /v1/plugins", "origin: https://app.example\r\n").await;
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (204, Some("https://app.example")));
}

#[tokio::test]
async fn bodies_and_connections_are_bounded() {
    let served = Served::new(&["--max-connections", "3"]);
    let held = [(); 3].map(|()| std::net::TcpStream::connect(&served.address).unwrap());
    assert_eq!(Answer::read(TcpStream::connect(&served.address).await.unwrap()).await.status, 503);
    drop(held);
    eventually(async || served.raw("GET /healthz", "").await.status == 200).await;
    for (path, limit) in
        [(&*format!("{OPERATIONS}/count"), 64), ("/v1/plugins", 288), ("/v1/plugins/test.plugin/grant", 1)]
    {
        let headers = format!("{}content-length: {}\r\n", bearer(OWNER), (limit << 20) + 1);
        assert_eq!(
            served.raw(&format!("POST {path}"), &headers).await.refusal(),
            (413, "PLUGIN_WORKER_PAYLOAD_TOO_LARGE".into())
        );
    }
}

#[test]
fn a_weak_token_is_refused_and_a_broken_file_shows_none() {
    let lab = Lab::cold();
    let serve = |flag: &str, value: &str| run(lab.witcell().args(["serve", "--port", "0", flag, value]));
    serve("--token", "short").fails_saying("16 to 256 letters");
    lab.write("tokens.toml", "\ntokens = [{ token = 'a-secret-of-enough-length', tenant = 'a', role = 'king' }]");
    let refused = serve("--tokens", "tokens.toml");
    refused.fails_saying("line 2: unknown variant `king`");
    assert!(!refused.stderr.contains("a-secret"));
}

#[tokio::test]
async fn flags_cap_a_tenant() {
    for (flags, code, words) in [
        (["--tenant-calls", "1"], "PLUGIN_WORKER_BUSY", "1 calls running"),
        (["--tenant-instances", "2"], "PLUGIN_WORKER_BUSY", "2 instance slots"),
        (["--tenant-memory", "1536KiB"], "PLUGIN_WORKER_MEMORY_EXCEEDED", "1572864 bytes"),
    ] {
        let served = Served::new(&flags);
        let other = served.lab.plugin(&wat("hostile"), "");
        let manifest = std::fs::read_to_string(other.join("plugin.toml")).unwrap();
        std::fs::write(other.join("plugin.toml"), manifest.replace("test.plugin", "test.other")).unwrap();
        run(served.lab.witcell().arg("install").arg(other)).ok();
        assert_eq!(served.ask(OPERATOR, &format!("POST {OPERATIONS}/count"), "").await.status, 200);
        let _running = served.spin("a").await;
        // A call is `running` a moment before it counts as such.
        eventually(async || {
            let error = &served.ask(OPERATOR, "POST /v1/plugins/test.other/operations/count", "").await.json()["error"];
            error["code"] == code && error["message"].as_str().unwrap().contains(words)
        })
        .await;
    }
}
