//! The operator's side of `witcell serve`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use witcell::ErrorCode;

use super::{ID, sleepy};
use crate::serve::{Answer, OPERATOR, OWNER, STRANGER, Served, VIEWER};
use crate::support::{Lab, assert_says, eventually, run, wat};

const CALL: &str = "POST /v1/plugins/test.plugin/operations";

fn create_token(lab: &Lab, flags: &[&str]) -> String {
    run(lab.witcell().args(["token", "create"]).args(flags)).ok().into()
}

/// With the hostile guest, and its log in a file.
fn logging_server(settings: &str) -> Served {
    let lab = Lab::new();
    run(lab.witcell().arg("install").arg(lab.plugin(&wat("hostile"), "")).arg("--yes")).ok();
    let mut command = lab.witcell();
    command
        .env("WITCELL_SETTINGS", lab.write("conf/settings.toml", settings))
        .stderr(fs::File::create(lab.path("log")).unwrap());
    Served::run(lab, command, &[])
}

/// Replaces files as an editor does, and waits until the server has logged `words`.
async fn reload(lab: &Lab, process: &std::process::Child, files: &[(&str, &str)], words: &str) {
    for (name, text) in files {
        fs::rename(lab.write("conf/new", text), lab.path(name)).unwrap();
    }
    let count = || fs::read_to_string(lab.path("log")).unwrap().matches(words).count();
    let before = count();
    run(lab.command("kill").args(["-HUP", &process.id().to_string()])).ok();
    eventually(async || count() > before).await;
}

#[tokio::test]
async fn tokens_are_made_revoked_and_expire_while_the_server_runs() {
    let served = Served::new(&[]);
    let (lab, status) = (&served.lab, async |token: &str| served.ask(token, &format!("{CALL}/count"), "").await.status);
    let (token, viewer) =
        (create_token(lab, &["--role", "operator", "--name", "shop"]), create_token(lab, &["--role", "viewer"]));
    assert_eq!((token.len(), status(&token).await, status(&viewer).await, status(OWNER).await), (68, 200, 403, 200));
    let brief = create_token(lab, &["--expires", "1ms"]);
    assert_eq!((status(&brief).await, status(&format!("wct_{}", "0".repeat(64))).await), (401, 401));
    let listed = run(lab.witcell().args(["token", "list", "--json"])).json();
    assert_eq!(
        json!([listed[0]["tenant"], listed[0]["role"], listed[0]["name"], listed[0]["expires"]]),
        json!(["default", "operator", "shop", null])
    );
    run(lab.witcell().args(["export", "out.zip"])).ok();
    let mut zip = zip::ZipArchive::new(fs::File::open(lab.path("out.zip")).unwrap()).unwrap();
    assert!(!std::io::read_to_string(zip.by_name("tables/tokens.jsonl").unwrap()).unwrap().contains(&token[4..]));

    let mut request = format!("ws://{}/v1/plugins/{ID}/session", served.address).into_client_request().unwrap();
    request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    let stream = tokio::net::TcpStream::connect(&served.address).await.unwrap();
    let (mut socket, _) = tokio_tungstenite::client_async(request, stream).await.unwrap();
    let mut next = async || socket.next().await.unwrap().unwrap().to_text().unwrap().parse::<Value>().unwrap();
    assert_eq!(next().await["event"], "control.opened");
    run(lab.witcell().args(["token", "revoke", listed[0]["id"].as_str().unwrap()])).ok();
    assert_eq!((status(&token).await, &next().await["payload"]["details"]["reason"]), (401, &json!("token_revoked")));
    run(lab.witcell().args(["token", "revoke", &viewer])).ok();
    run(lab.witcell().args(["token", "revoke", &viewer])).fails_saying("no token has this id");
}

