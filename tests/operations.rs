//! How exports become operations, and what they are called.

use serde_json::{Value, json};
use witcell::ErrorCode;

use crate::support::{Lab, assert_says, call, failed, guests, ok, wat};

#[tokio::test]
async fn an_operation_has_a_short_name_and_a_full_one() {
    let lab = Lab::new();
    let session = lab.session(&guests::rust("values")).await;
    for name in ["echo.of_u8", "test:values/echo#of-u8", "test:values/echo@1.0.0#of-u8"] {
        assert_eq!(ok(&session, name, json!({ "value": 1 })).await, 1);
    }
    for name in ["top_level", "top-level"] {
        assert_eq!(ok(&session, name, Value::Null).await, 7);
    }
}

#[tokio::test]
async fn namesakes_go_by_their_full_names_only() {
    let lab = Lab::new();
    let session = lab.session(&wat("namesakes")).await;
    assert_eq!(ok(&session, "first:pkg/tools#run", Value::Null).await, 1);
    assert_eq!(ok(&session, "second:pkg/tools#run", Value::Null).await, 2);
    let nested = failed(call(&session, "tools.inner", Value::Null).await.result, ErrorCode::OperationUnknown);
    assert_says(nested.message(), "an instance inside an interface");
    let error = failed(call(&session, "tools.run", Value::Null).await.result, ErrorCode::OperationUnknown);
    assert_eq!(
        error.message(),
        "`tools.run` is the short name of several operations; the operations are: `first:pkg/tools#run`, \
         `tools.only_here`, `second:pkg/tools#run`"
    );
}

#[tokio::test]
async fn an_export_with_an_imported_resource_is_unsupported_alone() {
    let lab = Lab::new();
    let text = r#"(component
      (import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type (sub resource)))))
      (alias export $poll "pollable" (type $pollable))
      (core module $m (func (export "f") (result i32) (i32.const 7))) (core instance $i (instantiate $m))
      (func (export "timer") (result (own $pollable)) (canon lift (core func $i "f")))
      (func (export "seven") (result u32) (canon lift (core func $i "f"))))"#;
    let plugin = lab.load(&lab.write("timer.wat", text), "").await;
    let reason = "it takes or returns a resource that the component does not export";
    assert_eq!(
        serde_json::to_value(plugin.workers()[0].unsupported()).unwrap(),
        json!([{ "name": "timer", "reason": reason }])
    );
    let session = plugin.connect();
    assert_says(
        failed(call(&session, "timer", Value::Null).await.result, ErrorCode::OperationUnknown).message(),
        reason,
    );
    assert_eq!(ok(&session, "seven", Value::Null).await, 7);
}

#[tokio::test]
async fn schemas_describe_input_output_and_error() {
    let lab = Lab::new();
    let plugin = lab.load(&guests::rust("values"), "").await;
    let find = |name| plugin.workers()[0].operations().iter().find(|operation| operation.name() == name).unwrap();
    assert_eq!(
        find("plain.repeat").input_schema(),
        json!({
            "type": "object",
            "properties": {
                "text": { "type": "string", "description": "What to repeat.\n\nIt may be 空." },
                "how_often": { "type": "integer", "minimum": 0, "maximum": u32::MAX },
            },
            "required": ["text", "how_often"],
            "additionalProperties": false,
        })
    );
    assert_eq!(find("plain.repeat").error_schema(), None);
    assert_eq!(find("plain.nothing").output_schema(), json!({ "type": "null" }));
    assert_eq!(find("plain.reverse").output_schema(), json!({ "type": "string", "contentEncoding": "base64" }));
    assert_eq!(find("echo.of_result").error_schema().unwrap()["required"], json!(["unit_price", "label"]));
}

#[tokio::test]
async fn a_worker_is_named_only_when_several_have_the_operation() {
    let lab = Lab::new();
    let folder = lab.plugin(&wat("hostile"), "[workers.other]\ncomponent = 'payload/other.wat'");
    std::fs::copy(wat("counter"), folder.join("payload/other.wat")).unwrap();
    let session = lab.host().await.load(folder).await.unwrap().connect();
    assert_eq!(ok(&session, "burn", json!({ "rounds": 1 })).await, Value::Null);
    assert_says(
        failed(call(&session, "count", Value::Null).await.result, ErrorCode::OperationUnknown).message(),
        "name one",
    );
    assert_eq!(session.call("count").worker("other").value(&Value::Null).await.result.unwrap(), 1);
    let missing = session.call("count").worker("third").value(&Value::Null).await;
    assert_says(failed(missing.result, ErrorCode::OperationUnknown).message(), "`other` (count)");
}
