//! Redaction, and keeping secrets with their endpoints.

use serde_json::{Value, json};

use super::{Office, says};
use crate::support::Lab;

/// What the store has, which no plugin can see.
fn stored(lab: &Lab, uuid: &Value) -> Value {
    let db = rusqlite::Connection::open(lab.home().join("witcell.db")).unwrap();
    db.query_row("SELECT record FROM records WHERE id = ?", [uuid.as_str()], |row| row.get::<_, String>(0))
        .unwrap()
        .parse()
        .unwrap()
}

#[tokio::test]
async fn results_are_redacted() {
    let lab = Lab::new();
    let echo =
        lab.builder().workspace_handler("agent.create", async |_, mut arguments| Ok(arguments["agent_data"].take()));
    let office = Office::built(&lab, echo).await;
    for (given, expected) in [
        (
            json!({ "api_keys": ["a", ""], "clientSecret": 7, "X-Api-Key": "a" }),
            json!({ "api_keys": ["***", ""], "clientSecret": "***", "X-Api-Key": "***" }),
        ),
        (
            json!({ "a": [{ "EncodingAESKey": "a", "appsecret": "a", "token": null }] }),
            json!({ "a": [{ "EncodingAESKey": "***", "appsecret": "***", "token": null }] }),
        ),
        (json!({ "credentials": { "user": "a" } }), json!({ "credentials": { "user": "***" } })),
        (json!({ "name": "Authorization", "value": "a" }), json!({ "name": "Authorization", "value": "***" })),
        (
            json!({ "key": { "type": "string", "default": "a" } }),
            json!({ "key": { "type": "string", "default": "***" } }),
        ),
        (
            json!({ "text": "见 https://a:p@ss@h/x@y?page=2&access_token=t&sig=s#top and redis://:p@h" }),
            json!({ "text": "见 https://***@h/x@y?page=2&access_token=***&sig=***#top and redis://***@h" }),
        ),
    ] {
        assert_eq!(office.ok("agent.create", json!({ "agent_data": given })).await, expected);
    }
    let plain = json!({ "total_tokens": 9, "token_count": 9, "author": "a", "keyword": "a", "url": "http://h/?q=a@b", "mail": "a@b.example" });
    assert_eq!(office.ok("agent.create", json!({ "agent_data": plain })).await, plain);
}

#[tokio::test]
async fn a_providers_keys_stay_only_while_its_endpoint_does() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let (own, other) = ("https://me:pw@own.example/v1", "https://other.example/v1");
    for (change, keys, base_url) in [
        (json!({ "name": "see.other.example" }), json!(["k1", "k2"]), own),
        (json!({ "base_url": "https://***@own.example/v1", "api_keys": ["***", "new"] }), json!(["k1", "new"]), own),
        (json!({ "base_url": other }), json!([]), other),
        (json!({ "base_url": other, "api_keys": ["***", "new"] }), json!(["new"]), other),
        (json!({ "base_url": "https://***@other.example/v1" }), json!([]), other),
        (json!({ "base_url": "" }), json!([]), ""),
        (json!({ "requester": "another" }), json!([]), "https://own.example/v1"),
    ] {
        let uuid = office
            .create("provider", json!({ "name": "a", "requester": "r", "base_url": own, "api_keys": ["k1", "k2"] }))
            .await;
        let result = office.ok("provider.update", json!({ "provider_uuid": uuid, "provider_data": change })).await;
        let record = stored(&lab, &uuid);
        assert_eq!((&record["api_keys"], &record["base_url"]), (&keys, &json!(base_url)), "{change}");
        assert_eq!(result["cleared_fields"][0], if base_url == own { Value::Null } else { json!("api_keys") });
    }
}

