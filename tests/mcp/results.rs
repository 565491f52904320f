//! What calls give, and blobs as resources.

use serde_json::{Value, json};
use witcell::ErrorCode;

use super::{Mcp, error};
use crate::support::{Lab, assert_says, base64, guests};

#[test]
fn numbers_keep_their_digits_and_a_lone_surrogate_keeps_the_structure() {
    let mut mcp = Mcp::start(&Lab::new(), &[&guests::rust("values")]);
    let mut echo = |value: &str| {
        let params = format!(r#"{{"name": "echo_of_json", "arguments": {{"value": {value}}}}}"#);
        mcp.ask_raw(&format!(r#"{{"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": {params}}}"#))
    };
    let numbers = r#"{"z":9007199254740993,"a":[123456789012345678901234567890,0.10000000000000000001]}"#;
    let answer = echo(numbers);
    assert_says(&answer, &format!(r#""structuredContent":{numbers}"#));
    assert_eq!(answer.parse::<Value>().unwrap()["result"]["content"][0]["text"], numbers);
    let cut: Value = echo(r#"{"a":"\ud83d \ud83d\ude00 \\ud83d \ude00"}"#).parse().unwrap();
    assert_eq!(cut["result"]["structuredContent"], json!({ "a": "\u{fffd} 😀 \\ud83d \u{fffd}" }));
}

#[test]
fn a_result_that_would_disconnect_a_client_is_a_tool_error() {
    let mut mcp = Mcp::start(&Lab::new(), &[&guests::rust("values")]);
    let object = |size: usize| json!({ "value": { "unit_price": 1, "label": "a".repeat(size), "note": null } });
    assert_eq!(mcp.call("echo_of_item", object(4 << 20)), Ok(object(4 << 20)["value"].take()));
    assert_eq!(mcp.call("echo_of_item", object(5 << 20)), error(ErrorCode::PayloadTooLarge));
    let mut repeat =
        |text, count: usize| mcp.call("plain_repeat", json!({ "text": text, "how_often": count })).map(drop);
    assert_eq!(repeat("a", 8 << 20), Ok(()));
    // Each takes four bytes in the message.
    assert_eq!(repeat("\"", 3 << 20), error(ErrorCode::PayloadTooLarge).map(drop));
    let failure = json!({ "name": "echo_of_result", "arguments": { "value": { "err": object(11 << 20)["value"] } } });
    let answer = mcp.ask("tools/call", failure).to_string();
    assert!(answer.len() < 10_000, "{}", answer.len());
    assert_says(&answer, "its details are too large to send");
}

#[test]
fn blobs_are_resources_with_the_grant() {
    let lab = Lab::new();
    let folder = lab.door_plugin("test.plugin", "[permissions]\noptional = ['storage.blob']");
    let mut mcp = Mcp::start(&lab, &[&folder, &"--grant", &"all"]);
    let mut put = |media_type: &str, bytes: &[u8]| {
        let mut relay = |method: &str, params| {
            mcp.call("relay_run", json!({ "method": method, "params": params })).unwrap()["result"].take()
        };
        let upload = relay("storage.blob_begin", json!({ "media_type": media_type, "filename": "茶" }));
        for chunk in bytes.chunks(1 << 20) {
            relay("storage.blob_chunk", json!({ "upload_id": upload["upload_id"], "data": base64(chunk) }));
        }
        format!("witcell://blobs/test.plugin/{}", relay("storage.blob_commit", upload)["blob_id"].as_str().unwrap())
    };
    let (text, binary) = (put("text/plain", "thé".as_bytes()), put("text/plain", &[255]));
    let large = put("image/png", &vec![0; (6 << 20) + 1]);
    (0..498).for_each(|_| drop(put("image/png", b"")));

    let first = mcp.ask("resources/list", json!({}))["result"].take();
    assert_eq!(first["resources"][0], json!({ "uri": text, "name": "茶", "mimeType": "text/plain", "size": 4 }));
    let second = mcp.ask("resources/list", json!({ "cursor": first["nextCursor"] }))["result"].take();
    let counts = [&first, &second].map(|page| page["resources"].as_array().unwrap().len());
    assert_eq!((counts, second.get("nextCursor")), ([500, 1], None));
    let mut read = |uri: &str| mcp.ask("resources/read", json!({ "uri": uri }));
    assert_eq!(read(&text)["result"]["contents"], json!([{ "uri": text, "mimeType": "text/plain", "text": "thé" }]));
    assert_eq!(read(&binary)["result"]["contents"][0]["blob"], "/w==");
    assert_eq!(read(&large)["error"]["message"], "the blob has 6291457 bytes, and a resource at most 6291456");
    for absent in ["witcell://blobs/test.plugin/0", &text.replace("test.plugin", "other"), "file:///etc/passwd"] {
        assert_eq!(read(absent)["error"]["code"], -32002);
    }

    let mut ungranted = Mcp::start(&lab, &[&folder]);
    assert_eq!(ungranted.ask("resources/list", json!({}))["result"]["resources"], json!([]));
    assert_eq!(ungranted.ask("resources/read", json!({ "uri": text }))["error"]["code"], -32002);
}
