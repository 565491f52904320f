//! The LangBot backend against servers that misbehave.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use witcell::{ErrorCode, LangBot};

use super::{Office, ask, says, steward};
use crate::support::server::Server;
use crate::support::{Lab, assert_says, failed, run};

const KEY: &str = "the-hosts-key";

async fn connect(office: &Office, url: String) {
    office.host.set_langbot(Some(LangBot::new(url).api_key(KEY))).await.unwrap();
}

/// A server that gives every request the same bytes, and counts them.
async fn always(reply: String) -> (String, Arc<AtomicUsize>) {
    let (listener, count) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicUsize>::default());
    let answer = (format!("http://{}", listener.local_addr().unwrap()), count.clone());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let _ = stream.read(&mut [0; 4096]).await;
            count.fetch_add(1, SeqCst);
            let _ = stream.write_all(reply.as_bytes()).await;
        }
    });
    answer
}

fn reply(status: &str, body: impl ToString) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{}", body.to_string().len(), body.to_string())
}

#[tokio::test]
async fn a_failed_write_is_sent_once_and_tells_no_credential() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let quoting = json!({ "code": -1, "msg": format!("{KEY} and Bearer abc and sk-123 were refused") });
    for (answer, problem) in [
        (String::new(), "may have taken effect"),
        (reply("503 -", "<html>"), "answered 503"),
        (reply("307 -\r\nlocation: /again", ""), "answered 307"),
        (reply("401 -", &quoting), "has refused the host's credentials"),
        (reply("200 -", &quoting), "LangBot: *** and Bearer *** and *** were refused"),
        (reply("200 -", "x".repeat((16 << 20) + 1)), "more than 16777216 bytes"),
    ] {
        let (url, requests) = always(answer).await;
        connect(&office, url).await;
        let error = office.fails("pipeline.copy", json!({ "pipeline_uuid": "a" }), "application_error").await;
        says(&error, problem);
        assert_eq!((requests.load(SeqCst), error.to_string().contains("127.0.0.1")), (1, false));
    }
    connect(&office, always(reply("200 -", json!({ "code": 0, "data": {} }))).await.0).await;
    says(&office.fails("pipeline.list", Value::Null, "application_error").await, "has no `/pipelines`");
}

#[tokio::test]
async fn time_outs_and_cancellation_reach_the_request() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let office = Office::new(&lab).await;
    connect(&office, server.url("hang")).await;
    let session = office.host.load(steward(&lab, &["bot.delete"])).grant_all().await.unwrap().connect();
    let call = session.call("typed").worker("main").request_id("r").value(&json!({ "id": "bot.delete" }));
    let (outcome, _) = tokio::join!(call, async { (server.until_hanging(1).await, session.cancel("r")) });
    failed(outcome.result, ErrorCode::Cancelled);
    server.until_hanging(0).await;

    let (error, ()) =
        tokio::join!(office.fails("bot.delete", json!({ "bot_uuid": "a" }), "application_error"), async {
            server.until_hanging(1).await;
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(60)).await;
            tokio::time::resume();
        });
    says(&error, "gave no answer within 60s; it may have taken effect");
    server.until_hanging(0).await;
    assert_eq!(server.connections(), 2);
}

#[tokio::test]
async fn each_tenant_has_its_own_backend() {
    let (lab, server) = (Lab::local(), Server::start().await);
    let office = Office::new(&lab).await;
    office.create("pipeline", json!({ "name": "local" })).await;
    connect(&office, server.url("")).await;
    // None of these gets as far as the server.
    says(&office.fails("stats.basic", Value::Null, "application_error").await, "only for a token");
    says(&office.fails("skill.reload", Value::Null, "application_error").await, "has no route");
    for uuid in ["..", "a/b", "a\nb"] {
        office.fails("pipeline.delete", json!({ "pipeline_uuid": uuid }), "not_found").await;
    }
    let listed = ask(&office.client, "list", Value::Null).await;
    assert_eq!((listed["operations"][0]["available"].clone(), listed.to_string().contains(KEY)), (json!(false), false));
    let stranger = Office::in_host(&lab, office.host.tenant("other").unwrap()).await;
    assert_eq!((stranger.ok("pipeline.list", Value::Null).await, server.connections()), (json!([]), 0));

    let url = || LangBot::new("http://langbot.invalid");
    for wrong in
        [url(), url().token("two words"), LangBot::new("ftp://a").token(KEY), LangBot::new("http://a:b@c").token(KEY)]
    {
        failed(office.host.set_langbot(Some(wrong)).await, ErrorCode::InvalidRequest);
    }
    office.host.set_langbot(None).await.unwrap();
    assert_eq!(office.ok("pipeline.list", Value::Null).await[0]["name"], "local");
    for file in ["witcell.db", "witcell.db-wal"] {
        assert!(!String::from_utf8_lossy(&std::fs::read(lab.home().join(file)).unwrap()).contains(KEY));
    }
}