#[tokio::test]
async fn only_an_operators_token_acts_for_other_tenants() {
    let served = logging_server("[plans.free]\nbudget = { fuel = 1, per = 'day' }");
    let boss = create_token(&served.lab, &["--any-tenant", "--role", "admin"]);
    let as_tenant = async |token: &str, tenant: &str, line: &str| {
        served.raw(line, &format!("authorization: Bearer {token}\r\nwitcell-tenant: {tenant}\r\n")).await
    };
    assert_eq!(as_tenant(&boss, "default", "GET /v1/plugins").await.json()[0]["id"], ID);
    assert_eq!(as_tenant(&boss, "%E8%8C%B6", "GET /v1/tenant").await.json()["id"], "茶");
    assert_eq!(as_tenant(STRANGER, "other", "GET /v1/plugins").await.json(), json!([]));
    assert_eq!(as_tenant(STRANGER, "default", "GET /v1/plugins").await.json()["error"]["details"]["reason"], "tenant");
    for line in [
        "GET /v1/tenants",
        "PATCH /v1/tenants/other",
        "GET /v1/tokens",
        "POST /v1/tokens",
        "DELETE /v1/tokens/a",
        "GET /v1/usage?all_tenants=true",
    ] {
        assert_eq!(served.ask(STRANGER, line, "").await.json()["error"]["details"]["reason"], "tenant", "{line}");
    }

    let made = served
        .ask(&boss, "POST /v1/tokens", r#"{"tenant": "default", "role": "operator", "expires_in": "1h"}"#)
        .await
        .json();
    let count = async || served.ask(made["token"].as_str().unwrap(), &format!("{CALL}/count"), "").await;
    let set = async |body: Value| served.ask(&boss, "PATCH /v1/tenants/default", body.to_string()).await.json();
    assert_eq!(count().await.status, 200);
    assert_eq!(set(json!({ "plan": "free" })).await, json!({ "id": "default", "plan": "free", "enabled": true }));
    assert_eq!(count().await.refusal(), (429, ErrorCode::BudgetExhausted.to_string()));
    assert_eq!(set(json!({ "enabled": false })).await["plan"], "free");
    assert_eq!(served.ask(VIEWER, "GET /v1/plugins", "").await.json()["error"]["details"]["reason"], "tenant_disabled");
    assert_eq!(as_tenant(&boss, "default", "GET /v1/usage").await.json()[0]["calls"], 1);
    assert_eq!(set(json!({ "plan": null, "enabled": true })).await["plan"], Value::Null);
    assert_eq!(count().await.status, 200);
    assert_eq!(served.ask(&boss, &format!("DELETE /v1/tokens/{}", made["id"].as_str().unwrap()), "").await.status, 200);
    let refused = count().await;
    assert_eq!(refused.status, 401);
    assert_says(&refused.body, "neither expired nor revoked");
    let neither = served.ask(&boss, "POST /v1/tokens", r#"{"role": "admin"}"#).await;
    assert_says(&neither.body, "exactly one of `tenant` and `any_tenant`");
}

#[tokio::test]
async fn every_route_refuses_an_unknown_parameter() {
    let served = Served::new(&[]);
    let document = served.raw("GET /openapi.json", "").await.json();
    let paths = document["paths"].as_object().unwrap().iter();
    let lines = paths.flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], "")))
    });
    for line in lines.chain(["POST /mcp", "GET /mcp", "GET /openapi.json"].map(String::from)) {
        let answer = served.ask(OWNER, &format!("{line}?tenant=other"), "").await;
        assert_eq!(answer.refusal(), (400, ErrorCode::InvalidRequest.to_string()), "{line}");
        assert_says(&answer.body, "`Witcell-Tenant`");
    }
}

