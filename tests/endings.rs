//! How a client learns that its session has ended, and why.

use serde_json::{Value, json};
use witcell::{Consent, ErrorCode, Format, Package};

use crate::support::{Lab, call, details, failed, wat};

#[tokio::test]
async fn each_ending_has_its_reason_at_each_door() {
    let lab = Lab::new();
    let host = lab.host().await;
    let package = |mode: &str| {
        Package::read(lab.plugin(&wat("counter"), &format!("{mode}\n[permissions]\noptional = ['storage.kv']")))
    };
    let (first, second) = (package("").unwrap(), package("mode = 'fresh'").unwrap());
    let id = "test.plugin";
    for reason in ["closed", "busy", "closed_by_plugin", "revoked", "disabled", "upgraded", "changed", "uninstalled"] {
        host.install(&first, Consent::default().all()).await.unwrap();
        let (bridge, mut outgoing) = host.plugin(id).await.unwrap().session().trusted_bridge(Format::Json).unwrap();
        let session = bridge.session();
        bridge.receive(br#"{"id": 1, "method": "bridge.ready"}"#);
        match reason {
            "closed" => session.close(),
            "busy" => session.close_with_reason(reason),
            "closed_by_plugin" => bridge.receive(br#"{"id": 2, "method": "ui.close"}"#),
            "revoked" => drop(host.revoke(id, &["storage.kv"]).await.unwrap()),
            "disabled" => drop(host.disable(id).await.unwrap()),
            "upgraded" => drop(host.upgrade(&second, Consent::default()).await.unwrap()),
            "changed" => drop(host.upgrade(&first, Consent::default()).await.unwrap()),
            _ => host.uninstall(id).await.unwrap(),
        }
        let error = session.closed().await;
        assert_eq!((error.code(), details(&error)), (ErrorCode::SessionExpired, json!({ "reason": reason })));
        // The first reason stays.
        host.purge(id).await.unwrap();
        assert_eq!(
            json!(failed(call(session, "count", Value::Null).await.result, ErrorCode::SessionExpired)),
            json!(error)
        );

        bridge.receive(br#"{"id": 3, "method": "storage.usage"}"#);
        drop(bridge);
        let mut told = Vec::new();
        while let Some(frame) = outgoing.next().await {
            let frame: Value = serde_json::from_slice(&frame).unwrap();
            told.extend((frame["event"] == "control.closed").then(|| frame["payload"].clone()));
            told.extend((frame["id"] == 3).then(|| frame["error"].clone()));
        }
        assert_eq!(told, [json!(error), json!(error)]);
    }
}

#[tokio::test]
async fn a_client_that_pings_is_told_of_a_large_frame_first() {
    let lab = Lab::new();
    let folder = lab.plugin(&wat("heavy"), "");
    let plugin = lab.host().await.load(folder).await.unwrap();
    let (bridge, mut outgoing) = plugin.session().trusted_bridge(Format::Json).unwrap();
    let mut next = async || loop {
        let frame = outgoing.next().await.unwrap();
        if !frame.starts_with(br#"{"event":"worker.lifecycle_changed""#) {
            break frame;
        }
    };
    bridge.receive(br#"{"id": 0, "method": "bridge.ready"}"#);
    next().await;
    let read = |frame: &[u8]| serde_json::from_slice::<Value>(frame).unwrap();
    let params = json!({ "target": "main", "operation": "text", "input": { "size": 200_000 } });
    let large = json!({ "id": 1, "method": "worker.invoke", "params": params }).to_string();
    bridge.receive(large.as_bytes());
    assert_eq!(read(&next().await)["id"], 1);

    bridge.receive(br#"{"id": 2, "method": "control.ping"}"#);
    assert_eq!(read(&next().await), json!({ "id": 2, "ok": true, "result": null }));
    bridge.receive(large.as_bytes());
    let (notice, answer) = (read(&next().await), next().await);
    assert_eq!(notice, json!({ "event": "control.sending", "payload": { "bytes": answer.len() } }));
}