#[tokio::test]
async fn a_grant_for_agents_reaches_no_pipeline() {
    let lab = Lab::new();
    let (office, pipeline) = (Office::new(&lab).await, json!({ "kind": "pipeline" }));
    let (url, requests) =
        always(reply("200 -", json!({ "code": 0, "data": { "agent": pipeline, "agents": [pipeline] } }))).await;
    connect(&office, url).await;
    let plugin = office.host.load(steward(&lab, &["agent.delete", "agent.list"])).grant_all().await.unwrap();
    let client = crate::support::client::Client::open(plugin.session(), crate::support::client::Door::Json).await;
    let denial = &ask(&client, "agent.delete", json!({ "agent_uuid": "a" })).await["error"]["details"];
    assert_eq!((denial, requests.load(SeqCst)), (&json!({ "denied_operations": ["pipeline.delete"] }), 1));
    assert_eq!(ask(&client, "agent.list", Value::Null).await["result"], json!([]));
}

#[tokio::test]
async fn a_bot_that_was_saved_and_did_not_start_is_reported_with_its_id() {
    let lab = Lab::new();
    let office = Office::new(&lab).await;
    let answer = json!({ "code": "bot_apply_failed", "msg": "no such adapter", "data": { "uuid": "b1" } });
    connect(&office, always(reply("400 -", answer)).await.0).await;
    let data = json!({ "name": "a", "adapter": "x", "adapter_config": {} });
    for (id, arguments) in
        [("bot.create", json!({ "bot_data": data })), ("bot.update", json!({ "bot_uuid": "b1", "bot_data": data }))]
    {
        let error = office.fails(id, arguments, "application_error").await;
        assert_eq!(
            error["details"],
            json!({ "backend": "langbot", "status": 400, "reason": "saved_not_applied", "uuid": "b1" })
        );
        says(&error, "do not create it again");
    }
}

#[tokio::test]
async fn the_chosen_workspace_is_named_in_each_request() {
    let (lab, listener) = (Lab::new(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let connect = |id| run(lab.witcell().args(["workspace", "connect", &url, "--token", KEY, "--workspace", id]));
    connect("w\r\nx: y").fails_saying("named by its UUID");
    connect("w-2").ok();
    let office = Office::new(&lab).await;
    let (listed, head) = tokio::join!(office.ok("pipeline.list", Value::Null), async {
        let (mut stream, mut head) = (listener.accept().await.unwrap().0, vec![0; 4096]);
        let length = stream.read(&mut head).await.unwrap();
        stream.write_all(reply("200 -", json!({ "code": 0, "data": { "pipelines": [] } })).as_bytes()).await.unwrap();
        String::from_utf8_lossy(&head[..length]).into_owned()
    });
    assert_eq!(listed, json!([]));
    assert_says(&head, "\r\nx-workspace-id: w-2\r\n");
}

#[tokio::test]
async fn langbots_own_time_out_for_a_run_comes_before_ours() {
    let (lab, server) = (Lab::new(), Server::start().await);
    let office = Office::new(&lab).await;
    connect(&office, server.url("hang")).await;
    let arguments = json!({ "pipeline_uuid": "a", "text": "hello" });
    let (error, ()) = tokio::join!(office.fails("pipeline.run", arguments, "application_error"), async {
        server.until_hanging(1).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(70)).await;
        tokio::time::resume();
    });
    says(&error, "gave no answer within 70s");
}