#[tokio::test]
async fn a_caller_lowers_fuel_and_memory_and_each_failure_is_one_line_of_json() {
    let served = logging_server("call_log = { record = '1MiB' }");
    let starved = served.ask(OPERATOR, &format!("{CALL}/spin?fuel=777&request_id=a%0A%C2%9Bb"), "").await.json();
    assert_eq!(
        (&starved["error"]["code"], &starved["receipt"]["fuel"]),
        (&json!(ErrorCode::FuelExhausted), &json!(777))
    );
    let grow = async |query: &str| {
        served.ask(OPERATOR, &format!("{CALL}/grow_first?{query}"), r#"{"by": 100}"#).await.json()["output"].take()
    };
    assert_eq!((grow("memory=2000000").await, grow("").await), (json!(-1), json!(16)));

    let lines = || {
        Vec::from_iter(
            fs::read_to_string(served.lab.path("log")).unwrap().lines().filter_map(|line| line.parse::<Value>().ok()),
        )
    };
    eventually(async || !lines().is_empty()).await;
    let [line] = &lines()[..] else { panic!("{:?}", lines()) };
    assert_eq!(
        json!([line["event"], line["tenant"], line["request_id"], line["code"], line["version"]]),
        json!(["call_failed", "default", "a\n\u{9b}b", ErrorCode::FuelExhausted, "1.0.0"])
    );
    let found = served.ask(VIEWER, "GET /v1/calls?failed=true&since=1h&request_id=a%0A%C2%9Bb", "").await.json();
    assert_eq!((&found[0]["error"], &found[0]["receipt"]), (&starved["error"], &starved["receipt"]));
    assert_eq!(served.ask(STRANGER, "GET /v1/calls", "").await.json(), json!([]));
    let recording = "GET /v1/calls/a%0A%C2%9Bb/recording";
    assert_eq!(
        (served.ask(OPERATOR, recording, "").await.status, served.ask(STRANGER, recording, "").await.status),
        (403, 404)
    );
}

#[tokio::test]
async fn sighup_reloads_the_settings_and_a_bad_file_changes_nothing() {
    let served = logging_server("[bounds]\ninput = 10");
    let status = async || served.ask(OPERATOR, &format!("{CALL}/burn"), r#"{"rounds": 12345}"#).await.status;
    let reload = async |text, words| reload(&served.lab, &served.process, &[("conf/settings.toml", text)], words).await;
    assert_eq!(status().await, 413);
    reload("[bounds]\ninput = 100\noutput = 'much'", "settings.toml: line 3").await;
    reload("[bounds]\ninput = 100\ninstances = 7", "without a restart").await;
    assert_eq!(status().await, 413);
    reload("[bounds]\ninput = 100", "INFO reloaded").await;
    assert_eq!(status().await, 200);
}

#[tokio::test]
async fn the_server_runs_schedules_and_rolls_back() {
    let served = Served::start(Lab::new(), &[]);
    for (number, flags) in [(1, &[][..]), (2, &["--upgrade"])] {
        let folder = sleepy(&served.lab, number, "[schedules.a]\noperation = 'version'\nevery = '1s'");
        run(served.lab.witcell().arg("install").arg(folder).args(["--grant", "all"]).args(flags)).ok();
    }
    eventually(async || served.ask(VIEWER, "GET /v1/usage", "").await.json() != json!([])).await;
    let back: Answer = served.ask(OWNER, "POST /v1/plugins/test.plugin/rollback?version=1.0.0", "").await;
    assert_eq!(
        (&back.json()["kept_versions"], &served.ask(OWNER, &format!("{CALL}/version"), "").await.json()["output"]),
        (&json!(["2.0.0"]), &json!(1))
    );
}

#[tokio::test]
async fn the_server_speaks_tls_and_reloads_its_certificate() {
    let lab = Lab::new();
    let [first, second] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let pem = |label: &str, der: &[u8]| {
        format!("\u{feff}-----BEGIN {label}-----\r\n{}\r\n-----END {label}-----\r\n", crate::support::base64(der))
    };
    let [(cert, key), (next_cert, next_key)] = [first, second]
        .map(|it| (pem("CERTIFICATE", it.cert.der()), pem("PRIVATE KEY", &it.signing_key.serialize_der())));
    let mut command = lab.witcell();
    command
        .args(["serve", "--port", "0", "--tls-cert"])
        .arg(lab.write("conf/cert", &cert))
        .arg("--tls-key")
        .arg(lab.write("conf/key", &next_key));
    run(&mut command).fails_saying("the key is not that of the first certificate");
    lab.write("conf/key", key);
    let mut process =
        command.stdout(Stdio::piped()).stderr(fs::File::create(lab.path("log")).unwrap()).spawn().unwrap();
    let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (origin, served) = (line.replace("127.0.0.1", "localhost"), Served { lab, process, address: String::new() });
    let trusts = |cert: &str| {
        let mut curl = served.lab.command("curl");
        curl.args(["-fs", "--noproxy", "*", "-H", &format!("origin: {origin}"), "--cacert"])
            .arg(served.lab.write("trusted", &cert[3..]));
        run(curl.arg(format!("{origin}/healthz"))).stdout == r#"{"ok":true}"#
    };
    assert_eq!((trusts(&cert), trusts(&next_cert)), (true, false));
    reload(&served.lab, &served.process, &[("conf/cert", &next_cert)], "nothing was reloaded").await;
    assert!(trusts(&cert));
    reload(&served.lab, &served.process, &[("conf/key", &next_key)], "INFO reloaded").await;
    assert_eq!((trusts(&cert), trusts(&next_cert)), (false, true));
}