#[tokio::test]
async fn free_form_settings_keep_the_same_rule() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let settings = json!({ "token": "t", "imap": "mail.own.example", "greeting": "hi" });
    for (name, value, kept) in [
        ("greeting", json!("see https://other.example"), true),
        ("smtpHost", json!("localhost"), false),
        ("port", json!(2525), false),
        ("extra", json!([{ "to": "wss://other" }]), false),
    ] {
        let uuid = office.create("bot", json!({ "name": "a", "adapter": "mail", "adapter_config": settings })).await;
        let mut bot = office.ok("bot.get", json!({ "bot_uuid": uuid })).await;
        bot["adapter_config"][name] = value;
        office.ok("bot.update", json!({ "bot_uuid": uuid, "bot_data": bot })).await;
        assert_eq!(stored(&lab, &uuid)["adapter_config"]["token"], if kept { "t" } else { "" }, "{name}");
    }
    let uuid = office.create("bot", json!({ "name": "a", "adapter": "mail", "adapter_config": settings })).await;
    let update = |data: Value| json!({ "bot_uuid": uuid, "bot_data": data });
    for relay in ["mail.other.example", "10.0.0.1:25", "b.png"] {
        let guessed = update(json!({ "adapter_config": { "token": "***", "imap": relay } }));
        says(&office.fails("bot.update", guessed, "invalid_input").await, "`imap` may name a server");
    }
    let route = json!({ "event_pattern": "message.received", "target_type": "discard" });
    office.ok("bot.update", update(json!({ "event_bindings": [route] }))).await;
    assert_eq!(stored(&lab, &uuid)["adapter_config"], settings);
}

#[tokio::test]
async fn a_mask_stands_only_for_what_is_stored_in_its_place() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let (header, other) = (|name, value| json!({ "name": name, "value": value }), json!({ "name": "a", "value": "b" }));
    let prompt = "Use https://shop.example/?code=SAVE10 now";
    let config = json!({ "headers": [header("Authorization", "s"), other], "url": "https://u:p@own.example/?token=t", "prompt": prompt });
    let uuid = office.create("pipeline", json!({ "name": "a", "description": prompt, "config": config })).await;
    let read = office.ok("pipeline.get", json!({ "pipeline_uuid": uuid })).await;
    let changed = |key: &str, value: Value| {
        let mut data = read.clone();
        data["config"][key] = value;
        json!({ "pipeline_uuid": uuid, "pipeline_data": data })
    };
    for (key, value) in [
        ("headers", json!([header("x", "***"), other])),
        ("headers", json!([other, header("Authorization", "***")])),
        ("elsewhere", json!("***")),
        ("prompt", json!("Use https://other.example/?code=*** now")),
        ("url", json!("https://x***@other.example/?token=%2A%2a%2A")),
    ] {
        says(
            &office.fails("pipeline.update", changed(key, value), "invalid_input").await,
            "a `***` is not in the place",
        );
    }
    office.ok("pipeline.update", changed("prompt", json!("Do use https://shop.example/?code=*** today"))).await;
    let record = stored(&lab, &uuid);
    assert_eq!(
        json!([record["description"], record["config"]["prompt"]]),
        json!([prompt, "Do use https://shop.example/?code=SAVE10 today"])
    );
    assert_eq!((&record["config"]["headers"], &record["config"]["url"]), (&config["headers"], &config["url"]));
    let default = json!({ "pipeline_uuid": uuid, "pipeline_data": { "is_default": true } });
    says(&office.fails("pipeline.update", default, "invalid_input").await, "only at creation");
}

#[tokio::test]
async fn a_model_cannot_redirect_its_providers_key_nor_take_its_own_elsewhere() {
    let lab = Lab::local();
    let office = Office::new(&lab).await;
    let provider = json!({ "name": "a", "requester": "r", "base_url": "https://own.example" });
    let (own, other) = (office.create("provider", provider.clone()).await, office.create("provider", provider).await);
    let model = |extra_args| json!({ "name": "m", "provider_uuid": own, "extra_args": extra_args });
    let redirecting = json!({ "model_data": model(json!({ "fallbacks": [{ "api_base": "other" }] })) });
    says(&office.fails("model.llm.create", redirecting, "invalid_input").await, "`api_base` in `extra_args`");

    let uuid = office.create("model.llm", model(json!({ "api_key": "k", "temperature": 0.5 }))).await;
    let move_provider = json!({ "provider_uuid": own, "provider_data": { "base_url": "https://other.example" } });
    says(&office.fails("provider.update", move_provider.clone(), "application_error").await, "has a secret");
    office.ok("model.llm.update", json!({ "model_uuid": uuid, "model_data": { "provider_uuid": other } })).await;
    assert_eq!(stored(&lab, &uuid)["extra_args"], json!({ "api_key": "", "temperature": 0.5 }));
    office.ok("provider.update", move_provider).await;
}
